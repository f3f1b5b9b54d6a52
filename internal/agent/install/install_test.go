package install

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/files/realpath"
)

// world is a home, a project and a root directory, below dir.
type world struct {
	*testing.T
	dir, state string
}

func newWorld(t *testing.T, files map[string]string) world {
	t.Helper()
	w := world{t, realpath.Of(t.TempDir()), t.TempDir()}
	for _, dir := range []string{"home/.config/", "project/", "root/etc/"} {
		w.write(dir, "")
	}
	for path, text := range files {
		w.write(path, text)
	}
	return w
}

func (w world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// write makes a file, or a directory if path ends in a slash.
func (w world) write(path, text string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(w.dir+"/"+path), 0o755))
	if !strings.HasSuffix(path, "/") {
		w.must(os.WriteFile(filepath.Join(w.dir, path), []byte(text), 0o644))
	}
}

// snapshot maps each path to its mode and content.
func (w world) snapshot() map[string]string {
	all := map[string]string{}
	w.must(filepath.Walk(w.dir, func(path string, info fs.FileInfo, err error) error {
		data, _ := os.ReadFile(path) // a directory has none
		all[strings.TrimPrefix(path, w.dir+"/")] = info.Mode().String() + " " + string(data)
		return err
	}))
	return all
}

func (w world) site(name string, scope hosts.Scope) Site {
	host, err := hosts.Find(name)
	w.must(err)
	return Site{host, scope, hosts.Machine{Home: w.dir + "/home", Project: w.dir + "/project", Root: w.dir + "/root"}}
}

func (w world) apply(plan *Plan, err error) {
	w.Helper()
	w.must(err)
	w.must(plan.Apply())
}

func (w world) expect(what string, want map[string]string) {
	w.Helper()
	if diff := cmp.Diff(want, w.snapshot()); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func everything(binary string) Options {
	return Options{Binary: binary, Timeout: time.Minute, MCP: true, Guidance: true}
}

// settings returns each host's files as a user could have left them.
func settings(json, toml, yaml, markdown string) map[string]string {
	files := map[string]string{"home/.hermes/config.yaml": yaml, "project/AGENTS.md": markdown}
	for _, path := range []string{"home/.codex", "project/.codex", "root/etc/codex"} {
		files[path+"/hooks.json"], files[path+"/config.toml"] = json, toml
	}
	for path := range strings.FieldsSeq(`home/.claude/settings.json home/.claude.json project/.claude/settings.json project/.mcp.json
		root/etc/claude-code/managed-settings.json home/.gemini/settings.json project/.gemini/settings.json root/etc/gemini-cli/settings.json
		home/.config/opencode/opencode.jsonc project/opencode.json root/etc/opencode/opencode.json`) {
		files[path] = json
	}
	return files
}

func TestTwiceIsOnceAndUninstallRestoresEveryByte(t *testing.T) {
	const used = `{
	// mine
	"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}], "BeforeTool": [{"hooks": []}]},
	"permissions": {"allow": ["Bash(ls)"]},
	"mcpServers": {"theirs": {"command": "x"}} // too
}
`
	saved := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	for name, files := range map[string]map[string]string{
		"nothing":           nil,
		"empty directories": {"home/.claude/": "", "home/.codex/": "", "project/.gemini/": "", "home/.config/opencode/": ""},
		"empty files":       settings("", "", "", ""),
		"empty sections":    settings(`{"hooks": {"PreToolUse": [ ]}, "mcp": null, "mcpServers": {}}`, "[mcp_servers]", "mcp_servers: {}", "# Notes"),
		"in use":            settings(used, "# mine\n[mcp_servers.theirs]\nargs = []\n", "# mine\nmcp_servers:\n  theirs: {}\n", "# Notes\n"),
		"BOM and CRLF":      settings(saved(used), saved("a = 1\n"), saved("a: 1\n"), saved("# Notes\n")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, files)
			original := w.snapshot()
			for _, host := range hosts.All() {
				for _, scope := range hosts.Scopes() {
					if site := w.site(host.Name, scope); site.check() == nil {
						w.cycle(site)
						w.expect("after "+site.Command("uninstall"), original)
					}
				}
			}
		})
	}
}

func (w world) cycle(site Site) {
	current, stale := everything("/new place/guardexec"), everything("/old/gx")
	current.MCP = site.files().MCP != ""
	stale.MCP = current.MCP
	w.apply(Install(site, current, w.state))
	once := w.snapshot()
	found, err := Inspect(site)
	w.must(err)
	if found.Hook == nil || (found.Server != nil) != current.MCP {
		w.Errorf("after %s, found %+v", site.Command("install"), found)
	}
	w.apply(Install(site, current, w.state))
	w.expect("installing twice", once)
	w.apply(Install(site, stale, w.state))
	w.apply(Install(site, Options{Binary: current.Binary, Timeout: current.Timeout}, w.state))
	w.expect("replacing stale entries", once)
	w.apply(Uninstall(site, w.state))
}

