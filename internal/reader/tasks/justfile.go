package tasks

import (
	"path"
	"slices"
	"strings"
)

// A justfile is one module: a file and what it imports.
type justfile struct {
	*planner
	file string
	// workDir is where its recipes run.
	workDir   string
	variables map[string]tokens
	values    map[string]string
	exported  []string
	settings  map[string]tokens
	aliases   map[string]string
	modules   map[string][]string // the files that each may be in
	recipes   map[string][]*justRecipe
	first     string
	ran       map[string]bool
	depth     int
}

type justRecipe struct {
	name, file   string
	attributes   tokens
	parameters   []parameter
	dependencies tokens
	lines        []string
}

type parameter struct {
	name              string
	variadic, exports bool
	fallback          tokens
}

// tokens are names, punctuation, and strings with their quotes.
type tokens []string

func (t *tokens) peek() string {
	if len(*t) == 0 {
		return ""
	}
	return (*t)[0]
}

func (t *tokens) take() string {
	token := t.peek()
	*t = (*t)[min(1, len(*t)):]
	return token
}

func (t *tokens) accept(token string) bool {
	found := t.peek() == token
	if found {
		t.take()
	}
	return found
}

// takeValue takes a name, string, call or bracketed expression, unevaluated.
func (t *tokens) takeValue() (value tokens) {
	if t.peek() != "(" {
		value = tokens{t.take()}
	}
	for open := 0; len(*t) > 0 && (open > 0 || t.peek() == "("); {
		token := t.take()
		if value = append(value, token); token == "(" {
			open++
		} else if token == ")" {
			if open--; open == 0 {
				break
			}
		}
	}
	return value
}

// lex returns the tokens of one statement, which open brackets and strings
// carry over line ends, and the text after it.
func lex(text string) (line tokens, rest string) {
	for open := 0; text != ""; {
		n := 1
		switch c := text[0]; {
		case c == '\n' && open <= 0:
			return line, text[1:]
		case c == ' ', c == '\t', c == '\n':
			text = text[1:]
			continue
		case strings.HasPrefix(text, "\\\n"):
			text = text[2:]
			continue
		case c == '#':
			comment, _, _ := strings.Cut(text, "\n")
			text = text[len(comment):]
			continue
		case c == '"', c == '\'', c == '`':
			n = stringLength(text)
		case isNameByte(c):
			for n < len(text) && isNameByte(text[n]) {
				n++
			}
		case len(text) > 1 && slices.Contains([]string{":=", "==", "!=", "=~", "&&", "||", "::"}, text[:2]):
			n = 2
		case c == '(', c == '[', c == '{':
			open++
		case c == ')', c == ']', c == '}':
			open--
		}
		line, text = append(line, text[:n]), text[n:]
	}
	return line, ""
}

func delimiterOf(text string) string {
	if triple := strings.Repeat(text[:1], 3); strings.HasPrefix(text, triple) {
		return triple
	}
	return text[:1]
}

func stringLength(text string) int {
	delimiter := delimiterOf(text)
	for i := len(delimiter); i < len(text); i++ {
		if text[i] == '\\' && text[0] == '"' {
			i++
		} else if strings.HasPrefix(text[i:], delimiter) {
			return i + len(delimiter)
		}
	}
	return len(text)
}

var unescaper = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\r`, "\r", `\"`, `"`, `\\`, `\`, "\\\n", "")

func isString(token string) bool { return strings.IndexAny(token, "\"'`") == 0 }

func unquote(token string) string {
	if !isString(token) {
		return token
	}
	delimiter := delimiterOf(token)
	text := strings.TrimSuffix(token[len(delimiter):], delimiter)
	if token[0] == '"' {
		return unescaper.Replace(text)
	}
	return text
}

