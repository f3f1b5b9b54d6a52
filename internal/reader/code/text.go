package code

import (
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/lazy"
)

// Longer texts are no paths or commands, and more ways to spell one are not told apart.
const (
	maxText = 4096
	maxWays = 256
)

func isKnown(text string) bool { return !strings.ContainsAny(text, Holes) }

func bounded(text string) string {
	if len(text) > maxText {
		return AnyText
	}
	return text
}

// texts returns what the values are as strings.
func (e *reader) texts(vs values) (texts []string) {
	e.show(vs)
	for _, v := range vs {
		switch v.sort {
		case isText, isPath, isNumber:
			texts = addNew(texts, v.text)
		case isNamed, isConstant, isHandle:
			// Beside a text, this is a built-in that a variable hides, or a first value.
			if !has(vs, isText, isPath) {
				texts = addNew(texts, AnyText)
			}
		default:
			texts = addNew(texts, AnyText)
		}
	}
	return texts
}

// combine folds each choice of one text from every part.
func (e *reader) combine(s sort, parts []values, fold func(sofar, next string) []string) (all values) {
	ways := []string{""}
	for _, part := range parts {
		var longer []string
		texts := e.texts(part)
		if len(ways)*len(texts) > maxWays {
			ways, texts = []string{AnyText}, texts[:1:1]
			texts[0] = AnyText
		}
		for _, way := range ways {
			for _, text := range texts {
				e.work += 1 + (len(way)+len(text))/64
				for _, folded := range fold(way, text) {
					longer = addNew(longer, bounded(folded))
				}
			}
		}
		ways = longer
	}
	for _, way := range ways {
		all = append(all, value{sort: s, text: way})
	}
	return all
}

func (e *reader) concat(parts ...values) values {
	return e.combine(isText, parts, func(sofar, next string) []string {
		if strings.HasSuffix(sofar, AnyText) {
			next = strings.TrimPrefix(next, AnyText)
		}
		return []string{sofar + next}
	})
}

// join makes a path of parts. With restarts, an absolute part drops those before it.
func (e *reader) join(s sort, parts []values, restarts bool) values {
	return e.combine(s, append([]values{one(isText, "")}, parts...), func(sofar, next string) []string {
		switch {
		case sofar != "" && (!restarts || strings.IndexAny(next, "/"+AnyText) != 0):
			next = strings.TrimSuffix(sofar, "/") + "/" + next
		case next == "" && s == isPath:
			next = "."
		}
		if s == isPath && !strings.Contains(next, "..") {
			next = path.Clean(next)
		}
		return []string{next}
	})
}

// fill puts arguments in place of each slot, unless the format has other special characters.
func (e *reader) fill(format, slot, special string, args []values) values {
	pieces := strings.Split(format, slot)
	if len(pieces) != len(args)+1 || strings.ContainsAny(strings.Join(pieces, ""), special+AnyText) {
		return one(isText, AnyText)
	}
	parts := []values{one(isText, pieces[0])}
	for i, arg := range args {
		parts = append(parts, arg, one(isText, pieces[i+1]))
	}
	return e.concat(parts...)
}

func (e *reader) operate(n *Node, operands []values) values {
	all := slices.Concat(operands...)
	if n.Text == "in" {
		e.show(operands[0])
		return one(isConstant, "true")
	}
	e.show(all)
	switch {
	case n.Text == sliceKey:
		return one(isHandle, sliceKey)
	case n.Text == "keys":
		return playKeys(call{reader: e, node: n, args: operands})
	case n.Text == "format":
		if only(all, isNumber) {
			return one(isNumber, AnyNumber)
		}
		return one(isText, AnyText)
	case n.Text == "compare" && e.OpenMembers:
		return one(isConstant, "true")
	case n.Text == "compare":
		return data()
	case len(operands) != 2:
		if e.OpenMembers || only(all, isNumber) {
			return one(isNumber, AnyNumber)
		}
		return data()
	}
	return e.each(operands[0], func(left value) values {
		return e.each(operands[1], func(right value) values { return e.binary(n, left, right) })
	})
}

func (e *reader) binary(n *Node, left, right value) values {
	both, op := values{left, right}, strings.TrimSuffix(n.Text, "=")
	switch {
	case only(both, isNumber) || e.OpenMembers && op != "+":
		return one(isNumber, AnyNumber)
	case op == "+" && (e.OpenMembers || has(both, isText) && !has(both, isObject)):
		return e.concat(values{left}, values{right})
	case op == "/" && has(both, isPath, isText):
		return e.join(isPath, []values{{left}, {right}}, true)
	case op == "%" && left.sort == isText:
		args := []values{{right}}
		if o := right.object; o != nil && !o.loose && !o.isRecord {
			args = make([]values, len(o.fields))
			for i := range args {
				args[i] = e.nth(values{right}, i)
			}
		}
		return e.fill(strings.ReplaceAll(left.text, "%d", "%s"), "%s", "%", args)
	case n.Text == "+" && only(both, isObject):
		return e.listOf(n, "", e.elements(both))
	}
	e.escapeReceiver(left)
	e.escapeReceiver(right)
	return data()
}

// playSame is for str and its like, which leave a path as it is.
func playSame(c call) values {
	if len(c.operands()) != 1 || len(c.keywords) > 0 {
		return playShows(c)
	}
	return c.concat(c.subject())
}

