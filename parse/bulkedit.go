package parse

import (
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/parse/internal/disk"
)

// gitFiles stands for what any .git directory holds.
var gitFiles = []string{"index", "HEAD", "config", "packed-refs", "objects/pack/pack-0.pack"}

// weighBulkEdit finds an edit of each file from a search that does not spare .git.
func (in *invocation) weighBulkEdit(use spec.PathUse, p Path) {
	if !isPatternPath(p) || in.reading.Edit != "" && in.reading.Edit != spec.EditEmpty || use.CopyOf != nil || use.LinkTo != nil || in.does(spec.Builds) {
		return
	}
	dir := path.Join(fixedPart(p.Path), ".git")
	if in.stat(dir).Kind == disk.Missing || !slices.ContainsFunc(gitFiles, func(name string) bool { return glob.Match(p.Path, dir+"/"+name) }) {
		return
	}
	var sources []*Command
	for starter := in.starter; starter != nil; starter = starter.starter {
		sources = append(sources, starter.Command)
	}
	origins := in.origins(in.expanded.Union(in.taint))
	for _, step := range slices.Backward(in.history().steps) {
		if slices.ContainsFunc(origins, func(o Origin) bool { return o.Program == step.Program }) {
			if sources = append(sources, step); entersGit(step) || step.Program == "find" {
				break
			}
		}
	}
	if slices.ContainsFunc(sources, entersGit) && !slices.ContainsFunc(sources, filtersGitOut) {
		in.Losses = append(in.Losses, Loss{Name: dir, State: StateUntracked, Kind: LossRepository, Cause: CauseBulkEdit, Through: p.Path})
	}
}

func valuesOfFlags(c *Command, flags ...string) (values []string) {
	for _, flag := range flags {
		values = append(values, c.Flags[flag]...)
	}
	return values
}

func hasArgument(c *Command, words ...string) bool {
	return slices.ContainsFunc(c.Args, func(arg string) bool { return slices.Contains(words, arg) })
}

func namesGit(pattern string) bool {
	pattern = strings.TrimPrefix(pattern, "!")
	return strings.Contains(pattern, ".git") && !strings.Contains(pattern, ".gith") && !strings.Contains(pattern, ".giti") ||
		glob.Match(pattern, ".git") || glob.Match(pattern, "./.git/index") || strings.Contains(pattern, `/\.`)
}

// entersGit reports whether a search goes into the .git directory where it starts.
func entersGit(c *Command) bool {
	switch {
	case c.Program == "find":
		places := valuesOfFlags(c, "-path", "-ipath", "-wholename", "-regex", "-iregex")
		if slices.Contains(c.Flags["-maxdepth"], "1") || slices.Equal(c.Flags["-type"], []string{"d"}) && !hasArgument(c, "-prune") {
			return false
		}
		if hasArgument(c, "-prune") {
			places = append(places, c.Flags["-name"]...)
		}
		if hasArgument(c, "-prune", "-not", "!") {
			return !slices.ContainsFunc(places, namesGit)
		}
		return len(places) == 0 || slices.ContainsFunc(places, namesGit)
	case strings.HasSuffix(c.Program, "grep"):
		return slices.ContainsFunc(c.Reads, func(p Path) bool { return p.Recursive && p.IsDir && !p.Glob }) &&
			len(c.Flags["--include"]) == 0 && !slices.ContainsFunc(c.Flags["--exclude-dir"], namesGit)
	case c.Program == "rg":
		narrows := func(pattern string) bool { return namesGit(pattern) || !strings.HasPrefix(pattern, "!") }
		return hasArgument(c, "--hidden", "-.", "-uu", "-uuu") && len(c.Flags["--type"]) == 0 &&
			!slices.ContainsFunc(valuesOfFlags(c, "--glob", "--iglob"), narrows)
	}
	return false
}

// filtersGitOut reports whether a grep of the names picks some, or drops those in .git.
func filtersGitOut(c *Command) bool {
	if !strings.HasSuffix(c.Program, "grep") || len(c.Reads) > 0 {
		return false
	}
	_, inverts := c.Flags["-v"]
	return !inverts && !hasArgument(c, "--invert-match") || slices.ContainsFunc(c.Args, namesGit)
}
