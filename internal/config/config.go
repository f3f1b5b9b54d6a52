// Package config loads the system and user configuration.
//
// The user's file overrides the system's key by key. Under locked = true it
// may set only the keys whose field is tagged user:"always".
//
// The comment of each field is its meaning in docs/settings.md, and starts with the field's name.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/team"
	"github.com/guardexec/guardexec/internal/text/textfile"
	"github.com/guardexec/guardexec/internal/text/tomlfile"
)

// formatVersion is the newest version of the file format that this build reads.
const formatVersion = 1

const maxFileSize = 1 << 20

// Config is the configuration in force.
type Config struct {
	// Version is the file's format. A later one than the build knows is an error.
	Version int `toml:"version" user:"always"`
	// Locked fixes the settings that could widen anything, and lets user and project policy only tighten. Only the system
	// file can set it.
	Locked bool `toml:"locked"`
	// Profile is "default", "strict", which allows only reading, or "permissive", which also allows what is merely
	// unknown.
	Profile string `toml:"profile"`
	// Ask is "on-miss"; "always", which sends everything not denied to a person and offers no grant; or "off", which
	// denies what would ask.
	Ask string `toml:"ask"`

	// Gate is "auto", which uses the exec gate where it can be had, and otherwise warns and judges as unenforced;
	// "required", which refuses to run without it; or "off".
	Gate string `toml:"gate"`
	// AuditExecs also records each exec that the gate allows, at the cost of a synced write each.
	AuditExecs bool `toml:"audit_execs"`
	// Target is where commands run: "host", "sandbox", "node" or "auto", which is the sandbox if one is configured. A
	// request may name another only under "auto".
	Target string `toml:"target"`
	// Sandbox confines commands with bubblewrap, or runs them in a container or on an SSH host.
	Sandbox Sandbox `toml:"sandbox"`

	// Rules allow, ask about or deny commands by their words. Under a lock, the user's can only tighten.
	Rules []Rule `toml:"rules" merge:"append" user:"always"`
	// Workspace widens the directory that commands may work in.
	Workspace Workspace `toml:"workspace"`
	// Env changes the environment that commands inherit.
	Env Env `toml:"env"`
	// Policy adds Rego from elsewhere: a signed bundle, or rules on trial.
	Policy Policy `toml:"policy"`
	// NATS names an existing NATS. Without a url, guardexec runs its own server.
	NATS NATS `toml:"nats"`
	// Service is the process that holds pending requests and ships the audit log.
	Service Service `toml:"service"`

	// Approvals governs requests, votes and grants.
	Approvals Approvals `toml:"approvals"`
	// Notify says who is told that a request waits.
	Notify Notify `toml:"notify"`
	// Approvers are the people whose votes count, with an entry for each key.
	Approvers []Member `toml:"approvers" merge:"append"`
	// Delegates sign for the approvers in their groups, as a chat bot does.
	Delegates []Member `toml:"delegates" merge:"append"`
	// Reviewers are programs that may approve what the policy opens to them.
	Reviewers []Member `toml:"reviewers" merge:"append"`
	// Requesters are the machines and accounts that ask. They may use this machine's node, and a UI shows any other as
	// UNVERIFIED.
	Requesters []Requester `toml:"requesters" merge:"append"`
	// Nodes are the keys that may answer to a node's name. A pool has an entry for each member.
	Nodes []Node `toml:"nodes" merge:"append"`

	// Run bounds how long a command runs. Its timeouts are for JSON requests and MCP.
	Run Run `toml:"run" user:"always"`
	// Jobs bounds the table of background jobs.
	Jobs Jobs `toml:"jobs" user:"always"`
	// Undo bounds what is saved before commands change files.
	Undo Undo `toml:"undo"`

	// Audit governs the audit log's files and the fleet's stream.
	Audit Audit `toml:"audit"`
	// Secrets says where a secret comes from and who may use it unasked. With none of file, env and command, the value is
	// in the store.
	Secrets map[string]Secret `toml:"secrets"`

	// Team is this machine's place in a team, or nil. The settings above already reflect it.
	Team *team.Membership `toml:"-"`
	// Dirs says where the files are.
	Dirs Dirs `toml:"-"`
	// Ignored explains each user setting that a locked system overrides.
	Ignored []string `toml:"-"`
	// TeamApprovers is set in a team, and if the system's file or a bundle lists approvers.
	TeamApprovers bool `toml:"-"`
}

// Workspace is the [workspace] table.
type Workspace struct {
	// Extra lists directories that count as part of every workspace.
	Extra []Path `toml:"extra" merge:"append"`
}

// Env is the [env] table.
type Env struct {
	// PathPrepend lists directories that go in front of a command's PATH.
	PathPrepend []Path `toml:"path_prepend" merge:"append"`
	// Strip lists more inherited variables to withhold. A trailing * matches a prefix, in any letter case.
	Strip []string `toml:"strip" merge:"append" user:"always"`
	// Keep lists inherited variables to pass on although they load code, such as LD_LIBRARY_PATH. It never keeps those
	// that steer bash, such as BASH_ENV.
	Keep []string `toml:"keep" merge:"append"`
}

