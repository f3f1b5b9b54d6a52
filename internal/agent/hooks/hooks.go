// Package hooks answers the hooks of coding agents.
//
// A hook decides, records and answers; the host then runs the command itself.
// It never rewrites the command, which would hide it from the user's own rules
// in the host and put guardexec inside the host's sandbox.
package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/scope/workspace"
)

// Who is asked when the policy wants a person's approval.
const (
	AskHost   = "host"
	AskBroker = "broker"
)

// Options are the hook's command line.
type Options struct {
	Host hosts.Host
	// Operator may leave the agent, session and workspace to the host.
	Operator scope.Options
	// Open makes the pipeline, once the payload has completed the operator's choices.
	Open func(scope.Options) (*pipeline.Pipeline, error)
	// Ask is AskHost, AskBroker, or empty for the host's default.
	Ask string
	// Wait is how long to wait for an approver who is watching.
	Wait time.Duration
	// HostTimeout is how long the host waits for the hook; zero means its default.
	HostTimeout time.Duration
	// SilentAllow leaves an allowed command to the host's own rules and prompts.
	SilentAllow bool
}

// hook is one call of the hook.
type hook struct {
	Options
	watchdog *Watchdog
	call     hosts.Call
	tool     hosts.Tool
	project  string
	dirs     config.Dirs
	guard    *pipeline.Pipeline
}

// Answer reads one payload and returns the reply to it.
func Answer(ctx context.Context, watchdog *Watchdog, stdin io.Reader, options Options) hosts.Reply {
	h := &hook{Options: options, watchdog: watchdog}
	h.HostTimeout = h.Host.Patience(h.HostTimeout)
	watchdog.setDeadline(min(stallLimit, h.HostTimeout*3/4))
	payload, unreadable := readPayload(stdin)
	if unreadable == nil {
		h.Host = h.Host.Sender(payload)
		h.call, unreadable = h.Host.Read(payload)
	}
	if h.Host.Name != options.Host.Name && (h.leftToOwnHook() || slices.Contains(options.Host.After, h.call.Event)) {
		return hosts.Reply{}
	}
	h.tool, _ = h.Host.Tools.Find(h.call.Tool)
	if h.tool.Instead != "" && h.call.Input.Has(h.tool.Instead) && !h.call.Input.Has(h.tool.Subject) {
		h.tool = hosts.Tool{}
	}
	if unreadable == nil && !h.concerned() {
		return hosts.Reply{}
	}
	if err := h.open(); err != nil {
		return hosts.Failure(errors.Join(unreadable, err))
	}
	switch {
	case unreadable != nil:
		return h.malformed(ctx, unreadable)
	case slices.Contains(h.Host.After, h.call.Event):
		return h.after(ctx)
	}
	return h.before(ctx)
}

// concerned reports whether the call needs an answer. One that names no tool
// does only if it is meant to precede one.
func (h *hook) concerned() bool {
	if h.call.Tool == "" {
		return h.call.Event == "" || h.call.Event == h.Host.Before
	}
	return h.tool.RunsCommands() || !slices.Contains(h.Host.After, h.call.Event)
}

// leftToOwnHook reports whether a host that has called another's hook calls its
// own too. That one answers, so that nothing is asked twice.
func (h *hook) leftToOwnHook() bool {
	dirs, err := config.FindDirs(h.Operator.Env, config.Dirs{})
	if err != nil {
		return false
	}
	found, err := workspace.Find("", h.findProject(), dirs.Home, nil)
	machine := hosts.Machine{Home: dirs.Home, Project: found.Root, Env: h.Operator.Env}
	return err == nil && slices.ContainsFunc(h.Host.Borrows.Scopes, func(scope hosts.Scope) bool {
		return hosts.Site{Host: h.Host, Scope: scope, Machine: machine}.Guards()
	})
}

// open makes the pipeline as if it had been launched in the host's project, so
// that the workspace stays put when the agent changes directory.
func (h *hook) open() (err error) {
	if h.dirs, err = config.FindDirs(h.Operator.Env, config.Dirs{System: h.Operator.SystemDir, User: h.Operator.ConfigDir, State: h.Operator.StateDir}); err != nil {
		return err
	}
	h.project = h.findProject()
	h.Operator.Dir, h.Operator.ExtraDirs = h.project, h.extraDirs()
	h.Operator.Agent = cmp.Or(h.Operator.Agent, h.Host.Name)
	h.Operator.Session = cmp.Or(h.Operator.Session, hosts.Shorten(h.call.Session, maxDescriptionBytes))
	h.guard, err = h.Open(h.Operator)
	return err
}

func (h *hook) before(ctx context.Context) hosts.Reply {
	switch {
	case h.call.Event != "" && h.call.Event != h.Host.Before:
		return h.malformed(ctx, fmt.Errorf("the payload's event is %.60q, and the hook for %s answers %s", h.call.Event, h.Host.Name, h.Host.Before))
	case h.call.Tool == "":
		return h.malformed(ctx, errors.New("the payload names no tool"))
	case !h.tool.RunsCommands():
		return h.useTool(ctx)
	}
	request, err := h.request(ctx)
	if err != nil {
		return h.malformed(ctx, err)
	}
	return h.decide(ctx, h.guard.Command(request))
}

// malformed blocks and records a call that cannot be read.
func (h *hook) malformed(ctx context.Context, cause error) hosts.Reply {
	return hosts.Failure(h.guard.Unreadable(ctx, cause))
}