func (p *planner) loadJustfile(file, workDir string) *justfile {
	j := &justfile{
		planner: p, file: file, workDir: workDir, variables: map[string]tokens{}, values: map[string]string{},
		settings: map[string]tokens{}, aliases: map[string]string{}, modules: map[string][]string{},
		recipes: map[string][]*justRecipe{}, ran: map[string]bool{},
	}
	j.read(file, map[string]bool{})
	if dir := j.settings["working-directory"]; len(dir) > 0 {
		j.workDir = resolve(workDir, unquote(dir[0]))
	}
	return j
}

func (j *justfile) read(file string, seen map[string]bool) {
	if seen[file] {
		return
	}
	seen[file] = true
	text, found := j.text(file)
	if !found {
		j.Complete = false
		return
	}
	j.use(file)
	var attributes, line tokens
	var imports []string
	for text != "" {
		line, text = lex(text)
		for line.peek() == "[" && slices.Contains(line, "]") {
			end := slices.Index(line, "]")
			attributes, line = append(attributes, line[1:end]...), line[end+1:]
		}
		switch isRecipe := slices.Contains(line, ":"); {
		case len(line) == 0:
			continue
		case isRecipe:
			recipe := readHeader(line)
			recipe.file, recipe.attributes = file, attributes
			recipe.lines, text = cutBody(text)
			j.addRecipe(recipe)
		case line[0] == "import" && isString(line[len(line)-1]):
			imports = append(imports, resolve(path.Dir(file), unquote(line[len(line)-1])))
		default:
			j.readStatement(line, path.Dir(file))
		}
		attributes = nil
	}
	for _, imported := range imports {
		j.read(imported, seen)
	}
}

func (j *justfile) addRecipe(recipe *justRecipe) {
	has := func(name string) bool { return slices.Contains(recipe.attributes, name) }
	if has("windows") && !has("unix") && !has("linux") && !has("macos") {
		return
	}
	j.recipes[recipe.name] = append(j.recipes[recipe.name], recipe)
	if j.first == "" || has("default") {
		j.first = recipe.name
	}
}

func (j *justfile) readStatement(line tokens, dir string) {
	keyword := ""
	if len(line) > 1 && line[1] != ":=" {
		keyword = line.take()
	}
	line.accept("?")
	name := line.take()
	line.accept(":=")
	switch keyword {
	case "set":
		j.settings[name] = line
	case "alias":
		j.aliases[name] = strings.Join(line, "")
	case "mod":
		place := resolve(dir, name)
		files := []string{place + ".just"}
		if len(line) > 0 {
			place = resolve(dir, unquote(line[0]))
			files = []string{place}
		}
		for _, base := range append([]string{"mod.just"}, justfileNames...) {
			files = append(files, path.Join(place, base))
		}
		j.modules[name] = files
	case "export":
		j.exported = append(j.exported, name)
		fallthrough
	case "":
		j.variables[name] = line
	}
}

// isSet reports whether a setting that is true or false is on.
func (j *justfile) isSet(name string) bool {
	value, found := j.settings[name]
	return found && value.peek() != "false"
}

func readHeader(line tokens) *justRecipe {
	line.accept("@")
	recipe := &justRecipe{name: line.take()}
	for len(line) > 0 && !line.accept(":") {
		var p parameter
		p.variadic = line.accept("*") || line.accept("+")
		p.exports = line.accept("$")
		if p.name = line.take(); line.accept("=") {
			p.fallback = line.takeValue()
		}
		recipe.parameters = append(recipe.parameters, p)
	}
	recipe.dependencies = line
	return recipe
}

// cutBody takes the indented lines at the start of text, without their indentation.
func cutBody(text string) (lines []string, rest string) {
	indent := ""
	for text != "" && strings.IndexByte(" \t\n", text[0]) >= 0 {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		if bare := strings.TrimLeft(line, " \t"); len(lines) == 0 && bare == "" {
			continue
		} else if len(lines) == 0 {
			indent = line[:len(line)-len(bare)]
		}
		lines = append(lines, strings.TrimPrefix(line, indent))
	}
	return lines, text
}
