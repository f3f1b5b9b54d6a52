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

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/scope/workspace"
)

// write answers for a tool that changes files.
func (h *hook) write(ctx context.Context) hosts.Reply {
	write, err := h.fileWrite()
	if err != nil {
		return h.malformed(ctx, err)
	}
	call := h.guard.Write(write)
	// The digest ties an approval to this very change, and keeps the content out of the log.
	change, _ := json.Marshal(h.call.Input) // it has just been decoded
	call.Request.Stdin = fmt.Sprintf("%x", sha256.Sum256(change))
	return h.decide(ctx, call)
}

func (h *hook) fileWrite() (api.FileWrite, error) {
	write := api.FileWrite{Tool: h.call.Tool}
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
