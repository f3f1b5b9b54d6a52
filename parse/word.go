package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
	"github.com/guardexec/guardexec/parse/internal/wildcard"
	"mvdan.cc/sh/v3/syntax"
)

// A word is one argument, and the text that it comes from.
type word struct {
	value.Value
	at extent
}

func valuesOf(words []word) []value.Value {
	values := make([]value.Value, len(words))
	for i, w := range words {
		values[i] = w.Value
	}
	return values
}

// words expands as for a command's arguments: braces, tildes, substitutions,
// splitting and wildcards.
func (r *run) words(list []*syntax.Word) []word {
	words := make([]word, 0, len(list))
	for _, w := range list {
		at := r.src.extentOf(w)
		if lit, ok := w.Parts[0].(*syntax.Lit); ok && len(w.Parts) == 1 && !strings.ContainsAny(lit.Value, `\*?[{~`) {
			words = append(words, word{r.src.literal(lit.Value), at})
			continue
		}
		expanded := r.braces(w)
		for _, parts := range expanded {
			b := builder{run: r, splits: true}
			b.addWord(parts, len(expanded) == 1 && !r.inArray && looksAssigned(parts))
			for _, v := range b.finish() {
				if r.spend(1+len(v.Text)/bytesPerUnit) && !r.vanishes(v) {
					words = append(words, word{v, at})
				}
			}
		}
	}
	return words
}

// vanishes picks whether nullglob removes a pattern.
func (r *run) vanishes(v value.Value) bool {
	if r.globbing&nullglob == 0 || !v.Many || !v.IsGlob() {
		return false
	}
	i, _ := r.choose(2)
	return i == 1
}

// text expands a word to one string, without splitting or wildcards.
func (r *run) text(w *syntax.Word) value.Value { return r.flat(w, false).joined() }

// assignedText is text for the value of an assignment.
func (r *run) assignedText(w *syntax.Word) value.Value { return r.flat(w, true).joined() }

// quotedText expands a part that stands in double quotes or a heredoc.
func (r *run) quotedText(part syntax.WordPart) value.Value {
	b := builder{run: r}
	b.addPart(part, true)
	return b.joined()
}

// pattern expands a word to a wildcard pattern, in which what was quoted is escaped.
func (r *run) pattern(w *syntax.Word) value.Value {
	b := r.flat(w, false)
	for i, p := range b.pieces {
		if !p.active {
			b.pieces[i].Text = wildcard.Quote(p.Text)
		}
	}
	return b.joined()
}

func (r *run) flat(w *syntax.Word, assigned bool) *builder {
	b := &builder{run: r}
	if w != nil {
		b.addWord(w.Parts, assigned)
	}
	return b
}

// looksAssigned reports whether a word starts like NAME=, after which bash
// expands tildes even in an argument.
func looksAssigned(parts []syntax.WordPart) bool {
	if len(parts) == 0 {
		return false
	}
	lit, ok := parts[0].(*syntax.Lit)
	if !ok {
		return false
	}
	name, _, found := strings.Cut(lit.Value, "=")
	return found && syntax.ValidName(name)
}

// A builder puts the fields of one word together.
type builder struct {
	*run
	// splits is set where unquoted expansions are split and globbed.
	splits bool
	fields []value.Value
	pieces []piece
	// started is set when the current field exists even if it is empty.
	started bool
}

// A piece is active if its wildcards are live.
type piece struct {
	value.Value
	active bool
	// repeats is set when the rest of the word goes with each of its many values.
	repeats bool
}

func (b *builder) addQuoted(v value.Value) {
	b.add(piece{Value: v}, true)
}

func (b *builder) addActive(v value.Value) {
	b.add(piece{Value: v, active: true}, v.Text != "")
}

func (b *builder) add(p piece, starts bool) {
	// Short words cost nothing; long ones must not take memory without bound.
	const free, costOfMore = 1024, 4
	b.started = b.started || starts
	if (p.Text != "" || len(p.Taint) > 0 || !p.active && len(b.pieces) < free) && (len(b.pieces) < free || b.spend(costOfMore)) {
		b.pieces = append(b.pieces, p)
	}
}

