package spec

import (
	"path"
	"strconv"
	"strings"
)

// maxPaths bounds the paths that a patch or an expression multiplies into.
const maxPaths = 1000

func readPatch(r *run) {
	source, given := r.value("--input")
	if !given {
		source = literal("-")
	}
	if len(r.Operands) > 1 {
		source = r.Operands[1]
	}
	switch {
	case r.does(DryRun), r.has("--output"):
	case len(r.Operands) > 0:
		r.touch(r.Operands[0], Writes, false)
	default:
		// Patch refuses absolute names and "..", so it stays below its directory.
		r.touch(literal("."), Writes, false)
		r.touchPatched(source, "", r.stripCount("--strip", -1))
	}
}

func (r *run) stripCount(name string, otherwise int) int {
	value, _ := r.value(name)
	if count, err := strconv.Atoi(value.Text); err == nil {
		return count
	}
	return otherwise
}

// touchPatched lists the files that a patch changes, if it can be read.
func (r *run) touchPatched(patch Arg, dir string, strip int) {
	text, _ := r.content(patch)
	names := patchedFiles(text, strip)
	if len(names) > maxPaths {
		r.unknown("argument", patch, "the patch changes too many files to list")
		names = names[:maxPaths]
	}
	for _, name := range names {
		if dir != "" {
			name = dir + "/" + name
		}
		r.touch(literal(name), Writes, false)
	}
}

// patchedFiles returns the names in a diff's headers, less strip leading
// directories, or less all of them if strip is negative.
func patchedFiles(text string, strip int) []string {
	var names []string
	seen := map[string]bool{}
	add := func(name string, strip int) {
		name, _, _ = strings.Cut(strings.TrimRight(name, "\r\n"), "\t")
		if unquoted, err := strconv.Unquote(name); err == nil {
			name = unquoted
		}
		if name == "/dev/null" || strings.HasSuffix(name, " ----") || strings.HasSuffix(name, " ****") {
			return
		}
		if name = stripDirectories(name, strip); name != "" && !seen[name] {
			seen[name], names = true, append(names, name)
		}
	}
	previous := ""
	for line := range strings.Lines(text) {
		switch {
		case strings.HasPrefix(line, "+++ ") && strings.HasPrefix(previous, "--- "),
			strings.HasPrefix(line, "--- ") && strings.HasPrefix(previous, "*** "):
			add(previous[4:], strip)
			add(line[4:], strip)
		case strings.HasPrefix(line, "diff --git "):
			if at := strings.LastIndex(line, " b/"); at >= 0 {
				add(line[at+1:], strip)
			}
		case strings.HasPrefix(line, "rename from "):
			add(line[len("rename from "):], max(strip-1, min(strip, 0)))
		}
		previous = line
	}
	return names
}

func stripDirectories(name string, count int) string {
	if count < 0 {
		return path.Base(name)
	}
	for ; count > 0 && name != ""; count-- {
		_, name, _ = strings.Cut(name, "/")
		name = strings.TrimLeft(name, "/")
	}
	return name
}

// readApplyPatch lists the files in the patch format of OpenAI's coding agents,
// whose paths may be absolute.
func readApplyPatch(r *run) {
	patch := literal(Hole)
	if len(r.Operands) > 0 {
		patch = r.Operands[0]
	} else if text, known := r.call.Machine.Stdin(); known {
		patch = literal(text)
	}
	if !patch.known() {
		r.unknown("argument", patch, "the patch names the files that it changes")
		return
	}
	for line := range strings.Lines(patch.Text) {
		switch header, name, _ := strings.Cut(strings.TrimSpace(line), ": "); header {
		case "*** Add File", "*** Update File", "*** Move to":
			r.touch(literal(strings.TrimSpace(name)), Writes, false)
		case "*** Delete File":
			r.touch(literal(strings.TrimSpace(name)), Deletes, false)
		}
	}
}
