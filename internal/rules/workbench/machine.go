package workbench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/target/proxy"
	"github.com/guardexec/guardexec/internal/target/reach"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// Machine is a throw-away home with a git project in it. Cases are judged
// there, so that they give the same verdict wherever the tests run.
type Machine struct {
	dir string
	// Specs is the knowledge of programs; nil means the built-in specs.
	Specs *parse.Specs
}

// NewMachine makes a machine, which the caller must close.
func NewMachine() (*Machine, error) {
	dir, err := os.MkdirTemp("", "guardexec-test-")
	if err != nil {
		return nil, err
	}
	machine := &Machine{dir: dir}
	if machine.dir, err = filepath.EvalSymlinks(dir); err == nil {
		err = furnish(filepath.Join(machine.dir, "home"), Case{})
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return machine, nil
}

// Close removes the machine's files.
func (m *Machine) Close() error { return os.RemoveAll(m.dir) }

// Input parses a case. Nothing is executed.
func (m *Machine) Input(ctx context.Context, c Case) (policy.Input, error) {
	home := filepath.Join(m.dir, "home")
	if c.Branch != "" || len(c.Files) > 0 {
		var err error
		if home, err = os.MkdirTemp(m.dir, "home-"); err != nil {
			return policy.Input{}, err
		}
		defer os.RemoveAll(home)
		if err := furnish(home, c); err != nil {
			return policy.Input{}, err
		}
	}
	options := m.options(home, c)
	facts, err := c.facts(ctx, options)
	return policy.Input{Facts: facts, Request: policy.Request{
		Command: c.Command, Tool: c.Tool, Cwd: parse.Locate(options.Dir, options), Workspace: options.Workspace[0], Home: home,
		Env: c.Env, HasStdin: c.Stdin != "", SecretRefs: c.SecretRefs, SecretPrograms: c.SecretPrograms, SecretHosts: c.SecretHosts,
		Pty: c.Pty, Background: c.Background, Target: cmp.Or(c.Target, "host"), Elevated: c.Elevated,
		Enforced: c.Enforced, Intercepted: c.Intercepted, Agent: c.Agent, User: cmp.Or(c.User, "user"), Host: cmp.Or(c.Host, "host"),
		Session: c.Session, Node: c.Node, Person: c.Person, Groups: c.Groups, Parents: c.Parents, Undo: c.Undo, Metadata: c.Metadata,
		Time: cmp.Or(c.Time, "2025-01-01T12:00:00Z"), Profile: cmp.Or(c.Profile, "default"), Ask: cmp.Or(c.Ask, "on-miss"),
	}}, err
}

func (c Case) facts(ctx context.Context, options parse.Options) (parse.Facts, error) {
	for _, path := range c.Guard {
		options.Guard = append(options.Guard, filepath.Join(options.Workspace[0], path))
	}
	if to, err := proxy.ParseDestination(c.Command); err == nil && c.Tool == reach.Tool {
		return reach.Connection(ctx, to, options)
	}
	if c.Tool != "" {
		return parse.Of(ctx, parse.Footprint{Name: c.Tool, Writes: []string{c.Command}, Complete: true}, options)
	}
	if len(c.Argv) > 0 {
		return parse.Argv(ctx, c.Argv, options)
	}
	return parse.Text(ctx, c.Command, options)
}

func (m *Machine) options(home string, c Case) parse.Options {
	project := filepath.Join(home, "project")
	callerRuns := c.Enforced == policy.Enforced{} && !c.Intercepted
	options := parse.Options{
		Dir: filepath.Join(project, c.Cwd), Home: home, Workspace: []string{project},
		Guard: []string{
			"/etc/guardexec", filepath.Join(home, ".config/guardexec"), filepath.Join(home, ".local/state/guardexec"),
			config.ProjectDir(project),
		},
		Env:    []string{"HOME=" + home, "PATH=/usr/local/bin:/usr/bin:/bin"},
		Opaque: c.SecretRefs, Indirect: c.Intercepted, Specs: m.Specs, Absent: m.isStray,
		MayBeZsh: callerRuns, EnvIsWhole: !callerRuns,
	}
	if filepath.IsAbs(c.Cwd) {
		options.Dir = filepath.Clean(c.Cwd)
	}
	if c.Stdin != "" {
		options.Stdin = &c.Stdin
	}
	for name, value := range c.Env {
		options.Env = append(options.Env, name+"="+value)
	}
	return options
}

// isStray reports whether a path is one of those that other programs leave in the temp directories.
func (m *Machine) isStray(path string) bool {
	inTemp := strings.HasPrefix(path, "/tmp/") || strings.HasPrefix(path, "/var/tmp/")
	return inTemp && !realpath.Within(path, m.dir) && !realpath.Within(m.dir, path)
}

// furnish makes a home with the project and the case's files.
func furnish(home string, c Case) error {
	files := map[string]string{
		".git/HEAD":   "ref: refs/heads/" + cmp.Or(c.Branch, "main") + "\n",
		".git/config": "[remote \"origin\"]\n\turl = https://git.example.com/team/project.git\n",
	}
	for _, dir := range []string{"cmd", "docs", "internal", "scripts", "src", ".git/objects", ".git/refs/heads"} {
		if err := os.MkdirAll(filepath.Join(home, "project", dir), 0o700); err != nil {
			return err
		}
	}
	for _, set := range []map[string]string{files, c.Files} {
		for name, content := range set {
			if err := writeFile(home, name, content); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeFile(home, name, content string) error {
	relative, inHome := strings.CutPrefix(name, "~/")
	if !filepath.IsLocal(relative) {
		return fmt.Errorf("the file %q is neither in the workspace nor below ~/", name)
	}
	if !inHome {
		relative = filepath.Join("project", relative)
	}
	path := filepath.Join(home, relative)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o700)
}
