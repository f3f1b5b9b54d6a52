package config

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/target/proxy"
)

// The backends of the sandbox.
const (
	BackendNone     = "none"
	BackendBwrap    = "bwrap"
	BackendLauncher = "launcher"
)

// Sandbox is the [sandbox] table.
type Sandbox struct {
	// Backend is "none", "bwrap" or "launcher".
	Backend string `toml:"backend"`
	// PassEnv names inherited variables that would otherwise stay outside. A trailing * matches a prefix.
	PassEnv []string `toml:"pass_env" merge:"append"`

	// Network shares the host's whole network, with no proxy (bwrap).
	Network bool `toml:"network"`
	// Writable lists more writable paths (bwrap).
	Writable []Path `toml:"writable" merge:"append"`
	// Readable lists paths to show that would be hidden, such as ~/.npmrc. guardexec's own files stay hidden (bwrap).
	Readable []Path `toml:"readable" merge:"append"`
	// Hidden lists more paths to hide, with the wildcards `*`, `?`, `[...]` and `**`. A relative one is relative to the
	// workspace (bwrap).
	Hidden []Pattern `toml:"hidden" merge:"append"`

	// AllowHosts lists what the proxy opens to every command, as in "example.org", "*.example.org", "127.0.0.2:8080" or
	// "10.0.0.0/8". With no port, any port is open (bwrap).
	AllowHosts []proxy.Pattern `toml:"allow_hosts" merge:"append"`

	// Launcher is the argv prefix that runs a program elsewhere. Its program is an absolute path, or is found on PATH
	// outside the workspace.
	Launcher []string `toml:"launcher"`
	// PtyLauncher is a prefix that also gives a terminal. Without it, a request for one is refused.
	PtyLauncher []string `toml:"pty_launcher"`
	// RemoteWorkspace is where the workspace is on a launcher's other side, by default at the same path. guardexec copies
	// no files.
	RemoteWorkspace string `toml:"remote_workspace"`
}

// validateTarget checks the settings that say where and how commands run.
func (c *Config) validateTarget() error {
	return firstError(
		oneOf("gate", &c.Gate, "auto", "required", "off"),
		oneOf("target", &c.Target, "auto", "host", "sandbox", "node"),
		oneOf("sandbox.backend", &c.Sandbox.Backend, BackendNone, BackendBwrap, BackendLauncher),
		c.Sandbox.validate(),
	)
}

func (s Sandbox) validate() error {
	confines := s.Network || len(s.Writable)+len(s.Readable)+len(s.Hidden)+len(s.AllowHosts) > 0
	launches := len(s.Launcher)+len(s.PtyLauncher) > 0 || s.RemoteWorkspace != ""
	switch {
	case s.Backend != BackendLauncher && launches:
		return invalid("sandbox", `has launcher settings, which need backend = "launcher"`)
	case s.Backend == BackendLauncher && confines:
		return invalid("sandbox", `has network, allow_hosts, writable, readable or hidden, which a launcher cannot enforce; they need backend = "bwrap"`)
	case s.Network && len(s.AllowHosts) > 0:
		return invalid("sandbox.allow_hosts", "has no effect with network = true, which opens every host; drop one")
	case s.Backend == BackendLauncher && len(s.Launcher) == 0:
		return invalid("sandbox.backend", `is "launcher", which needs launcher = [PROGRAM, ARG...]`)
	case s.RemoteWorkspace != "" && (!path.IsAbs(s.RemoteWorkspace) || path.Clean(s.RemoteWorkspace) == "/"):
		return invalid("sandbox.remote_workspace", "is %q; it must be an absolute path below the root", s.RemoteWorkspace)
	case slices.Contains(slices.Concat(s.Writable, s.Readable), "") || slices.Contains(s.Hidden, ""):
		return invalid("sandbox", "has an empty path in writable, readable or hidden")
	case slices.ContainsFunc(slices.Concat(s.Writable, s.Readable), func(p Path) bool { return strings.Contains(string(p), "*") }):
		return invalid("sandbox", "has a * in writable or readable; only hidden takes patterns")
	}
	for _, pattern := range s.AllowHosts {
		if err := pattern.Check(); err != nil {
			return invalid("sandbox.allow_hosts", "has %q, which %v", pattern, err)
		}
	}
	for _, pattern := range s.Hidden {
		if err := pattern.check(); err != nil {
			return invalid("sandbox.hidden", "has %q, which %v", pattern, err)
		}
	}
	return firstError(validateLauncher("sandbox.launcher", s.Launcher), validateLauncher("sandbox.pty_launcher", s.PtyLauncher))
}

func validateLauncher(key string, argv []string) error {
	if len(argv) > 0 && (argv[0] == "" || strings.Contains(argv[0], "/") && !filepath.IsAbs(argv[0])) {
		return invalid(key, "starts with %q; it must start with a program's name or absolute path", argv[0])
	}
	return nil
}

// PrivateFiles lists guardexec's own directories, and the keys that the
// configuration names elsewhere.
func (c *Config) PrivateFiles() []string {
	files := append(c.Dirs.Own(), string(c.Approvals.Key), string(c.NATS.Key))
	for _, login := range c.NATS.Logins() {
		files = append(files, string(login.Creds), string(login.NKey))
	}
	return slices.DeleteFunc(files, func(file string) bool { return file == "" })
}
