package hooks

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/scope/workspace"
	"github.com/guardexec/guardexec/internal/text/shellquote"
)

// findProject returns the directory that the host was started in. If that has
// been removed, the home stands in, where there is no workspace and writes ask.
func (h *hook) findProject() string {
	project := h.call.Project
	if project == "" && h.Host.ProjectVariable != "" {
		project = environ.List(h.Operator.Env).Get(h.Host.ProjectVariable)
	}
	if !filepath.IsAbs(project) {
		project, _ = os.Getwd() // it is then empty, and so gone
	}
	if gone(project) {
		return h.dirs.Home
	}
	return project
}

func gone(dir string) bool {
	_, err := os.Stat(dir)
	return errors.Is(err, fs.ErrNotExist)
}

// extraDirs returns the directories that the user has given the host besides the project.
func (h *hook) extraDirs() (dirs []string) {
	if h.Operator.Workspace != "" {
		return nil
	} else if h.Host.ExtraDirs == nil {
		return slices.DeleteFunc(h.call.Roots, func(root string) bool { return !filepath.IsAbs(root) })
	}
	machine := hosts.Machine{Home: h.dirs.Home, Env: h.Operator.Env}
	// A project's variables must not pass its own files off as the user's settings.
	if own := h.Host.Files(hosts.User, machine); own.Dir != h.Host.Files(hosts.User, hosts.Machine{Home: machine.Home}).Dir {
		if project, err := workspace.Find("", h.project, machine.Home, nil); err != nil || project.Contains(realpath.Of(own.Dir)) {
			machine.Env = nil
		}
	}
	for _, dir := range h.Host.ExtraDirs(machine, hostArgs(h.Host)) {
		if below, inHome := strings.CutPrefix(dir+"/", "~/"); inHome {
			dir = filepath.Join(h.dirs.Home, below)
		}
		dirs = append(dirs, resolve(h.project, dir))
	}
	return dirs
}

// hostArgs returns the arguments of the host's process, which is the parent or
// lies just behind a shell or two. Its program may follow an interpreter and its options.
func hostArgs(host hosts.Host) []string {
	const farthest = 3
	pid := os.Getppid()
	for range farthest {
		args, _ := proc.Args(pid) // a process that cannot be read adds no directory
		for i, arg := range args {
			if name := filepath.Base(arg); strings.TrimSuffix(name, filepath.Ext(name)) == host.Program {
				return args[i+1:]
			} else if i > 0 && !strings.HasPrefix(arg, "--") {
				break
			}
		}
		process, err := proc.Find(pid)
		if err != nil {
			break
		}
		pid = process.Parent
	}
	return nil
}

// fromWorkspace keeps a host whose shell stays where it was left from being stuck
// there. A command outside the workspace is judged as if it went there first, as
// any command may. From a directory that is gone, the host returns to the project.
func (h *hook) fromWorkspace(request api.Request) (api.Request, error) {
	if !h.Host.KeepsDir || request.Cwd == h.project {
		return request, nil
	}
	if gone(request.Cwd) {
		request.Cwd = h.project
		return request, nil
	}
	settings, err := config.LoadToJudge(h.dirs)
	if err != nil {
		return request, err
	}
	found, err := workspace.Find(h.Operator.Workspace, h.project, h.dirs.Home, slices.Concat(config.Strings(settings.Workspace.Extra), h.Operator.ExtraDirs))
	if found.Root != "" && !found.Contains(realpath.Of(request.Cwd)) {
		request.Command, request.Cwd = "cd "+shellquote.Word(request.Cwd)+"\n"+request.Command, found.Root
	}
	return request, err
}

// resolve is Node's path.resolve, with which the hosts find a directory.
func resolve(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}
