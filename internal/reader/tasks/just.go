package tasks

import (
	"maps"
	"path"
	"slices"
	"strings"
)

var justfileNames = []string{"justfile", "Justfile", ".justfile", "JUSTFILE", ".Justfile"}

func (p *planner) planJust() {
	words, start := slices.Clone(p.call.Names), p.dir
	// In "just web/build", the search starts in web.
	if len(words) > 0 && strings.Contains(words[0], "/") {
		dir, name := path.Split(words[0])
		if start, words[0] = resolve(p.dir, dir), name; name == "" {
			words = words[1:]
		}
	}
	file, found := "", len(p.call.Files) > 0
	if found {
		file = resolve(p.dir, p.call.Files[len(p.call.Files)-1])
	} else if file, found = p.findAbove(start, justfileNames...); !found {
		return
	}
	workDir := path.Dir(file)
	if p.call.KeepsDir {
		workDir = p.dir
	}
	j := p.loadJustfile(file, workDir)
	for _, setting := range p.call.Variables {
		name, value, _ := strings.Cut(setting, "=")
		j.values[name] = value
	}
	for words = j.invoke(words); len(words) > 0 && p.spend(len(words)); {
		words = j.invoke(words)
	}
}

// invoke runs the recipe that the first word names, or else the default one,
// and returns the words that are not its arguments.
func (j *justfile) invoke(words []string) (rest []string) {
	if j.depth++; j.depth > maxDepth {
		j.cut()
		j.depth--
		return nil
	}
	defer func() { j.depth-- }()
	if len(words) == 0 {
		words = []string{j.first}
	}
	name := words[0]
	if target, isAlias := j.aliases[name]; isAlias {
		name = target
	}
	words = slices.Concat(strings.Split(name, "::"), words[1:])
	name, words = words[0], words[1:]
	if i := slices.IndexFunc(j.modules[name], j.isReadable); i >= 0 {
		file := j.modules[name][i]
		module := j.loadJustfile(file, path.Dir(file))
		module.depth = j.depth
		return module.invoke(words)
	}
	if len(j.recipes[name]) == 0 {
		j.Complete = false
		return words
	}
	// Just evaluates every variable, used or not, before the first recipe.
	for _, variable := range slices.Sorted(maps.Keys(j.variables)) {
		j.variable(variable)
	}
	for _, recipe := range j.recipes[name] {
		count := min(len(recipe.parameters), len(words))
		if slices.ContainsFunc(recipe.parameters, func(p parameter) bool { return p.variadic }) {
			count = len(words)
		}
		j.run(recipe, words[:count])
		rest = words[count:]
	}
	return rest
}

func (j *justfile) isReadable(file string) bool {
	_, readable := j.text(file)
	return readable
}

func (j *justfile) run(recipe *justRecipe, args []string) {
	key := strings.Join(slices.Concat([]string{recipe.file, recipe.name}, recipe.attributes, args), "\n")
	if len(j.recipes[recipe.name]) == 1 && j.ran[key] || !j.spend(len(key)+len(j.variables)+len(recipe.dependencies)) {
		return
	}
	j.ran[key] = true
	s, step := j.bind(recipe, args)
	for t := recipe.dependencies; len(t) > 0 && j.spend(0); {
		if t.accept("&&") {
			continue
		}
		hasArgs := t.accept("(")
		words := []string{t.take()}
		for t.accept("::") {
			words = append(words, t.take())
		}
		for hasArgs && len(t) > 0 && !t.accept(")") {
			words = append(words, j.evaluate(&t, s, true))
		}
		j.invoke(words)
	}
	j.runBody(recipe, s, step)
}

// bind gives a recipe's parameters their values, and returns them with the
// setting that its lines run in.
func (j *justfile) bind(recipe *justRecipe, args []string) (scope, Step) {
	s, step := scope{}, Step{File: recipe.file, Dir: j.workDir}
	exported := j.exported
	if j.isSet("export") {
		exported = slices.Sorted(maps.Keys(j.variables))
	}
	for _, name := range exported {
		step.Env = append(step.Env, name+"="+j.variable(name))
	}
	positional := slices.Clone(args)
	for i, p := range recipe.parameters {
		switch {
		case i < len(args) && p.variadic:
			s[p.name] = strings.Join(args[i:], " ")
		case i < len(args):
			s[p.name] = args[i]
		case p.fallback != nil:
			s[p.name] = j.evaluate(&p.fallback, s, true)
			positional = append(positional, s[p.name])
		case p.variadic:
			s[p.name] = ""
		}
		if p.exports || j.isSet("export") {
			step.Env = append(step.Env, p.name+"="+s[p.name])
		}
	}
	if j.isSet("positional-arguments") || slices.Contains(recipe.attributes, "positional-arguments") {
		step.Args = positional
	}
	if slices.Contains(recipe.attributes, "no-cd") {
		step.Dir = j.dir
	}
	if dir, found := recipe.attribute("working-directory"); found {
		step.Dir = resolve(j.workDir, dir)
	}
	return s, step
}

// attribute returns the first argument of an attribute.
func (r *justRecipe) attribute(name string) (value string, found bool) {
	i := slices.Index(r.attributes, name)
	if i >= 0 && i+2 < len(r.attributes) && isString(r.attributes[i+2]) {
		value = unquote(r.attributes[i+2])
	}
	return value, i >= 0
}

func (j *justfile) runBody(recipe *justRecipe, s scope, step Step) {
	if len(recipe.lines) == 0 {
		return
	}
	interpreter, isScript := recipe.attribute("script")
	if line, found := strings.CutPrefix(recipe.lines[0], "#!"); found {
		interpreter, isScript = line, true
	} else if shell := j.settings["shell"]; !isScript && len(shell) > 1 {
		interpreter = unquote(shell[1])
	}
	isShell, isBash := shellIn(interpreter)
	if step.Bash = isBash; !isShell && interpreter != "" {
		j.Complete = false
		return
	}
	body := strings.Join(recipe.lines, "\n")
	if isScript {
		step.Text = j.interpolate(body, s)
		j.add(step)
		return
	}
	for line := range strings.SplitSeq(strings.ReplaceAll(body, "\\\n", ""), "\n") {
		step.Text = j.interpolate(strings.TrimLeft(line, "@- \t"), s)
		j.add(step)
	}
}
