package tasks

import (
	"path"
	"strings"
)

// A scope holds the parameters of a recipe.
type scope map[string]string

// evaluate takes an expression from t. Unless live is set, it lies in a branch
// that is not taken, and its backticks do not run.
func (j *justfile) evaluate(t *tokens, s scope, live bool) string {
	defer func() { j.depth-- }()
	if j.depth++; j.depth > maxDepth {
		*t = nil
		return j.cut()
	}
	if t.accept("if") {
		return j.evaluateIf(t, s, live)
	}
	value := ""
	if t.peek() != "/" {
		value = j.evaluateValue(t, s, live)
	}
	switch {
	case t.accept("+"):
		value += j.evaluate(t, s, live)
	case t.accept("/"):
		value += "/" + j.evaluate(t, s, live)
	case t.accept("||"), t.accept("&&"):
		j.evaluate(t, s, live)
		value = j.unknown()
	}
	if len(value) > maxText || !j.spend(len(value)) {
		return j.cut()
	}
	return value
}

func (j *justfile) evaluateIf(t *tokens, s scope, live bool) string {
	left, operator := j.evaluate(t, s, live), t.take()
	right, holds := j.evaluate(t, s, live), maybe
	if known(left+right) && (operator == "==" || operator == "!=") {
		holds = truthOf((left == right) == (operator == "=="))
	}
	branch := func(live bool) string {
		if t.accept("{") {
			defer t.accept("}")
		}
		return j.evaluate(t, s, live)
	}
	then := branch(live && holds != no)
	t.accept("else")
	switch otherwise := branch(live && holds != yes); {
	case holds == yes, then == otherwise:
		return then
	case holds == no:
		return otherwise
	}
	return j.unknown()
}

func (j *justfile) evaluateValue(t *tokens, s scope, live bool) string {
	switch token := t.take(); {
	case token == "(":
		defer t.accept(")")
		return j.evaluate(t, s, live)
	case strings.HasPrefix(token, "`"):
		return j.backtick(unquote(token), nil, live)
	case isString(token):
		return unquote(token)
	case t.accept("("):
		var args []string
		for len(*t) > 0 && !t.accept(")") {
			args = append(args, j.evaluate(t, s, live))
			t.accept(",")
		}
		return j.function(token, args, live)
	default:
		if value, isParameter := s[token]; isParameter {
			return value
		}
		return j.variable(token)
	}
}

func (j *justfile) backtick(text string, args []string, live bool) string {
	if live {
		j.add(Step{Text: text, File: j.file, Dir: j.workDir, Args: args})
	}
	return Hole
}

func (j *justfile) variable(name string) string {
	if _, done := j.values[name]; !done {
		j.values[name] = Hole // for one that is undefined, or defined by itself
		if expression, defined := j.variables[name]; defined {
			j.values[name] = j.evaluate(&expression, nil, true)
		}
	}
	return j.values[name]
}

func (j *justfile) function(name string, args []string, live bool) string {
	switch name {
	case "justfile_directory", "justfile_dir":
		return path.Dir(j.file)
	case "justfile":
		return j.file
	case "just_executable":
		return "just"
	case "invocation_directory", "invocation_dir":
		return j.dir
	case "home_directory", "home_dir":
		name, args = "env", []string{"HOME"}
	}
	if len(args) == 0 {
		return Hole
	}
	switch name {
	case "env", "env_var", "env_var_or_default":
		if value, set := j.Getenv(args[0]); set {
			return value
		}
		// A .env file may set it, and is not read.
		if len(args) > 1 && !j.isSet("dotenv-load") {
			return args[1]
		}
	case "shell":
		return j.backtick(args[0], args[1:], live)
	case "quote":
		return quote(args[0])
	case "trim":
		return strings.TrimSpace(args[0])
	case "join":
		return strings.Join(args, "/")
	case "require", "which":
		return args[0]
	}
	return Hole
}

// interpolate replaces each {{ expression }} in a line of a recipe.
func (j *justfile) interpolate(line string, s scope) string {
	var out strings.Builder
	for j.spend(0) {
		before, after, found := strings.Cut(line, "{{")
		if out.WriteString(before); !found {
			return out.String()
		}
		if rest, escaped := strings.CutPrefix(after, "{{"); escaped {
			out.WriteString("{{")
			line = rest
			continue
		}
		var text string
		text, line, _ = strings.Cut(after, "}}")
		expression, _ := lex(text)
		if out.WriteString(j.evaluate(&expression, s, true)); len(expression) > 0 {
			out.WriteString(j.unknown())
		}
	}
	return Hole
}
