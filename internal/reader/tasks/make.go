package tasks

import (
	"maps"
	"path"
	"slices"
	"strings"
)

func (p *planner) planMake() {
	m := &makefile{
		planner: p, variables: map[string]variable{}, rules: map[string][]*rule{}, specific: map[string][]assignment{},
		remade: map[string]bool{},
	}
	files := p.call.Files
	if len(files) == 0 {
		file, found := p.findIn(p.dir, "GNUmakefile", "makefile", "Makefile")
		if !found {
			return
		}
		files = []string{file}
	}
	m.file = resolve(p.dir, files[0])
	m.takeCommandLine()
	for _, file := range files {
		m.include(resolve(p.dir, file))
	}
	// Make first brings its own files up to date, and does so even in a dry run.
	dryRun := m.call.DryRun
	m.call.DryRun = false
	for _, file := range slices.Clone(m.Files) {
		if name := strings.TrimPrefix(file, p.dir+"/"); m.rules[name] != nil {
			m.update(name, false)
		}
	}
	m.call.DryRun = dryRun
	goals := p.call.Names
	if len(goals) == 0 {
		if goals = strings.Fields(m.expand(m.variables[".DEFAULT_GOAL"].value)); len(goals) == 0 {
			goals = []string{m.firstGoal}
		}
	}
	for _, goal := range goals {
		m.update(path.Clean(goal), true)
	}
}

// takeCommandLine sets the variables that make starts with. $(MAKE) spells out
// what a recursive make inherits.
func (m *makefile) takeCommandLine() {
	again := "make"
	if m.call.DryRun {
		again += " -n"
	}
	for name, value := range map[string]string{
		"MAKE": withArgs(again, m.call.Variables), "CURDIR": m.dir, "MAKECMDGOALS": strings.Join(m.call.Names, " "),
	} {
		m.variables[name] = variable{value: value, expanded: true}
	}
	for _, setting := range m.call.Variables {
		if a, ok := parseAssignment(setting); ok {
			a.overrides, a.exports = true, true
			m.assign(a, yes)
		}
	}
}

// update lists what it takes to bring a target up to date, and reports whether
// that remakes it. A goal is always taken to be out of date.
func (m *makefile) update(target string, isGoal bool) bool {
	if remade, met := m.remade[target]; met && (remade || !isGoal) {
		return remade
	}
	defer func() { m.depth-- }()
	if m.depth++; m.depth > maxDepth/2 || !known(target) || !m.spend(len(target)+len(m.patterns)+len(m.specific)) {
		m.Complete, m.Cut = false, m.Cut || m.depth > maxDepth/2
		return false
	}
	m.remade[target] = false
	defer m.enter(target)()
	changed, exists := m.Modified(resolve(m.dir, target))
	isPhony := m.isPhony(target)
	rules := m.rulesFor(target, exists, isPhony)
	stale := isGoal || isPhony || !exists || m.call.Always
	var prerequisites []string
	for _, r := range rules {
		for _, name := range r.prerequisites {
			remade := m.update(path.Clean(name), false)
			if !stale {
				when, _ := m.Modified(resolve(m.dir, name))
				stale = remade || when.After(changed)
			}
		}
		prerequisites = append(prerequisites, r.prerequisites...)
	}
	for _, r := range rules {
		if stale {
			m.runRecipe(r, prerequisites)
		} else if len(r.recipe.lines) > 0 {
			m.Complete = false // an earlier recipe may yet outdate it
		}
	}
	m.remade[target] = stale
	return stale
}

func (m *makefile) isPhony(target string) bool {
	return slices.ContainsFunc(m.rules[".PHONY"], func(r *rule) bool {
		return m.spend(len(r.prerequisites)) && slices.Contains(r.prerequisites, target)
	})
}

// enter applies a target's own variables, which its prerequisites inherit, and
// returns the function that undoes it.
func (m *makefile) enter(target string) func() {
	var assignments []assignment
	names := map[string]string{}
	for _, pattern := range slices.Sorted(maps.Keys(m.specific)) {
		if _, matches := matchStem(pattern, target); matches {
			assignments = append(assignments, m.specific[pattern]...)
		}
	}
	for _, a := range assignments {
		names[a.name] = ""
	}
	restore := m.restorer(names)
	for _, a := range assignments {
		m.assign(a, yes)
	}
	return restore
}

