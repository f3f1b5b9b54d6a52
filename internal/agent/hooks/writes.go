package hooks

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/internal/text/shellquote"
	"github.com/guardexec/guardexec/policy"
)

// write answers for a tool that changes files.
func (h *hook) write(ctx context.Context) hosts.Reply {
	write, err := h.fileWrite()
	if err != nil {
		return h.malformed(ctx, err)
	}
	switch result, err := h.guard.AuthorizeWrite(ctx, write); {
	case err != nil:
		return hosts.Failure(err)
	case result.Status != guardexec.StatusAuthorized:
		return h.Host.Deny(result.Reason)
	}
	return h.askIfExecuted(ctx, write.Paths)
}

// executedRule is the policy's rule on files that other programs execute, such as an agent's skills and plugins.
const executedRule = "write.executed"

// askIfExecuted treats a change to such a file as the shell's tee would be treated.
func (h *hook) askIfExecuted(ctx context.Context, paths []string) hosts.Reply {
	// Such files are hidden or in hidden directories, and other edits should cost no evaluation.
	paths = slices.DeleteFunc(paths, func(path string) bool { return !strings.Contains(path+realpath.Of(path), "/.") })
	if len(paths) == 0 {
		return hosts.Reply{}
	}
	// The digest ties an approval to this very change, and keeps the content out of the log.
	change, _ := json.Marshal(h.call.Input) // it has just been decoded
	request := guardexec.Request{
		Command: shellquote.Join(append([]string{"tee"}, paths...)), Stdin: fmt.Sprintf("%x", sha256.Sum256(change)),
		Description: "a change made by the tool " + h.call.Tool,
	}
	decision, err := h.guard.Check(ctx, request, guardexec.CheckOptions{})
	if err != nil {
		return hosts.Failure(err)
	}
	if !slices.ContainsFunc(decision.Findings, func(f policy.Finding) bool { return f.Rule == executedRule }) {
		return hosts.Reply{}
	}
	h.SilentAllow = true
	return h.command(ctx, request)
}

func (h *hook) fileWrite() (guardexec.FileWrite, error) {
	write := guardexec.FileWrite{Tool: h.call.Tool}
	named, err := h.tool.Paths(h.call)
	if err != nil {
		return write, err
	}
	for _, path := range named {
		write.Paths = append(write.Paths, readings(path, resolve(h.project, h.call.Dir), h.dirs.Home)...)
	}
	write.Protected, err = h.hookSettings()
	return write, err
}

// readings returns every absolute path that a host may take a path to mean.
// Between them they trim it, expand ~, drop a leading @ or file://, decode %
// escapes, and apply .. either before or after following links.
func readings(path, dir, home string) []string {
	tidy := strings.TrimSpace(strings.ReplaceAll(path, "\x00", ""))
	spellings := []string{path, tidy, strings.TrimPrefix(tidy, "file://")}
	if rest, ok := strings.CutPrefix(tidy, "@"); ok {
		spellings = append(spellings, strings.TrimLeft(rest, "/"))
	}
	if rest, ok := strings.CutPrefix(tidy, "~/"); ok {
		spellings = append(spellings, home+"/"+rest)
	}
	var paths []string
	for _, spelling := range spellings {
		if !filepath.IsAbs(spelling) {
			spelling = dir + "/" + spelling
		}
		paths = append(paths, spelling, filepath.Clean(spelling))
		if decoded, err := url.PathUnescape(spelling); err == nil {
			paths = append(paths, filepath.Clean(decoded))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// hookSettings lists the files that install a hook or can turn it off. It
// covers every host, since one agent could otherwise free another.
func (h *hook) hookSettings() ([]string, error) {
	home := h.dirs.Home
	found, err := workspace.Find(h.Operator.Workspace, h.project, home, nil)
	var paths []string
	for _, host := range hosts.All() {
		for _, project := range append(found.Dirs, h.project) {
			for _, scope := range hosts.Scopes() {
				if files := host.Files(scope, hosts.Machine{Home: home, Project: project, Env: h.Operator.Env}); files.Hooks != "" {
					paths = append(append(paths, files.Hooks), files.Switches...)
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}
