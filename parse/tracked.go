package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
)

// listTrackedReads lists the tree whose files git prints without naming them, as git grep and
// git log -p do, so that a policy about reading sees them as it sees grep -r.
func (in *invocation) listTrackedReads() {
	if in.Program != "git" || !in.isSubcommand("grep") && !in.showsChanges() || in.Dir.Zone == ZoneUnknown || in.hasFlag("--no-index") && !in.isSubcommand("grep") {
		return
	}
	named := in.Reads[in.redirectedReads:]
	for i := range named {
		named[i].Recursive = named[i].Recursive || named[i].IsDir
	}
	// Git expands a pathspec's wildcards and magic itself, at any depth.
	isPattern := func(p Path) bool { return strings.ContainsAny(p.Text, "*?[(!^") && !p.Exists }
	if len(named) > 0 && !slices.ContainsFunc(named, isPattern) {
		return
	}
	tree := in.Dir
	if top := in.workspaceTop(); top != tree.Path && !in.isSubcommand("grep") {
		tree = in.locate(value.Of(top), true)
	}
	tree.Recursive = true
	in.Reads = append(in.Reads, tree)
}
