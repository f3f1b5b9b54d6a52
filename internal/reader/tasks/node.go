package tasks

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/bounded"
	"github.com/guardexec/guardexec/internal/text/confedit"
	"github.com/guardexec/guardexec/internal/text/glob"
)

// A manifest is a package.json.
type manifest struct {
	file, name string
	scripts    map[string]string
	workspaces []string
}

func (p *planner) planNode() {
	file, found := p.findAbove(p.dir, "package.json")
	if !found {
		return
	}
	nearest := p.manifest(file)
	if len(p.call.Workspaces) == 0 {
		p.runScripts(nearest)
		return
	}
	root, members := p.workspace(nearest)
	if p.call.WithRoot || len(members) == 0 {
		p.runScripts(root)
	}
	for _, member := range members {
		if slices.ContainsFunc(p.call.Workspaces, func(selector string) bool { return p.selects(selector, root, member) }) {
			p.runScripts(member)
		}
	}
}

// manifest reads a package.json. Keys are matched exactly, as JavaScript does,
// and a field of an odd type spoils no other.
func (p *planner) manifest(file string) manifest {
	m := manifest{file: file, scripts: map[string]string{}}
	var fields, scripts map[string]json.RawMessage
	text, _ := p.text(file)
	if err := json.Unmarshal([]byte(text), &fields); err != nil {
		p.Complete = false
		// Bun takes comments and trailing commas.
		if relaxed, err := confedit.ParseJSON(text); err == nil {
			_, _ = relaxed.Get(nil, &fields) // it is an object
		}
	}
	_ = json.Unmarshal(fields["name"], &m.name)
	_ = json.Unmarshal(fields["scripts"], &scripts)
	for name, raw := range scripts {
		var body string
		if json.Unmarshal(raw, &body) == nil {
			m.scripts[name] = body
		}
	}
	if json.Unmarshal(fields["workspaces"], &m.workspaces) != nil {
		var long struct{ Packages []string }
		_ = json.Unmarshal(fields["workspaces"], &long)
		m.workspaces = long.Packages
	}
	return m
}

// workspace returns the root of the monorepo that a package lies in, and its members.
func (p *planner) workspace(nearest manifest) (root manifest, members []manifest) {
	for root = nearest; ; {
		dir := path.Dir(root.file)
		if text, found := p.text(path.Join(dir, "pnpm-workspace.yaml")); found {
			var pnpm struct{ Packages []string }
			if bounded.YAML([]byte(text), &pnpm) != nil {
				p.Complete = false
			}
			root.workspaces = append(root.workspaces, pnpm.Packages...)
		}
		if len(root.workspaces) > 0 {
			break
		}
		above, found := p.findAbove(path.Dir(dir), "package.json")
		if !found || above == root.file {
			return nearest, nil
		}
		root = p.manifest(above)
	}
	for _, pattern := range root.workspaces {
		for _, file := range p.glob(path.Join(path.Dir(root.file), pattern, "package.json")) {
			if p.exists(file) {
				members = append(members, p.manifest(file))
			}
		}
	}
	return root, members
}

// selects reports whether a workspace option may pick a package. One that goes
// by dependencies, changes or exclusion may pick any.
func (p *planner) selects(selector string, root, member manifest) bool {
	if selector == "*" || strings.ContainsAny(selector, "![{^"+Hole) || strings.Contains(selector, "...") || strings.Contains(selector, "**") {
		return true
	}
	matches := func(pattern, text string) bool {
		return glob.MatchWord(pattern, text) || strings.HasPrefix(text, pattern+"/")
	}
	dir := path.Dir(member.file)
	return matches(selector, member.name) || matches(selector, path.Base(member.name)) ||
		matches(resolve(p.dir, selector), dir) || matches(resolve(path.Dir(root.file), selector), dir)
}

func (p *planner) runScripts(m manifest) {
	run := func(name string, args []string) {
		if body, found := m.scripts[name]; found {
			p.add(Step{Text: withArgs(body, args), File: m.file, Dir: path.Dir(m.file)})
		}
		for _, setting := range p.call.Variables {
			if body, found := strings.CutPrefix(setting, "scripts."+name+"="); found {
				p.add(Step{Text: withArgs(body, args), File: m.file, Dir: path.Dir(m.file)})
			}
		}
	}
	for _, pattern := range p.call.Names {
		names := scriptsMatching(pattern, m.scripts)
		if !slices.ContainsFunc(names, func(name string) bool { return m.scripts[name] != "" }) && len(p.call.Workspaces) == 0 {
			p.Complete = false
		}
		for _, name := range names {
			if !p.call.Bare {
				run("pre"+name, nil)
			}
			run(name, p.call.Args)
			if !p.call.Bare {
				run("post"+name, nil)
			}
		}
	}
}

// scriptsMatching resolves the patterns of run-s, where * stops at a colon
// and ** does not, and those of pnpm, which are regular expressions in slashes.
func scriptsMatching(pattern string, scripts map[string]string) []string {
	if _, exact := scripts[pattern]; exact {
		return []string{pattern}
	}
	expression, isPattern := scriptPattern(pattern)
	if !isPattern {
		return []string{pattern}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(scripts)), func(name string) bool {
		return expression != nil && !expression.MatchString(name)
	})
}

// scriptPattern returns nil for a pattern that Go cannot read, which may match anything.
func scriptPattern(pattern string) (expression *regexp.Regexp, isPattern bool) {
	switch {
	case len(pattern) > 2 && pattern[0] == '/' && strings.HasSuffix(pattern, "/"):
		pattern = pattern[1 : len(pattern)-1]
	case strings.Contains(pattern, "*"):
		pattern = "^" + strings.NewReplacer(`\*\*`, ".*", `\*`, "[^:]*").Replace(regexp.QuoteMeta(pattern)) + "$"
	default:
		return nil, false
	}
	expression, _ = regexp.Compile(pattern)
	return expression, true
}
