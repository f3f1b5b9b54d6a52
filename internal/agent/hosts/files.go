package hosts

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/text/bounded"
	"github.com/guardexec/guardexec/internal/text/confedit"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// Scope is whom a host's settings apply to.
type Scope string

// The scopes.
const (
	User    Scope = "user"
	Project Scope = "project"
	System  Scope = "system"
)

// Scopes returns every scope.
func Scopes() []Scope { return []Scope{User, Project, System} }

// Machine is what decides where settings are.
type Machine struct {
	Home string
	// Project is empty where there is none.
	Project string
	// Root, if set, stands for / in the paths of the system scope.
	Root string
	Env  environ.List
}

// Site is the settings of one host in one scope.
type Site struct {
	Host    Host
	Scope   Scope
	Machine Machine
}

// Files returns the site's files.
func (s Site) Files() Files { return s.filesIn(s.Scope) }

func (s Site) filesIn(scope Scope) Files { return s.Host.Files(scope, s.Machine) }

// Files are a host's settings in one scope. All are empty if it has none there.
type Files struct {
	// Dir is the directory that belongs to the host.
	Dir string
	// Hooks holds the hook entries, or is the plugin.
	Hooks string
	// MCP lists the MCP servers; it is empty if none can be added in this scope.
	MCP string
	// Switches lists other files in which hooks can be turned off.
	Switches []string
}

// dirs are a host's directories: the user's, the one in a project, and the managed ones.
type dirs struct{ user, project, linux, darwin string }

// files returns what name makes of the directory of a scope, if there is one.
func (d dirs) files(scope Scope, m Machine, name func(dir string) Files) Files {
	var dir string
	switch {
	case scope == User:
		dir = filepath.Clean(d.user)
	case scope == Project && d.project != "" && m.Project != "":
		dir = filepath.Join(m.Project, d.project)
	case scope == System && d.darwin != "" && runtime.GOOS == "darwin":
		dir = filepath.Join(m.Root, d.darwin)
	case scope == System && d.linux != "":
		dir = filepath.Join(m.Root, d.linux)
	default:
		return Files{}
	}
	files := name(dir)
	files.Dir = dir
	return files
}

// variable returns the path that a variable names, or else fallback.
func (m Machine) variable(name, fallback string) string {
	if path := m.Env.Get(name); filepath.IsAbs(path) {
		return path
	}
	return fallback
}

// Found reports whether the host seems to be on the machine: its program is on
// PATH, or the user has its settings directory.
func (h Host) Found(machine Machine) bool {
	return machine.lookPath(h.Program) != "" || exists(h.Files(User, machine).Dir)
}

// lookPath skips relative entries, through which a project would choose the program.
func (m Machine) lookPath(program string) string {
	for _, dir := range filepath.SplitList(m.Env.Get("PATH")) {
		path := filepath.Join(dir, program)
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(dir) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

const maxSettingsBytes = 16 << 20

// readSettings decodes a JSON or TOML file, and takes one that cannot be read as one that sets nothing.
func readSettings[T any](path string) (set T) {
	data, err := textfile.Read(path, maxSettingsBytes)
	switch {
	case err != nil:
	case strings.HasSuffix(path, ".toml"):
		_ = bounded.TOML(data, &set)
	default:
		_ = getJSON(string(data), nil, &set)
	}
	return set
}

func getJSON(text string, at []string, into any) error {
	doc, err := confedit.ParseJSON(text)
	if err == nil {
		_, err = doc.Get(at, into)
	}
	return err
}

func isOff(setting *bool) bool { return setting != nil && !*setting }

// flagValues returns the values of an option in a command line. With several
// set, it takes every word up to the next option.
func flagValues(args []string, flag string, several bool) (values []string) {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	taking := false
	for _, arg := range args {
		if value, joined := strings.CutPrefix(arg, flag+"="); joined {
			values, taking = append(values, value), false
		} else if strings.HasPrefix(arg, "-") {
			taking = arg == flag
		} else if taking {
			values, taking = append(values, arg), several
		}
	}
	return values
}
