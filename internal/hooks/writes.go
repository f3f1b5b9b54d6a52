package hooks

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/hosts"
	"github.com/guardexec/guardexec/internal/workspace"
)

// write answers for a tool that changes files.
func (h *hook) write(ctx context.Context) Reply {
	write, err := h.fileWrite()
	if err != nil {
		return h.malformed(ctx, err)
	}
	switch result, err := h.guard.AuthorizeWrite(ctx, write); {
	case err != nil:
		return Failure(err)
	case result.Status != guardexec.StatusAuthorized:
		return deny(h.Host, result.Reason)
	}
	return Reply{}
}

func (h *hook) fileWrite() (guardexec.FileWrite, error) {
	write := guardexec.FileWrite{Tool: h.call.tool}
	named, err := h.call.writtenPaths()
	if err != nil {
		return write, err
	}
	for _, path := range named {
		write.Paths = append(write.Paths, readings(path, resolve(h.project, h.call.dir), h.dirs.Home)...)
	}
	write.Protected, err = h.hookSettings()
	return write, err
}

// writtenPaths returns the paths in the call, as the model gave them.
func (c call) writtenPaths() ([]string, error) {
	var paths []string
	for _, name := range []string{"file_path", "filePath", "notebook_path", "command", "patchText"} {
		switch value, err := c.input.text(name); {
		case err != nil:
			return nil, err
		case name == "command" || name == "patchText":
			paths = append(paths, patchPaths(value)...)
		case value != "":
			paths = append(paths, value)
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("the payload names no file for the tool %s", c.tool)
	}
	return paths, nil
}

// patchPaths returns the files of a patch in the format of apply_patch.
func patchPaths(patch string) (paths []string) {
	for line := range strings.Lines(patch) {
		for _, header := range []string{"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"} {
			if path, ok := strings.CutPrefix(strings.TrimSpace(line), header); ok && path != "" {
				paths = append(paths, strings.TrimSpace(path))
			}
		}
	}
	return paths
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

// resolve is Node's path.resolve, with which the hosts find a directory.
func resolve(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}
