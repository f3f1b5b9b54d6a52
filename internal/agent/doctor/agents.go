package doctor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/agent/install"
	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/policy"
)

// agents checks every installation in every host.
func (d *doctor) agents(ctx context.Context) {
	d.hookBinary(ctx)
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
	for _, gap := range found.Gaps {
		d.add(name, Warn, "%s", gap)
	}
	if len(found.Old) > 0 {
		d.add(name, Warn, "the installation is old: %s. Bring it up to date: %s", strings.Join(found.Old, "; "), site.Command("install"))
	}
	if !d.sharesDirs(found.HookWords) || !d.sharesDirs(found.Server) {
		d.add(name, Warn, "it uses another configuration or state than this guardexec (%s, %s), so its policy, approvals and log are not the ones seen here.\n"+
			"Give guardexec the same --config-dir and --state-dir, or run: %s", d.dirs.User, d.dirs.State, site.Command("install"))
	}
	// A project's settings come with a clone, so they must not choose what doctor runs.
	const foreign = "the project's %s is not a plain call of this guardexec, so it was not run%s"
	trusted := site.Scope != hosts.Project
	switch {
	case found.Hook == nil:
	case !trusted && !d.callsSelf(found.HookWords, "hook"):
		d.add(name, Fail, foreign, "hook", again)
	default:
		d.report(name, advise(d.probeHook(ctx, site.Host, found.Hook), again), "the hook was called, and answered rightly")
	}
	switch {
	case found.Server == nil:
	case !trusted && !d.callsSelf(found.Server, "mcp"):
		d.add(name, Fail, foreign, "MCP server", again)
	default:
		tools, err := d.probeServer(ctx, found.Server)
		d.report(name, advise(err, again), "the MCP server offers %s", strings.Join(tools, ", "))
	}
}

func advise(err error, advice string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w%s", err, advice)
}

// callsSelf reports whether argv starts a command of the running binary, with its directories.
func (d *doctor) callsSelf(argv []string, command string) bool {
	if !d.sharesDirs(argv) {
		return false
	}
	_, argv = install.CutPins(argv)
	self, err := os.Executable()
	if err != nil || len(argv) < 2 || !filepath.IsAbs(argv[0]) || argv[1] != command {
		return false
	}
	called, self := realpath.Of(argv[0]), realpath.Of(self)
	return called == self || command == "hook" && called == install.HookBeside(self)
}

// hookBinary says if the guardexec-hook beside this binary only adds to a call's time.
func (d *doctor) hookBinary(ctx context.Context) {
	self, _ := os.Executable() // nothing is then found beside it
	hook := install.HookBeside(realpath.Of(self))
	if hook == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if build, err := d.command(ctx, []string{hook, "--build"}).Output(); err != nil || buildinfo.ID() == "" || string(build) != buildinfo.ID()+"\n" {
		d.add(buildinfo.Hook, Warn, "%s is not known to be of this build, so it hands every call to guardexec, which is slower. "+
			"Take both from one release, or build them with: make build", hook)
	}
}

// sharesDirs reports whether argv pins no other directories than doctor's own.
func (d *doctor) sharesDirs(argv []string) bool {
	pins, _ := install.CutPins(argv)
	pinned, err := config.FindDirs(d.machine.Env, config.Dirs{User: cmp.Or(pins.Config, d.dirs.User), State: cmp.Or(pins.State, d.dirs.State)})
	return err == nil && realpath.Of(pinned.User) == realpath.Of(d.dirs.User) && realpath.Of(pinned.State) == realpath.Of(d.dirs.State)
}

// probeHook calls a hook as its host would, with a command to deny and one to allow.
func (d *doctor) probeHook(ctx context.Context, host hosts.Host, argv []string) error {
	switch effect, reason := d.callHook(ctx, host, argv, deniedProbe); effect {
	case hosts.Failed:
		cause, _, _ := strings.Cut(reason, "\n") // the rest is advice for an agent
		return fmt.Errorf("the hook blocks every call:\n%s", cause)
	case hosts.GoesOn:
		return errors.New("the hook let a command through that the policy denies")
	}
	// Under a policy that asks about everything, the call would summon a person.
	request := guardexec.Request{Command: allowedProbe, Agent: host.Name}
	if decision, err := d.guard.Check(ctx, request, guardexec.CheckOptions{}); err == nil && decision.Verdict == policy.Allow {
		if effect, reason := d.callHook(ctx, host, argv, allowedProbe); effect != hosts.GoesOn {
			return fmt.Errorf("the hook blocked a command that the policy allows:\n%s", reason)
		}
	}
	return nil
}

func (d *doctor) callHook(ctx context.Context, host hosts.Host, argv []string, command string) (hosts.Effect, string) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := d.command(ctx, argv)
	if host.ProjectVariable != "" {
		cmd.Env = d.machine.Env.With(host.ProjectVariable, cmd.Dir)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(host.Payload(probeSession, command)), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return hosts.Failed, err.Error()
	}
	return host.Effect(hosts.Reply{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()})
}

func (d *doctor) probeServer(ctx context.Context, argv []string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	client := mcp.NewClient(&mcp.Implementation{Name: "guardexec-doctor", Version: buildinfo.Version()}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: d.command(ctx, argv)}, nil)
	if err != nil {
		return nil, fmt.Errorf("the MCP server does not answer: %w", err)
	}
	defer session.Close()
	listed, err := session.ListTools(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("the MCP server does not list its tools: %w", err)
	}
	var names []string
	for _, tool := range listed.Tools {
		names = append(names, tool.Name)
	}
	if !slices.Contains(names, "exec") {
		return nil, errors.New("the MCP server has no exec tool")
	}
	return names, nil
}

func (d *doctor) command(ctx context.Context, argv []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = d.machine.Project, d.machine.Env, time.Second
	return cmd
}
