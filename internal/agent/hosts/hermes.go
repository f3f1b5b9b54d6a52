package hosts

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/text/bounded"
	"github.com/guardexec/guardexec/internal/text/confedit"
	"github.com/guardexec/guardexec/internal/text/shellquote"
)

// Hermes is the name of Nous Research's agent.
const Hermes = "hermes"

func hermes() Host {
	return Host{
		Name: Hermes, Title: "Hermes", Program: "hermes", Files: hermesFiles,
		Protocol: Protocol{
			Before: "pre_tool_call",
			Tools: Tools{
				{Name: "terminal", Kind: Shell, Subject: "command", Dir: "workdir"},
				{Name: "execute_code", Kind: Python, Subject: "code"},
				{Name: "read_file", Kind: Read, Subject: "path"},
				{Name: "search_files", Kind: Search, Subject: "path", Pattern: "pattern", Glob: "file_glob", Target: "target"},
				{Name: "write_file", Kind: Write, Subject: "path"},
				{Name: "patch", Kind: Write, Subject: "path", Patch: "patch"},
				{Name: "web_extract", Kind: Fetch, Subject: "urls"},
				{Name: "browser_navigate", Kind: Fetch, Subject: "url"},
			},
			Timeout: time.Minute, MaxTimeout: 5 * time.Minute, MCP: hermesMCP,
			Read: readFlat, Sample: sampleFlat, Effect: effectOf[plainDecision],
			Deny: func(reason string) Reply { return answer(plainDecision{"block", signed(reason)}) },
		},
		Hook:      hermesHooks{},
		Server:    ServerFormat{Entries: hermesServer, Read: readTableServer(bounded.YAML), ByDefault: true},
		Obstacles: hermesObstacles,
		Steps: func(site Site, _ bool) []string {
			return append(skippedBy("HERMES_SAFE_MODE=1")(site, false), untriedStep(site))
		},
	}
}

func hermesFiles(scope Scope, m Machine) Files {
	places := dirs{user: m.variable("HERMES_HOME", m.Home+"/.hermes")}
	return places.files(scope, m, func(dir string) Files {
		return Files{Hooks: dir + "/config.yaml", MCP: dir + "/config.yaml", Switches: []string{dir + "/shell-hooks-allowlist.json"}}
	})
}

func hermesMCP(c Call) (server, tool string) {
	if server, tool = mcpNamed("mcp__", "__")(c); tool != "" {
		return server, tool
	}
	return mcpNamed("mcp_", "_")(c)
}

// hermesHooks is a list in the settings, and a second list of the hooks that the user has approved.
type hermesHooks struct{}

type hermesHook struct {
	Command    string  `yaml:"command"`
	FailClosed bool    `yaml:"fail_closed"`
	Matcher    string  `yaml:"matcher,omitempty"`
	Timeout    float64 `yaml:"timeout"`
}

type hermesApproval struct {
	Event   string `json:"event"`
	Command string `json:"command"`
}

// hermesTest is there for the same reason as the test in callLine.
const hermesTest = `test -s "$1" && `

func (hermesHooks) Entries(site Site, argv []string, timeout time.Duration) []Entry {
	files, host := site.Files(), site.Host
	// Hermes starts no shell, and some versions go on after a silent crash in spite of fail_closed.
	command := shellquote.Join([]string{"/bin/sh", "-c", hermesTest + `"$@" || { echo "` + crashed + `" >&2; exit 2; }`, "sh"}) + " " + shellquote.Join(argv)
	isOwn := func(hook hermesHook) bool { return runsHook(hook.Command, host) }
	set := func(hook *hermesHook) func(string) (string, error) {
		return func(text string) (string, error) {
			return confedit.SetYAMLItem(text, "hooks", host.Before, isOwn, hook)
		}
	}
	find := func(doc *confedit.JSON) ([]string, bool, error) {
		var approvals []hermesApproval
		_, err := doc.Get([]string{"approvals"}, &approvals)
		if i := slices.IndexFunc(approvals, func(a hermesApproval) bool { return a.Event == host.Before && runsHook(a.Command, host) }); i >= 0 {
			return []string{"approvals", confedit.Index(i)}, true, err
		}
		return []string{"approvals", confedit.End}, false, err
	}
	return []Entry{
		{What: "hook", Path: files.Hooks, Put: set(&hermesHook{Command: command, Timeout: timeout.Seconds(), FailClosed: true}), Drop: set(nil)},
		jsonEntry("approval of the hook", files.Switches[0],
			func(doc *confedit.JSON) error {
				at, _, err := find(doc)
				return errors.Join(err, doc.Set(at, hermesApproval{host.Before, command}))
			},
			func(doc *confedit.JSON) error {
				at, found, err := find(doc)
				if found {
					doc.Delete(at)
				}
				return err
			}),
	}
}

func (hermesHooks) Read(site Site, text string, _ bool) (Hook, error) {
	var settings struct {
		Hooks struct {
			Before []hermesHook `yaml:"pre_tool_call"`
		} `yaml:"hooks"`
	}
	err := bounded.YAML([]byte(text), &settings)
	i := slices.IndexFunc(settings.Hooks.Before, func(hook hermesHook) bool { return runsHook(hook.Command, site.Host) })
	if i < 0 {
		return Hook{}, err
	}
	own := settings.Hooks.Before[i]
	words := fields(own.Command)
	if len(words) == 0 {
		return Hook{}, errors.New("the hook's command cannot be split into words")
	}
	hook := Hook{Command: words, Words: words, line: own.Command}
	if len(words) > 4 {
		if script, tested := strings.CutPrefix(words[2], hermesTest); strings.HasPrefix(script, `"$@" ||`) {
			hook.Words, hook.PassesIfEmpty = words[4:], !tested
		}
	}
	hook.check(site.Host, own.Matcher, time.Duration(own.Timeout*float64(time.Second)))
	hook.faultIf(!own.FailClosed, "without fail_closed, a command runs if the hook times out; install it again")
	return hook, err
}

func hermesObstacles(site Site, hook Hook) []Obstacle {
	path := site.Files().Switches[0]
	list := readSettings[struct {
		Approvals []hermesApproval `json:"approvals"`
	}](path)
	if !slices.Contains(list.Approvals, hermesApproval{site.Host.Before, hook.line}) {
		return []Obstacle{always("Hermes skips the hook, because %s does not approve it; install it again", path)}
	}
	return nil
}

func hermesServer(files Files, argv []string) []Entry {
	return []Entry{tableServer(files.MCP, struct {
		Command string   `yaml:"command"`
		Args    []string `yaml:"args"`
		Timeout int64    `yaml:"timeout"`
	}{argv[0], argv[1:], int64(callTimeout.Seconds())}, confedit.SetYAML)}
}
