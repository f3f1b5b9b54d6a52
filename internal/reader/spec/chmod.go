package spec

import (
	"strconv"
	"strings"
)

// readChmod reads arguments by itself, since a mode such as -x looks like a flag.
func readChmod(r *run) {
	var modes, files []Arg
	recursive, copied, ended := false, false, false
	for _, arg := range r.Operands {
		switch text := arg.Text; {
		case ended || !strings.HasPrefix(text, "-"):
			files = append(files, arg)
		case text == "--":
			ended = true
		case strings.HasPrefix(text, "--"):
			recursive = recursive || strings.HasPrefix(text, "--rec")
			copied = copied || strings.HasPrefix(text, "--ref")
		case strings.Trim(text[1:], "RcfvhHLP") == "":
			recursive = recursive || strings.Contains(text, "R")
		default:
			modes = append(modes, arg)
		}
	}
	if len(modes) == 0 && !copied && len(files) > 0 {
		modes, files = files[:1], files[1:]
	}
	r.Operands = append(modes[:len(modes):len(modes)], files...)
	if recursive {
		r.Flags["--recursive"] = []Arg{}
	}
	for _, mode := range modes {
		copied = copied || isRiskyMode(mode.Text, recursive)
	}
	if copied {
		r.add(ChangesPermissions)
	}
	for _, file := range files {
		r.touch(file, Writes, recursive)
	}
}

// isRiskyMode reports whether a mode sets an id bit, lets everyone write, or
// locks the owner out of a whole tree.
func isRiskyMode(mode string, recursive bool) bool {
	if bits, err := strconv.ParseUint(strings.TrimLeft(mode, "+="), 8, 16); err == nil {
		return bits&0o6002 != 0 || recursive && bits&0o400 == 0
	}
	for clause := range strings.SplitSeq(mode, ",") {
		who := clause[:spanUntil(clause, "+-=")]
		adds := false
		for _, c := range clause[len(who):] {
			switch {
			case strings.ContainsRune("+-=", c):
				adds = c != '-'
			case !strings.ContainsRune("rwxXstugo", c),
				adds && (c == 's' || strings.ContainsRune("wug", c) && strings.ContainsAny(who, "oa")),
				!adds && recursive && c == 'r' && (who == "" || strings.ContainsAny(who, "ua")):
				return true
			}
		}
	}
	return strings.Contains(mode, Hole)
}
