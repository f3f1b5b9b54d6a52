package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/hooks"
	"github.com/guardexec/guardexec/internal/hosts"
	"github.com/guardexec/guardexec/internal/install"
	"github.com/guardexec/guardexec/policy"
)

// agents checks every installation in every host.
func (d *doctor) agents(ctx context.Context) {
	before := len(d.checks)
	for _, host := range hosts.All() {
		hostBefore := len(d.checks)
		for _, scope := range hosts.Scopes() {
			d.site(ctx, install.Site{Host: host, Scope: scope, Machine: d.machine})
		}
		if len(d.checks) == hostBefore && host.Found(d.machine) {
			d.add(host.Name, Warn, "is on this machine and not guarded; run: guardexec install %s", host.Name)
		}
	}
	if len(d.checks) == before {
		d.add("agents", OK, "none found")
	}
}

func (d *doctor) site(ctx context.Context, site install.Site) {
	name := fmt.Sprintf("%s (%s)", site.Host.Name, site.Scope)
	again := "\nIf nothing above explains it, run: " + site.Command("install")
	found, err := install.Inspect(site)
	if err != nil {
		d.add(name, Fail, "%v%s", err, again)
	}
	for _, fault := range found.Faults {
		d.add(name, Fail, "%s", fault)
	}
	if found.Untrusted {
		d.add(name, Warn, "%s", install.TrustStep)
	}
	if found.Hook != nil {
		if err := d.probeHook(ctx, site.Host, found.Hook); err != nil {
			d.add(name, Fail, "the hook %v%s", err, again)
		} else {
			d.add(name, OK, "the hook was called, and answered rightly")
		}
	}
	if found.Server != nil {
		if tools, err := d.probeServer(ctx, found.Server); err != nil {
			d.add(name, Fail, "the MCP server does not answer: %v%s", err, again)
		} else {
			d.add(name, OK, "the MCP server offers %s", strings.Join(tools, ", "))
		}
	}
}

// probeHook calls a hook as its host would, with a command to deny and one to allow.
func (d *doctor) probeHook(ctx context.Context, host hosts.Host, argv []string) error {
	switch effect, reason := d.callHook(ctx, host, argv, deniedProbe); effect {
	case hooks.Failed:
		cause, _, _ := strings.Cut(reason, "\n") // the rest is advice for an agent
		return fmt.Errorf("blocks every call:\n%s", cause)
	case hooks.GoesOn:
		return errors.New("let a command through that the policy denies")
	}
	// Under a policy that asks about everything, the call would summon a person.
	request := guardexec.Request{Command: allowedProbe, Agent: host.Name}
	if decision, err := d.guard.Check(ctx, request, guardexec.CheckOptions{}); err == nil && decision.Verdict == policy.Allow {
		if effect, reason := d.callHook(ctx, host, argv, allowedProbe); effect != hooks.GoesOn {
			return fmt.Errorf("blocked a command that the policy allows:\n%s", reason)
		}
	}
	return nil
}

func (d *doctor) callHook(ctx context.Context, host hosts.Host, argv []string, command string) (hooks.Effect, string) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := d.command(ctx, argv)
	if host.ProjectVariable != "" {
		cmd.Env = d.machine.Env.With(host.ProjectVariable, cmd.Dir)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(hooks.Payload(host, probeSession, command)), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return hooks.Failed, err.Error()
	}
	return hooks.Reply{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}.Effect(host)
}

func (d *doctor) probeServer(ctx context.Context, argv []string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	client := mcp.NewClient(&mcp.Implementation{Name: "guardexec-doctor", Version: buildinfo.Version()}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: d.command(ctx, argv)}, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	listed, err := session.ListTools(ctx, nil)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, tool := range listed.Tools {
		names = append(names, tool.Name)
	}
	if !slices.Contains(names, "exec") {
		return nil, errors.New("it has no exec tool")
	}
	return names, nil
}

func (d *doctor) command(ctx context.Context, argv []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = d.machine.Project, d.machine.Env, time.Second
	return cmd
}