// rulesFor returns a target's rules, and the pattern rules that could stand in
// for a recipe that it lacks.
func (m *makefile) rulesFor(target string, exists, isPhony bool) []*rule {
	rules := slices.Clip(m.rules[target])
	if isPhony || slices.ContainsFunc(rules, func(r *rule) bool { return len(r.recipe.lines) > 0 }) {
		return rules
	}
	// Make has rules of its own, and a way to choose among patterns.
	m.Complete = m.Complete && (exists || len(rules) > 0)
	for _, pattern := range m.patterns {
		stem, matches := matchStem(pattern.target, target)
		if !matches || stem == "" || pattern.target == "%" && exists {
			continue
		}
		// The thousandth object file is compiled as the first was.
		const maxUses = 16
		m.Complete = false
		if filled := pattern.withStem(target, stem); pattern.uses < maxUses && m.canMake(filled) {
			pattern.uses++
			rules = append(rules, filled)
		}
	}
	if len(rules) == 0 && !exists {
		for _, fallback := range m.rules[".DEFAULT"] {
			rules = append(rules, fallback.withStem(target, ""))
		}
	}
	return rules
}

// canMake reports whether each prerequisite of a rule exists or has a rule.
func (m *makefile) canMake(r *rule) bool {
	return !slices.ContainsFunc(r.prerequisites, func(name string) bool {
		return known(name) && m.rules[name] == nil && !m.exists(resolve(m.dir, name)) && !slices.ContainsFunc(m.patterns, func(p *rule) bool {
			_, matches := matchStem(p.target, name)
			return m.spend(0) && matches
		})
	})
}

func (m *makefile) runRecipe(r *rule, prerequisites []string) {
	if len(r.recipe.lines) == 0 {
		return
	}
	all, first := strings.Join(prerequisites, " "), ""
	if ordered := slices.Concat(r.prerequisites, prerequisites); len(ordered) > 0 {
		first = ordered[0]
	}
	automatic := map[string]string{
		"@": r.target, "@D": path.Dir(r.target), "@F": path.Base(r.target), "<": first, "<D": path.Dir(first), "<F": path.Base(first),
		"^": all, "+": all, "?": all, "|": Hole, "*": r.stem, "*D": path.Dir(r.stem), "*F": path.Base(r.stem),
	}
	if r.stem == "" {
		automatic["*"] = Hole
	}
	m.file = r.recipe.file
	m.with(automatic, func() {
		commands := m.commands(r.recipe)
		shell := m.valueOf("SHELL")
		isShell, isBash := shellIn(shell)
		if !isShell {
			if m.Complete = false; known(shell) {
				return
			}
		}
		env := m.environment()
		for _, text := range commands {
			m.add(Step{Text: text, File: r.recipe.file, Dir: m.dir, Env: env, Bash: isBash})
		}
	})
}

// commands returns the texts that a recipe gives to shells.
func (m *makefile) commands(r *recipe) (commands []string) {
	for _, line := range r.lines {
		recurses := strings.Contains(line, "$(MAKE)") || strings.Contains(line, "${MAKE}")
		// A variable can hold several lines.
		for expanded := (&makeReader{lines: strings.Split(m.expand(line), "\n")}); len(expanded.lines) > 0; {
			whole := expanded.next()
			text := strings.TrimLeft(whole, "@-+ \t")
			if !m.call.DryRun || recurses || strings.Contains(whole[:len(whole)-len(text)], "+") {
				// An unknown start is most often $(Q), which is @ or nothing.
				if bare := strings.TrimLeft(text, Hole); bare != text && bare != "" && bare[0] != ' ' && bare[0] != '/' {
					text, m.Complete = bare, false
				}
				commands = append(commands, text)
			}
		}
	}
	if m.rules[".ONESHELL"] != nil {
		return []string{strings.Join(commands, "\n")}
	}
	return commands
}

func (m *makefile) environment() (env []string) {
	names := m.exported
	if m.exportAll || m.rules[".EXPORT_ALL_VARIABLES"] != nil {
		names = slices.Collect(maps.Keys(m.variables))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if isName(name) && name != "SHELL" && m.spend(len(name)) {
			env = append(env, name+"="+m.valueOf(name))
		}
	}
	return env
}

func isName(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool { return c > 'z' || !isNameByte(byte(c)) })
}

func isNameByte(c byte) bool {
	return c == '_' || c == '-' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
