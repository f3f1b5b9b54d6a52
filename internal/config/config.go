// Package config loads the system and user configuration.
//
// The user's file overrides the system's key by key. Under locked = true it
// may set only the keys whose field is tagged user:"always".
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
	Version int    `toml:"version" user:"always"`
	Locked  bool   `toml:"locked"`
	Profile string `toml:"profile"`
	Ask     string `toml:"ask"`

	// Gate is "auto", "required" or "off". AuditExecs records what it allows too.
	Gate       string  `toml:"gate"`
	AuditExecs bool    `toml:"audit_execs"`
	Target     string  `toml:"target"`
	Sandbox    Sandbox `toml:"sandbox"`

	Rules     []Rule    `toml:"rules" merge:"append" user:"always"`
	Workspace Workspace `toml:"workspace"`
	Env       Env       `toml:"env"`
	Policy    Policy    `toml:"policy"`
	NATS      NATS      `toml:"nats"`
	Service   Service   `toml:"service"`

	Approvals  Approvals   `toml:"approvals"`
	Notify     Notify      `toml:"notify"`
	Approvers  []Member    `toml:"approvers" merge:"append"`
	Delegates  []Member    `toml:"delegates" merge:"append"`
	Reviewers  []Member    `toml:"reviewers" merge:"append"`
	Requesters []Requester `toml:"requesters" merge:"append"`
	Nodes      []Node      `toml:"nodes" merge:"append"`

	Run  Run  `toml:"run" user:"always"`
	Jobs Jobs `toml:"jobs" user:"always"`
	Undo Undo `toml:"undo"`

	Audit   Audit             `toml:"audit"`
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
	// Strip lists inherited variables to withhold; a trailing * matches a prefix.
	Strip []string `toml:"strip" merge:"append" user:"always"`
	// Keep lists inherited variables to pass on although they load code, in the same form.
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
	file, err := tomlfile.Decode(path, data, &layer)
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