func TestAHookThatSharesAGroupIsTakenOutAlone(t *testing.T) {
	const path, theirs = "home/.codex/hooks.json", `{"type":"command","command":"lint"}`
	group := func(handlers string) string {
		return `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[` + handlers + `]}]}}`
	}
	w := newWorld(t, map[string]string{path: group(theirs)})
	want := w.snapshot()
	w.write(path, group(`{"type":"command","command":"guardexec hook codex"},`+theirs))
	site := w.site(hosts.Codex, hosts.User)
	w.apply(Install(site, everything("/bin/guardexec"), w.state))
	if text := w.snapshot()[path]; strings.Count(text, "hook codex") != 2 {
		t.Errorf("want one hook before and one after, got %s", text)
	}
	w.apply(Uninstall(site, w.state))
	w.expect("after uninstall", want)
}

func TestALinkAndAModeAreKept(t *testing.T) {
	w := newWorld(t, map[string]string{"home/dotfiles/gemini.json": "{\"a\": 1}\n", "home/.gemini/": ""})
	w.must(os.Symlink("../dotfiles/gemini.json", w.dir+"/home/.gemini/settings.json"))
	w.must(os.Chmod(w.dir+"/home/dotfiles/gemini.json", 0o440))
	original, site := w.snapshot(), w.site(hosts.GeminiCLI, hosts.User)
	w.apply(Install(site, everything("/bin/guardexec"), w.state))
	now := w.snapshot()
	if link, target := now["home/.gemini/settings.json"], now["home/dotfiles/gemini.json"]; link[0] != 'L' ||
		!strings.HasPrefix(target, "-r--r----- ") || !strings.Contains(target, "hook gemini-cli") {
		t.Errorf("link: %s\ntarget: %s", link, target)
	}
	w.apply(Uninstall(site, w.state))
	w.expect("after uninstall", original)
}

func TestOneFileThatCannotBeEditedLeavesAllAlone(t *testing.T) {
	for _, c := range []struct{ host, path, text string }{
		{hosts.ClaudeCode, "home/.claude.json", `{"a":`},
		{hosts.ClaudeCode, "home/.claude/settings.json", `{"hooks": {"PreToolUse": {}}}`},
		{hosts.ClaudeCode, "home/.claude/settings.json", `{"hooks": []}`},
		{hosts.ClaudeCode, "home/.claude/settings.json/", ""},
		{hosts.Codex, "home/.codex/config.toml", "a = "},
		{hosts.Codex, "project/AGENTS.md", guidanceStart + " codex -->\nMy own words\n"},
		{hosts.GeminiCLI, "home/.gemini/settings.json", "\xff\xfe{\x00}\x00"},
		{hosts.OpenCode, "home/.config/opencode/plugins/guardexec.js", "// mine\n"},
		{hosts.Hermes, "home/.hermes/config.yaml", "a: [\n"},
	} {
		w := newWorld(t, map[string]string{c.path: c.text})
		_, err := Install(w.site(c.host, hosts.User), everything("/bin/guardexec"), w.state)
		if err == nil || !strings.Contains(err.Error(), strings.TrimSuffix(c.path, "/")) {
			t.Errorf("%s holding %q: got %v", c.path, c.text, err)
		}
	}
}