// asGiven keeps a path object one.
func (c call) asGiven() sort {
	if c.self != nil || strings.HasPrefix(c.name, "pathlib.") {
		c.makesPaths = c.makesPaths || c.self == nil
		return isPath
	}
	return isText
}

func (c call) place(dir string) values { return one(c.asGiven(), dir) }

func (e *reader) scriptPath(file string) values {
	if e.File == "" {
		return one(isText, e.Dir)
	}
	return one(isText, file)
}

func playAbsolute(c call) values {
	dirs := c.union(one(isText, c.Dir), c.join(isText, []values{one(isText, c.Dir), c.dirs.values}, true))
	return c.each(c.join(c.asGiven(), append([]values{dirs}, c.operands()...), true), func(v value) values {
		if isKnown(v.text) {
			v.text = path.Clean(v.text)
		}
		return values{v}
	})
}

func playExpands(c call) values {
	return c.combine(c.asGiven(), []values{c.subject()}, func(_, text string) []string { return []string{c.expandHome(text)} })
}

func (e *reader) expandHome(text string) string {
	switch {
	case text == "~" || strings.HasPrefix(text, "~/"):
		return e.Getenv("HOME") + text[1:]
	case strings.HasPrefix(text, "~"):
		return AnyText
	}
	return text
}

func parentOf(file string) string { return file[:max(strings.LastIndexByte(file, '/'), 0)] }

// lastName returns the last component of a path, if it is certain to be one.
func lastName(v value) (string, bool) {
	name := v.text[strings.LastIndexByte(v.text, '/')+1:]
	return name, (v.sort == isText || v.sort == isPath) && name != "" && name != "." && !strings.ContainsAny(name, AnyText+AnyDepth)
}

func (e *reader) parent(v value) values {
	if _, certain := lastName(v); !certain {
		e.show(values{v})
		return data()
	}
	dir := parentOf(v.text)
	if dir == "" && v.text[0] == '/' {
		dir = "/"
	} else if dir == "" && (v.sort == isPath || e.OpenMembers) {
		dir = "."
	}
	return one(v.sort, dir)
}

func (e *reader) baseName(v value) values {
	name, certain := lastName(v)
	if e.show(values{v}); !certain {
		return data()
	}
	return one(isText, name)
}

func (e *reader) stem(v value) values {
	name, certain := lastName(v)
	if !certain {
		return data()
	}
	if i := strings.LastIndexByte(name, '.'); i > 0 && i < len(name)-1 {
		name = name[:i]
	}
	return one(isText, name)
}

func playBasename(c call) values {
	if len(c.args) != 1 {
		return playShows(c)
	}
	return c.each(c.arg(0), c.baseName)
}

func playWithSuffix(c call) values {
	if len(c.args) != 1 {
		return playPure(c)
	}
	return c.join(isPath, []values{c.each(c.self, c.parent), c.concat(c.each(c.self, c.stem), c.arg(0))}, true)
}

func playNewTemp(c call) values {
	if len(c.args) > 0 || c.keywords["dir"] != nil || c.keywords["prefix"] != nil && strings.Contains(strings.Join(c.known(c.keywords["prefix"]), ""), "/") {
		return c.doubt("%s in another directory", c.name)
	}
	return one(isText, "/tmp/tmp"+AnyNumber)
}

var wildcard = lazy.Regexp(`\*+|\?|\[[^/]*\]|\{[^/]*\}`)

// matches returns a list of the paths that match the last part, below the others.
func (c call) matches(parts ...values) values {
	pattern := c.combine(isText, parts[len(parts)-1:], func(_, text string) []string { return []string{withHoles(text)} })
	for i, part := range parts[:len(parts)-1] {
		if i > 0 && len(part) > 0 {
			parts[i] = one(isText, withHoles(part[0].text))
		}
	}
	if len(pattern) == 0 {
		pattern = data()
	}
	s := isText
	if c.self != nil {
		s = isPath
	}
	return c.listOf(c.node, "", c.join(s, append(parts[:len(parts)-1], pattern), true))
}

func withHoles(pattern string) string {
	pattern = wildcard().ReplaceAllStringFunc(pattern, func(w string) string {
		if w == "**" {
			return AnyDepth
		}
		return AnyEntry
	})
	if strings.ContainsAny(pattern, "{[") {
		return AnyText
	}
	return pattern
}

func playGlobs(c call) values {
	if len(c.args) > 1 || c.keywords["root_dir"] != nil {
		return playPure(c)
	}
	pattern := c.arg(0)
	if c.name == ".iterdir" {
		pattern = one(isText, "*")
	}
	if c.self != nil {
		return c.matches(c.self, pattern)
	}
	return c.matches(pattern)
}

// playLists gives the names in a directory.
func playLists(c call) values {
	if len(c.args) > 1 {
		return playCalls(call{reader: c.reader, node: c.node, name: c.name, args: c.args[1:]})
	}
	return c.listOf(c.node, "", one(isText, AnyEntry))
}

func playWalks(c call) values {
	if len(c.args) == 0 {
		return playPure(c)
	}
	c.escape(slices.Concat(c.args[1:]...))
	c.keyed(nil)
	names := func(part string) values { return c.listOf(c.node, part, one(isText, AnyEntry)) }
	dirs := c.join(isText, []values{c.arg(0), one(isText, AnyDepth)}, true)
	return c.listOf(c.node, "", c.tupleOf(c.node, "step", dirs, names("dirs"), names("files")))
}
