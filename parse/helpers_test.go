package parse

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A machine is a throw-away home with a workspace in it.
type machine struct {
	home, workspace string
	opts            Options
}

// newMachine lays out files below the home. A name that ends in a slash is a
// directory, and content that starts with "-> " makes a link.
func newMachine(t testing.TB, files map[string]string) *machine {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{home: root + "/home", workspace: root + "/home/ws"}
	m.opts = Options{
		Dir: m.workspace, Home: m.home, Workspace: []string{m.workspace}, Guard: []string{m.home + "/.config/guardexec"},
		Env: []string{"HOME=" + m.home, "PATH=/usr/bin:/bin", "EDITOR=vi", "API_TOKEN=hunter2", "DB=postgres://u:hunter2@h/d"},
	}
	m.add(t, map[string]string{
		"ws/cmd/a.go": "", "ws/cmd/b.go": "", "ws/docs/": "", "ws/.env": "KEY=hunter2\n", ".ssh/id_rsa": "",
		"ws/out": "-> ../.ssh", "ws/loop": "-> loop",
	})
	m.add(t, files)
	return m
}

func (m *machine) add(t testing.TB, files map[string]string) {
	t.Helper()
	for name, content := range files {
		file := m.home + "/" + name
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink && err == nil {
			err = os.Symlink(target, file)
		} else if !strings.HasSuffix(name, "/") && err == nil {
			err = os.WriteFile(file, []byte(content), 0o755)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func (m *machine) parse(t testing.TB, text string) Facts {
	t.Helper()
	facts, err := Text(t.Context(), text, m.opts)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return facts
}

// describe gives a line for each command: its words in brackets, then tags.
func (m *machine) describe(facts Facts) []string {
	var lines []string
	for _, u := range facts.Unknowns {
		lines = append(lines, fmt.Sprintf("!%s %s", u.Kind, u.Reason))
	}
	for _, c := range facts.Commands {
		line := "[" + strings.Join(append([]string{c.Program}, c.Args...), "|") + "] " + strings.Join(tagsOf(c), " ")
		lines = append(lines, strings.NewReplacer(m.workspace, "WS", m.home, "HOME").Replace(line))
	}
	return lines
}

func tagsOf(c Command) []string {
	tags := slices.Concat([]string{"in:" + c.Dir.Path, "stdin:" + string(c.Stdin)}, c.Effects)
	add := func(when bool, tag string) {
		if when {
			tags = append(tags, tag)
		}
	}
	for i, paths := range [][]Path{c.Reads, c.Writes, c.Deletes} {
		role := []string{"reads", "writes", "deletes"}[i]
		for _, p := range paths {
			tags = append(tags, role+":"+p.Path, role+"@"+string(p.Zone))
			add(p.Created, "created")
			for _, zone := range p.Contains {
				add(true, "contains:"+string(zone))
			}
		}
	}
	for _, o := range c.Inputs {
		add(true, "from:"+o.Program)
		for _, p := range o.Reads {
			add(true, "from-file:"+p.Path)
		}
	}
	for _, o := range c.Code.Origins {
		add(slices.Contains(o.Effects, "downloads"), "runs-download")
	}
	for _, u := range c.Unknowns {
		add(true, "?"+string(u.Kind))
	}
	for _, v := range c.Env {
		add(v.Exported, "exports:"+v.Name+"="+v.Value)
	}
	for _, name := range c.Expands {
		add(true, "expands:"+name)
	}
	for _, host := range c.Hosts {
		add(true, "host:"+host)
	}
	add(c.Code.Source != CodeNone, "code:"+string(c.Code.Source))
	add(c.Code.Understood, "understood")
	add(c.Indirect, "indirect")
	add(c.Background, "background")
	add(c.Script != "", "script:"+c.Script)
	add(c.Remote != "", "remote:"+c.Remote)
	add(len(c.Wrappers) > 0, "via:"+strings.Join(c.Wrappers, ","))
	return tags
}

// check runs a table. Each case is command text, then lines of "=> " and a
// description that some command must fit, or "!> " and one that none may. A
// description is the start of a command's line, then tags that it must have.
// Unless a case expects a request-level unknown, there must be none.
func (m *machine) check(t *testing.T, table string) {
	t.Helper()
	var text []string
	var expectations []string
	flush := func() {
		if len(expectations) > 0 {
			m.checkCase(t, strings.TrimSpace(strings.Join(text, "\n")), expectations)
			text, expectations = nil, nil
		}
	}
	for line := range strings.SplitSeq(strings.ReplaceAll(table, "´", "`"), "\n") {
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "=> ") || strings.HasPrefix(trimmed, "!> ") {
			expectations = append(expectations, trimmed)
			continue
		}
		flush()
		text = append(text, line)
	}
	flush()
}

func (m *machine) checkCase(t *testing.T, text string, expectations []string) {
	t.Helper()
	lines := m.describe(m.parse(t, text))
	if !slices.ContainsFunc(expectations, func(e string) bool { return strings.HasPrefix(e, "=> !") }) {
		expectations = append(expectations, "!> !")
	}
	for _, e := range expectations {
		if found := slices.ContainsFunc(lines, func(line string) bool { return fits(line, e[3:]) }); found != (e[0] == '=') {
			t.Errorf("%s\n  fails: %s\n    %s", text, e, strings.Join(lines, "\n    "))
		}
	}
}

func fits(line, description string) bool {
	start, tags, _ := strings.Cut(description, " ")
	if i := strings.LastIndex(description, "]"); i >= 0 && description[0] == '[' {
		start, tags = description[:i+1], description[i+1:]
	}
	has := strings.Fields(line)
	return strings.HasPrefix(line, start) && !slices.ContainsFunc(strings.Fields(tags), func(tag string) bool { return !slices.Contains(has, tag) })
}