func TestAFileThatIsTooLargeIsNamedAndNotPassedOver(t *testing.T) {
	const path = "home/.gemini/settings.json"
	w := newWorld(t, map[string]string{path: `{"a": "` + strings.Repeat("x", maxFileSize) + `", "b": "guardexec"}`})
	site := w.site(hosts.GeminiCLI, hosts.User)
	_, installing := Install(site, everything("/bin/guardexec"), w.state)
	_, removing := Uninstall(site, w.state)
	_, inspecting := Inspect(site)
	w.write(path, `{"a": "`+strings.Repeat("x", maxFileSize-20)+`"}`)
	_, growing := Install(site, Options{Binary: "/bin/guardexec"}, w.state)
	for _, err := range []error{installing, removing, inspecting, growing} {
		if !errors.Is(err, errTooLarge) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAChangeMadeMeanwhileIsNotOverwritten(t *testing.T) {
	w := newWorld(t, nil)
	plan, err := Install(w.site(hosts.GeminiCLI, hosts.User), everything("/bin/guardexec"), w.state)
	w.must(err)
	w.write("home/.gemini/settings.json", `{"new": true}`)
	want := w.snapshot()
	if plan.Apply() == nil {
		t.Error("the plan was applied")
	}
	w.expect("after the refusal", want)
}

func TestGuidanceStaysUntilItsLastHostGoes(t *testing.T) {
	w := newWorld(t, map[string]string{"project/AGENTS.md": "# Notes\n"})
	first, second := w.site(hosts.Codex, hosts.User), w.site(hosts.OpenCode, hosts.Project)
	w.apply(Install(first, everything("/bin/guardexec"), w.state))
	w.apply(Install(second, everything("/bin/guardexec"), w.state))
	w.apply(Uninstall(first, w.state))
	_, text, _ := strings.Cut(w.snapshot()["project/AGENTS.md"], " ")
	if want := "# Notes\n\n" + guidanceBlock([]string{hosts.OpenCode}); text != want {
		t.Errorf("got %q, want %q", text, want)
	}
	w.write("project/AGENTS.md", text+"\nAdded later.\n")
	w.apply(Uninstall(second, w.state))
	if got := w.snapshot()["project/AGENTS.md"]; !strings.HasSuffix(got, " # Notes\n\nAdded later.\n") {
		t.Errorf("got %q", got)
	}
}

func TestInspectNamesWhatWouldLetACommandThrough(t *testing.T) {
	for _, c := range []struct{ host, old, new, fault string }{
		{hosts.ClaudeCode, "{", "{ // mine\n", "a comment"},
		{hosts.ClaudeCode, "{", `{"disableAllHooks": true,`, "disableAllHooks"},
		{hosts.ClaudeCode, " || ", " ; ", "if guardexec crashed"},
		{hosts.ClaudeCode, `".*"`, `"Read"`, "leaves out Bash"},
		{hosts.Codex, "{", "\ufeff{", "byte order mark"},
		{hosts.Codex, "{", `{"$schema": "",`, `"$schema"`},
		{hosts.GeminiCLI, "60000", "60", "timeout is shorter"},
		{hosts.GeminiCLI, "{", `{"hooksConfig": {"enabled": false},`, "hooksConfig.enabled"},
	} {
		w := newWorld(t, nil)
		site := w.site(c.host, hosts.User)
		w.apply(Install(site, Options{Binary: "/bin/guardexec", HookFlags: []string{"--host-timeout", "60s"}, Timeout: time.Minute}, w.state))
		data, err := os.ReadFile(site.files().Hooks)
		w.must(errors.Join(err, os.WriteFile(site.files().Hooks, []byte(strings.Replace(string(data), c.old, c.new, 1)), 0o600)))
		if found, err := Inspect(site); err != nil || len(found.Faults) != 1 || !strings.Contains(found.Faults[0], c.fault) {
			t.Errorf("%s with %q: %q, %v", c.host, c.new, found.Faults, err)
		}
	}
}

func TestALineThatDoesNotTestItsExecutableIsOldAndIsReplaced(t *testing.T) {
	tests := regexp.MustCompile(`test -s \S+ && `)
	for _, host := range hosts.All() {
		w := newWorld(t, nil)
		original, site := w.snapshot(), w.site(host.Name, hosts.User)
		options := Options{Binary: "/bin/guardexec", Pins: Pins{Config: "/c", State: "/s"}, Timeout: time.Minute}
		w.apply(Install(site, options, w.state))
		current := w.snapshot()
		age := func() {
			for path, text := range current {
				if _, text, _ = strings.Cut(text, " "); tests.MatchString(text) {
					w.write(path, tests.ReplaceAllString(text, ""))
				}
			}
		}
		if hook, err := os.ReadFile(site.files().Hooks); err == nil && strings.Contains(string(hook), "isBlank(") {
			continue // a plugin has no line
		}
		age()
		found, err := Inspect(site)
		if err != nil || !slices.Contains(found.HookWords, "hook") || len(found.Faults) > 0 || len(found.Old) != 1 || !strings.Contains(found.Old[0], "empty") {
			t.Errorf("%s: %+v, %v", host.Name, found, err)
		}
		if !hosts.Site(site).Guards() {
			t.Errorf("%s counts as unguarded", host.Name)
		}
		w.apply(Install(site, options, w.state))
		w.expect("installing again", current)
		age()
		w.apply(Uninstall(site, w.state))
		w.expect("after uninstall", original)
	}
}

func TestAReceiptOfVersion1IsReadAndANewerOneRefused(t *testing.T) {
	w := newWorld(t, nil)
	frozen, err := os.ReadFile("testdata/formats/v1/receipt.json")
	w.must(err)
	dir := receipts(w.state)
	w.must(os.WriteFile(dir.fileFor("/file"), frozen, 0o600))
	receipt, err := dir.read("/file")
	w.must(err)
	if text, exists := receipt.restore(`{"a":1}`); text != `{"a":1,"hooks":{}}` || !exists {
		t.Errorf("restored %q", text)
	}
	w.must(os.WriteFile(dir.fileFor("/file"), []byte(`{"v":2}`), 0o600))
	if _, err := dir.read("/file"); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v", err)
	}
}