// addExpansion adds the result of a substitution.
func (b *builder) addExpansion(v value.Value, quoted bool) {
	switch {
	case quoted:
		v.Many = v.Many && !b.splits
		b.addQuoted(v)
	case b.splits:
		b.split(v)
	default:
		b.addActive(v)
	}
}

// split adds an unquoted expansion, which IFS cuts into fields.
func (b *builder) split(v value.Value) {
	if v.Text == "" {
		return
	}
	ifs, _, set := b.setting("IFS")
	if !set {
		ifs = value.Of(defaultIFS)
	}
	custom := strings.Trim(ifs.Text, defaultIFS) != ""
	if !ifs.Known() || custom && !v.Known() || strings.ContainsFunc(ifs.Text, func(r rune) bool { return r > '~' }) {
		v = v.Blur(v.String())
	}
	v.Many = v.Many || v.Has(value.Wild)
	separators := strings.ReplaceAll(ifs.Text, value.Mark, "")
	for afterBlank := false; b.spend(1); {
		i := strings.IndexAny(v.Text, separators)
		if i < 0 {
			b.addActive(v)
			return
		}
		field, rest, _ := v.Cut(v.Text[i : i+1])
		b.addActive(field)
		blank := strings.IndexByte(defaultIFS, v.Text[i]) >= 0
		// A separator that is not white space ends a field even if it is empty,
		// unless white space has just done so.
		b.started = b.started || !blank && !afterBlank
		afterBlank = blank && (afterBlank || b.started)
		b.endField()
		v = rest
	}
}

func (b *builder) endField() {
	if b.started {
		v := b.joined()
		if slices.ContainsFunc(b.pieces, func(p piece) bool { return p.active && strings.ContainsAny(p.Text, "*?[") }) {
			v = b.globbed(v)
		}
		// An unquoted value that may be empty may leave no word at all.
		v.Many = v.Many || v.MayBeEmpty() && !v.Known() && !slices.ContainsFunc(b.pieces, func(p piece) bool { return !p.active })
		b.fields = append(b.fields, v)
		// Text next to a list of words sticks only to the first or the last.
		for _, p := range b.pieces {
			if p.Many && !p.repeats && !p.Known() && !p.Has(value.Wild) && len(p.Text) < len(v.Text) && b.spend(1) {
				b.fields = append(b.fields, p.Value)
			}
		}
	}
	b.pieces, b.started = b.pieces[:0], false
}

func (b *builder) globbed(v value.Value) value.Value {
	active := make([]bool, 0, len(v.Text))
	for _, p := range b.pieces {
		active = append(active, slices.Repeat([]bool{p.active}, len(p.Text))...)
	}
	if len(active) != len(v.Text) {
		return v
	}
	return withWildcards(v, active)
}

func (b *builder) joined() value.Value {
	if len(b.pieces) == 1 {
		return b.pieces[0].Value
	}
	values := make([]value.Value, len(b.pieces))
	for i, p := range b.pieces {
		values[i] = p.Value
	}
	joined := value.Concat(values...)
	if joined.Many && !b.splits && slices.ContainsFunc(values, func(v value.Value) bool { return v.Many && len(v.Text) < len(joined.Text) }) {
		return joined.Blur(joined.String())
	}
	return joined
}

func (b *builder) finish() []value.Value {
	b.endField()
	return b.fields
}

func (b *builder) addWord(parts []syntax.WordPart, assigned bool) {
	for i, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok && strings.Contains(lit.Value, "~") {
			b.addWithTildes(lit.Value, i == 0, i == len(parts)-1, assigned)
		} else {
			b.addPart(part, false)
		}
	}
}

