package scope

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/scope/workspace"
)

// View is one set of settings and boundaries that a request is judged under.
type View struct {
	Config    *config.Config
	Workspace workspace.Workspace
	// Project is the directory whose project layer applies.
	Project string
	// Session names the session whose marks apply. No request has a say in it.
	Session string
	// extra is the operator's part of the configuration's workspace.extra.
	extra []string
}

// ConfigLoader reads the configuration in force.
type ConfigLoader func(context.Context, config.Dirs) (*config.Config, error)

// Views returns the operator's view, then those that can only object.
func (s *Scope) Views(ctx context.Context, load ConfigLoader) ([]View, error) {
	var views []View
	for _, operator := range s.operators() {
		view, err := operator.View(ctx, load)
		if err != nil {
			return nil, err
		}
		views = append(views, view)
	}
	return views, nil
}

func (s *Scope) operators() []Operator { return slices.Concat([]Operator{s.Operator}, s.Overruled) }

// View reads the operator's configuration and finds the workspace.
func (o Operator) View(ctx context.Context, load ConfigLoader) (View, error) {
	view, err := View{extra: o.Extra}.reread(ctx, load, o.Dirs)
	if err != nil {
		return View{}, err
	}
	if view.Workspace, err = workspace.Find(o.Workspace, o.Dir, o.Dirs.Home, config.Strings(view.Config.Workspace.Extra)); err != nil {
		return View{}, err
	}
	view.Project, view.Session = view.Workspace.Root, cmp.Or(o.Marks, o.Agent+"@"+view.Workspace.Root)
	return view, config.CheckProject(view.Project, o.Dirs)
}

func (v View) reread(ctx context.Context, load ConfigLoader, dirs config.Dirs) (_ View, err error) {
	// Loading sets its own deadlines, and a caller that has given up still needs its record.
	if v.Config, err = load(context.WithoutCancel(ctx), dirs); err != nil {
		return View{}, err
	}
	for _, dir := range v.extra {
		v.Config.Workspace.Extra = append(v.Config.Workspace.Extra, config.Path(dir))
	}
	return v, nil
}

// Reread returns a running request's views with the configuration as it is now. It keeps each
// workspace unless the operator has changed it: the command must not move it by making or removing a repository.
func (s *Scope) Reread(ctx context.Context, load ConfigLoader, views []View) ([]View, error) {
	operators, now := s.operators(), make([]View, len(views))
	for i, was := range views {
		view, err := was.reread(ctx, load, was.Config.Dirs)
		if err == nil && i < len(operators) && !slices.Equal(was.Config.Workspace.Extra, view.Config.Workspace.Extra) {
			view, err = operators[i].View(ctx, load)
			view.Session = was.Session
		}
		if err != nil {
			return nil, err
		}
		now[i] = view
	}
	return now, nil
}

// Narrow adds a request's own workspace as a further view, and returns the one to work
// in. It cannot replace the operator's: what it leaves out might fall in a laxer
// zone, such as temp, and .git would look like an ordinary directory from inside.
func (s *Scope) Narrow(views []View, named string) ([]View, workspace.Workspace, error) {
	first := views[0]
	if named == "" {
		return views, first.Workspace, nil
	}
	narrow, err := workspace.Find(named, cmp.Or(first.Workspace.Root, s.Dir), first.Config.Dirs.Home, nil)
	if err != nil || narrow.Root == first.Workspace.Root {
		return views, first.Workspace, err
	}
	if first.Workspace.Root != "" && !first.Workspace.Contains(narrow.Root) {
		return views, first.Workspace, fmt.Errorf("the request's workspace %s is outside the operator's, %s; a request can only narrow it",
			named, first.Workspace.Root)
	}
	return append(slices.Clip(views), View{Config: first.Config, Workspace: narrow, Project: narrow.Root}), narrow, nil
}

// WorkingDir resolves a request's cwd. It leaves it to the policy to deny one outside the workspace.
func (s *Scope) WorkingDir(within workspace.Workspace, cwd string) (string, error) {
	if cwd == "" && (within.Contains(s.Dir) || len(s.Overruled) > 0) {
		return s.Dir, nil
	}
	return workspace.RealDir("working directory", cmp.Or(within.Root, s.Dir), cwd)
}

// GuardFiles lists what a command must not tamper with.
func (v View) GuardFiles() []string {
	files := slices.Concat(v.Config.Dirs.Own(), secretconf.Files(v.Config), identity.Files(v.Config), v.Config.Linked(v.Project))
	if v.Project != "" {
		files = append(files, config.ProjectDir(v.Project))
	}
	return append(files, executables(Machine().Binary)...)
}

// executables returns the same two paths in either of guardexec's executables, even if the other is not there yet.
func executables(binary string) []string {
	switch filepath.Base(binary) {
	case ".":
		return nil
	case buildinfo.Full, buildinfo.Hook:
		return []string{buildinfo.Beside(binary, buildinfo.Full), buildinfo.Beside(binary, buildinfo.Hook)}
	}
	return []string{binary}
}
