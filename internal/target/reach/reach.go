// Package reach works out which hosts a request's commands name, so that the
// sandbox can open those and no others.
package reach

import (
	"context"
	_ "embed" // for the table of package managers
	"encoding/json"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/target/stage"
	"github.com/guardexec/guardexec/internal/text/textfile"
	"github.com/guardexec/guardexec/parse"
)

// Machine is where package managers find their settings.
type Machine struct {
	Home string
	// Env is the operator's environment, with the request's entries.
	Env environ.List
	// Path is where programs are looked for, outside the Workspace.
	Path      string
	Workspace []string
}

// manager says where a family of package managers is told its registry.
type manager struct {
	Programs []string `json:"programs"`
	// Always is set if any of its commands may download, and not only those that install.
	Always    bool     `json:"always"`
	Variables []string `json:"variables"`
	// Files are in the project, or below ~/. Setting matches the start of a line there that names a registry.
	Files   []string `json:"files"`
	Setting string   `json:"setting"`
	// Query prints the registries in force, the default included. It runs in the root directory, where no project can configure it.
	Query []string `json:"query"`
}

//go:embed managers.json
var managersJSON []byte

var managers = sync.OnceValue(func() (all []manager) {
	if err := json.Unmarshal(managersJSON, &all); err != nil {
		panic("the embedded package managers are not JSON: " + err.Error())
	}
	return all
})

// Hosts lists what the commands name: their own hosts, the remote of a fetch or push, and the registries of an install.
func (m Machine) Hosts(ctx context.Context, commands []parse.Command) (hosts []string) {
	for _, command := range commands {
		if command.Remote != "" {
			continue
		}
		hosts = append(hosts, command.Hosts...)
		if command.Program == "git" && len(command.Subcommand) > 0 && slices.Contains([]string{"fetch", "pull", "push", "ls-remote"}, command.Subcommand[0]) {
			hosts = append(hosts, hostsIn(command.Context.GitRemoteURL)...)
		}
		for _, manager := range managers() {
			if slices.Contains(manager.Programs, command.Program) && (manager.Always || Installs(command)) {
				hosts = append(hosts, m.registries(ctx, manager, command)...)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}

// Installs reports whether a command fetches packages.
func Installs(command parse.Command) bool {
	return slices.Contains(command.Effects, "installs-declared") || slices.Contains(command.Effects, "adds-packages")
}

func (m Machine) registries(ctx context.Context, manager manager, command parse.Command) (hosts []string) {
	env := slices.Clone(m.Env)
	for _, variable := range command.Env {
		env = env.With(variable.Name, variable.Value)
	}
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); environ.Matches(name, manager.Variables) {
			hosts = append(hosts, hostsIn(value)...)
		}
	}
	setting := regexp.MustCompile(`(?im)^\s*(?:` + manager.Setting + `)\s*[=: ].*$`)
	for _, name := range manager.Files {
		dirs := slices.Concat([]string{command.Dir.Path}, m.Workspace[:min(1, len(m.Workspace))])
		if below, inHome := strings.CutPrefix(name, "~/"); inHome {
			name, dirs = below, []string{m.Home}
		} else if filepath.IsAbs(name) {
			dirs = []string{"/"}
		}
		for _, dir := range dirs {
			text, _ := textfile.Read(filepath.Join(dir, name), 1<<20) // a missing file names nothing
			hosts = append(hosts, hostsIn(strings.Join(setting.FindAllString(string(text), -1), "\n"))...)
		}
	}
	// Only the program knows its default.
	if len(manager.Query) > 0 && len(hosts) == 0 {
		hosts = m.ask(ctx, manager.Query)
	}
	return hosts
}

// answers keeps what each query printed, since a default does not change within a process's life.
var answers sync.Map

func (m Machine) ask(ctx context.Context, query []string) []string {
	program, found := stage.FindProgram(query[0], m.Path, m.Workspace)
	if !found {
		return nil
	}
	answer, _ := answers.LoadOrStore(program, sync.OnceValue(func() []string {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		asking := exec.CommandContext(ctx, program, query[1:]...)
		path := filepath.Dir(program) + ":" + environ.DefaultPath
		asking.Dir, asking.Env, asking.WaitDelay = "/", []string{"HOME=" + m.Home, "PATH=" + path, "GOTOOLCHAIN=local", "NO_UPDATE_NOTIFIER=1"}, time.Second
		printed, _ := asking.Output() // without an answer, the connection asks
		var hosts []string
		for line := range strings.Lines(string(printed)) {
			if line = strings.TrimSpace(line); !strings.ContainsAny(line, "/ ") && strings.Contains(line, ".") {
				line = "https://" + line
			}
			hosts = append(hosts, hostsIn(line)...)
		}
		return hosts
	}))
	return answer.(func() []string)()
}

// hostsIn lists the hosts of the web addresses in a text.
func hostsIn(text string) (hosts []string) {
	for _, address := range regexp.MustCompile(`https?://[^\s"',|;]+`).FindAllString(text, -1) {
		if parsed, err := url.Parse(address); err == nil && parsed.Hostname() != "" {
			hosts = append(hosts, strings.ToLower(parsed.Hostname()))
		}
	}
	return hosts
}