func defaults(dirs Dirs) *Config {
	return &Config{
		Version:   formatVersion,
		Profile:   "default",
		Ask:       "on-miss",
		Gate:      "auto",
		Target:    "auto",
		Sandbox:   Sandbox{Backend: BackendNone},
		NATS:      NATS{Replicas: 1},
		Service:   defaultService(),
		Approvals: defaultApprovals(),
		Audit:     Audit{FileSize: 64 << 20},
		Policy:    defaultPolicy(),
		Run:       defaultRun(),
		Jobs:      defaultJobs(),
		Undo:      defaultUndo(),
		Notify:    Notify{Desktop: "auto"},
		Dirs:      dirs,
	}
}

// validate checks the configuration and brings its values to canonical form.
func (c *Config) validate() error {
	if c.Version < 1 || c.Version > formatVersion {
		return invalid("version", "is %d, and this build of guardexec reads version %d", c.Version, formatVersion)
	}
	return firstError(
		oneOf("profile", &c.Profile, "default", "strict", "permissive"),
		oneOf("ask", &c.Ask, "on-miss", "always", "off"),
		c.Run.validate(),
		c.Jobs.validate(),
		c.Undo.validate(),
		c.Audit.validate(),
		validateSecrets(c.Secrets),
		c.validateTarget(),
		c.Policy.validate(c.Dirs),
		c.NATS.validate(),
		c.Service.validate(),
		c.Approvals.validate(),
		c.validatePeople(),
		c.validateNodes(),
		c.Notify.validate(),
	)
}

// Load reads the configuration. A file that does not exist sets nothing.
func Load(dirs Dirs) (*Config, error) {
	config, err := loadFiles(dirs)
	if err != nil {
		return nil, err
	}
	return config, config.addShared()
}

func loadFiles(dirs Dirs) (*Config, error) {
	config := defaults(dirs)
	if err := config.apply(dirs.SystemFile(), false); err != nil {
		return nil, err
	}
	if err := config.apply(dirs.UserFile(), true); err != nil {
		return nil, err
	}
	return config, nil
}

func (c *Config) apply(path string, isUser bool) error {
	data, err := textfile.Read(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return checkNotMisnamed(path)
	} else if err != nil {
		return fmt.Errorf("reading the configuration: %w", err)
	}
	return c.applyText(path, data, isUser)
}

// checkNotMisnamed refuses a file that was surely meant for the missing path,
// since its author would believe its settings to hold.
func checkNotMisnamed(path string) error {
	entries, _ := os.ReadDir(filepath.Dir(path)) // what cannot be listed hides no such file
	for _, entry := range entries {
		switch name := entry.Name(); strings.ToLower(name) {
		case "config.toml", "config.toml.txt", "config.yaml", "config.yml", "config.json":
			if name != filepath.Base(path) {
				return fmt.Errorf("%s would never be read: the configuration is TOML, in %s", filepath.Join(filepath.Dir(path), name), path)
			}
		}
	}
	return nil
}

// CheckProject refuses a configuration file in a workspace, for the same reason.
func CheckProject(workspace string, dirs Dirs) error {
	if dir := ProjectDir(workspace); workspace != "" && dir != dirs.User {
		path := filepath.Join(dir, "config.toml")
		if _, err := os.Lstat(path); err == nil || checkNotMisnamed(path) != nil {
			return fmt.Errorf("%s holds a configuration file, which would never be read: a project can add only rules, in %s. "+
				"A person must move its settings to %s and delete it", dir, filepath.Join(dir, "policy"), dirs.UserFile())
		}
	}
	return nil
}

func (c *Config) applyText(path string, data []byte, isUser bool) error {
	var layer Config
	file, err := tomlfile.DecodeVersion(path, data, &layer, formatVersion)
	if err != nil {
		return err
	}
	if isUser && layer.Locked {
		return file.Errorf([]string{"locked"}, "locked can be set only in %s", c.Dirs.SystemFile())
	}
	if err := c.takeRules(file, layer.Rules, isUser); err != nil {
		return err
	}
	c.TeamApprovers = c.TeamApprovers || !isUser && len(layer.Approvers) > 0
	overlay{file: file, dir: filepath.Dir(path), locked: c.Locked, onto: c}.apply(&layer)
	err = c.validate()
	if bad, ok := errors.AsType[*invalidError](err); ok {
		return file.Errorf(strings.Split(bad.key, "."), "%w", err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// invalidError is a bad value. Load adds the file and line of its key.
type invalidError struct{ key, problem string }

func (e *invalidError) Error() string { return e.key + " " + e.problem }

func invalid(key, format string, args ...any) error {
	return &invalidError{key: key, problem: fmt.Sprintf(format, args...)}
}

// oneOf accepts a choice in any letter case and leaves it in lower case.
func oneOf(key string, value *string, choices ...string) error {
	if choice := strings.ToLower(*value); slices.Contains(choices, choice) {
		*value = choice
		return nil
	}
	return invalid(key, "is %q; it must be one of: %s", *value, strings.Join(choices, ", "))
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
