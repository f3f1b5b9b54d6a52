package guardexec

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/text/explain"
	"github.com/guardexec/guardexec/policy"
)

// FileWrite is a change that an agent's tool makes to files, without a command.
type FileWrite struct {
	// Tool names the tool in the audit log.
	Tool string
	// Paths are the files, absolute or relative to the launch directory.
	Paths []string
	// Protected lists absolute paths to refuse besides guardexec's own, such as
	// the settings that make the agent ask guardexec.
	Protected []string
}

// AuthorizeWrite refuses a change to guardexec's configuration, policy, state
// or binary, and records the refusal. It judges no other file and asks nobody.
//
// The status and the error are as for [Guard.Authorize].
func (g *Guard) AuthorizeWrite(ctx context.Context, write FileWrite) (Result, error) {
	p := g.newPlan(Request{}, false)
	protected := slices.Clone(write.Protected)
	for _, operator := range slices.Concat([]operator{g.operator}, g.overruled) {
		view, err := operator.view()
		if err != nil {
			return p.failure(err)
		}
		p.views, protected = append(p.views, view), append(protected, view.guardFiles()...)
	}
	path := firstWithin(g.dir, write.Paths, protected)
	if path == "" {
		return newResult(p.id, StatusAuthorized), nil
	}
	p.request.Argv, p.workspace = []string{write.Tool, path}, p.views[0].workspace
	p.decision = Decision{Verdict: policy.Deny, Findings: []policy.Finding{{
		Verdict: policy.Deny, Rule: "guard.file-write", Layer: "built-in", Command: -1, Text: path,
		Reason: "changes a file of guardexec's, or the settings that hold its hook",
		Hint:   "Tell the user what you would change, and let them make the edit.",
	}}}
	result := p.result(StatusDenied)
	result.Reason = explain.Refusal(p.decision)
	record := p.judgedRecord(audit.CommandBlocked)
	record.Status = string(result.Status)
	if err := g.record(ctx, p.views[0].config, record); err != nil {
		result.Warnings = append(result.Warnings, err.Error())
	}
	return result, nil
}

// firstWithin returns the first path that is or lies below a protected one. It
// ignores letter case, as the file system may.
func firstWithin(dir string, paths, protected []string) string {
	fold := func(path string) string { return strings.ToLower(realpath.Of(path)) + "/" }
	var tops []string
	for _, path := range protected {
		tops = append(tops, fold(path))
	}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = dir + "/" + path
		}
		folded := fold(path)
		if slices.ContainsFunc(tops, func(top string) bool { return strings.HasPrefix(folded, top) }) {
			return path
		}
	}
	return ""
}
