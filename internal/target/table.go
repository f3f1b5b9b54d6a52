package target

import (
	"fmt"

	"github.com/guardexec/guardexec/internal/config"
)

// Table holds the way to open each target: Host, Node, and each backend of the sandbox.
type Table map[string]func(Site) (Target, error)

// Open returns the target of a request.
func (t Table) Open(site Site) (_ Target, err error) {
	request := site.Request
	if site.Settings, err = site.settings(); err != nil {
		return nil, err
	}
	if site.Name, err = Select(site.Settings, Wish{Target: request.Target, Node: request.Node, Elevated: request.Elevated}); err != nil {
		return nil, err
	}
	if !site.Enforced && request.Node == "" && (request.Target == "" || request.Target == Auto) {
		site.Name = Host // the caller runs it
	}
	kind := site.Name
	if kind == Sandbox && site.Enforced {
		kind = site.Settings.Sandbox.Backend
	} else if kind == Sandbox {
		kind = Host // nothing confines a command that the caller runs
	}
	return t[kind](site)
}

// settings returns the operator's, unless a nested guardexec adds bubblewrap on
// this machine. Any other place of its choosing would be judged more laxly, and
// be handed its parent's secrets.
func (s Site) settings() (*config.Config, error) {
	operators := s.Views[0].Config
	settings := operators
	for _, view := range s.Views[1:] {
		switch wish := view.Config; {
		case !s.Enforced, wish.Dirs == operators.Dirs:
		case wish.Sandbox.Backend == config.BackendLauncher, wish.Target == Node:
			return nil, fmt.Errorf("%s names a launcher or a node, but under another guardexec it can only add bwrap; "+
				"run this outside the guarded command", wish.Dirs.UserFile())
		case wish.Sandbox.Backend == config.BackendBwrap && settings.Sandbox.Backend == config.BackendNone && settings.Target != Node:
			settings = wish
		}
	}
	if s.Request.Node != "" || s.Request.Target == Node {
		return operators, nil
	}
	return settings, nil
}