func (b *builder) addPart(part syntax.WordPart, quoted bool) {
	if b.err != nil {
		return
	}
	switch part := part.(type) {
	case *syntax.Lit:
		if quoted {
			b.addQuoted(b.src.literal(unescape(part.Value, "$`\"\\")))
		} else {
			b.addLiteral(part.Value)
		}
	case *syntax.SglQuoted:
		b.addQuoted(b.singleQuoted(part))
	case *syntax.DblQuoted:
		if len(part.Parts) == 0 {
			b.addQuoted(value.Value{})
		}
		for _, inner := range part.Parts {
			b.addPart(inner, true)
		}
	case *syntax.ParamExp:
		b.addParameter(part, quoted)
	case *syntax.CmdSubst:
		b.addExpansion(b.substitute(part), quoted)
	case *syntax.ArithmExp:
		result := b.arithmetic(part.X)
		if !result.Known() {
			result = value.Unknown(b.src.textOf(part), value.Number).With(result.Taint)
		}
		b.addExpansion(result, quoted)
	case *syntax.ProcSubst:
		b.addQuoted(b.substituteProcess(part))
	case *syntax.ExtGlob:
		// Any name is the nearest plain pattern, and some extended ones match dot files.
		b.globbing |= dotglob
		if b.splits {
			b.addActive(value.Of("*"))
		} else {
			b.addActive(value.Unknown(b.src.textOf(part), value.Any))
		}
	case vaguePart:
		b.add(piece{Value: part.Value, repeats: true}, true)
	default:
		b.notFollowed(b.src.extentOf(part), "this kind of expansion is not followed; write it more plainly")
		b.addActive(value.Unknown(b.src.textOf(part), value.Any))
	}
}

func (b *builder) singleQuoted(part *syntax.SglQuoted) value.Value {
	if !part.Dollar {
		return b.src.literal(part.Value)
	}
	text := decodeEscapes(part.Value, ansiC)
	text, _, _ = strings.Cut(text, value.Mark)
	return b.src.literal(text)
}

// addLiteral adds unquoted text, in which a backslash quotes the next byte.
func (b *builder) addLiteral(text string) {
	for {
		before, after, found := strings.Cut(text, `\`)
		if !found || after == "" {
			b.addActive(b.src.literal(text))
			return
		}
		b.addActive(b.src.literal(before))
		if text = after; after[0] < 0x80 {
			b.addQuoted(value.Of(after[:1]))
			text = after[1:]
		}
	}
}

// addWithTildes adds unquoted text, expanding a tilde at the start of the word
// and, in an assignment, after the equals sign and each colon.
func (b *builder) addWithTildes(text string, first, last, assigned bool) {
	ends := "/:"
	for mayStart, sawEquals := first, !b.splits || !first; text != "" && b.err == nil; mayStart = true {
		if end := strings.IndexAny(text, ends); mayStart && text[0] == '~' && (end >= 0 || last) {
			if end < 0 {
				end = len(text)
			}
			if dir, ok := b.tilde(text[1:end]); ok {
				b.addQuoted(dir)
				text = text[end:]
			}
		}
		next := strings.IndexByte(text, ':')
		if !sawEquals {
			next, sawEquals = strings.IndexByte(text, '='), true
		}
		if !assigned || next < 0 || next > 0 && text[next-1] == '\\' {
			break
		}
		b.addLiteral(text[:next+1])
		text = text[next+1:]
	}
	b.addLiteral(text)
}

func (r *run) tilde(user string) (value.Value, bool) {
	switch {
	case user == "":
		if home, _, set := r.setting("HOME"); set {
			home.Taint = r.provenance.withoutVariables(home.Taint)
			return home, true
		}
		if r.opts.Home != "" {
			return value.Of(r.opts.Home), true
		}
	case user == "+":
		return r.get("PWD"), true
	case user == "-":
		return r.get("OLDPWD"), true
	case strings.ContainsAny(user, `\*?[`):
		return value.Value{}, false
	case strings.Trim(user, "+-0123456789") != "":
		home, exists := r.homeOf(user)
		if !exists {
			// Bash leaves the word alone, unless a directory service knows the account.
			i, _ := r.choose(2)
			exists = i == 0
		}
		return value.Of(home), exists
	}
	return value.Unknown("~"+user, value.Any), true
}

// homeOf returns an account's home, or a guess and false.
func (r *run) homeOf(user string) (string, bool) {
	if r.remote == "" {
		for line := range strings.Lines(r.disk.Read("/etc/passwd").Text) {
			if fields := strings.Split(line, ":"); len(fields) > 5 && fields[0] == user {
				return fields[5], true
			}
		}
	}
	if current, _ := r.getenv("USER"); current == user && r.opts.Home != "" {
		return r.opts.Home, true
	}
	if user == "root" {
		return "/root", true
	}
	return "/home/" + user, false
}

// unescape removes each backslash that stands before one of special.
func unescape(text, special string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte(special, text[i+1]) >= 0 {
			i++
		}
		b.WriteByte(text[i])
	}
	return b.String()
}
