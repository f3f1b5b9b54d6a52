package parse

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/lazy"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// expandStart carries out the ~ or = that a word starts with. Unlike bash, zsh
// looks for it last, so quotes and variables do not hide it.
func (b *builder) expandStart() {
	i := slices.IndexFunc(b.pieces, func(p piece) bool { return p.Text != "" })
	if i < 0 || !b.pieces[i].written || strings.IndexByte("~=", b.pieces[i].Text[0]) < 0 {
		return
	}
	all := b.joined()
	end := len(all.Text)
	if slash := strings.IndexByte(all.Text, '/'); slash >= 0 && all.Text[0] == '~' {
		end = slash
	}
	name := all.Slice(1, end)
	start, expands := all.Blur(all.Slice(0, end).String()), true
	switch {
	case !name.Known():
	case all.Text[0] == '~':
		start, expands = b.tilde(name.Text)
	default:
		start, expands = b.commandPath(name.Text)
	}
	if !expands {
		return
	}
	pieces := []piece{{Value: start.With(name.Taint)}}
	for _, p := range b.pieces {
		if used := min(end, len(p.Text)); used < len(p.Text) {
			p.Value = p.From(used)
			pieces = append(pieces, p)
			end = 0
		} else {
			end -= used
		}
	}
	b.pieces = pieces
}

// commandPath returns the file that =name stands for. If there is none, zsh stops.
func (r *run) commandPath(name string) (value.Value, bool) {
	if found := r.location(value.Of(name)); found != "" {
		return value.Of(found), true
	}
	if strings.Contains(name, "/") {
		return value.Of(name), true
	}
	// The shell's own PATH may have a program that this one lacks.
	return value.Of("/usr/bin/" + name), programName().MatchString(name)
}

var programName = lazy.Regexp(`^[A-Za-z_][\w.+-]*$`)

// namedDirectory returns the variable that ~name stands for in zsh.
func (r *run) namedDirectory(name string) (value.Value, bool) {
	if !syntax.ValidName(name) {
		return value.Value{}, false
	}
	dir, _, set := r.setting(name)
	return dir, set && (strings.HasPrefix(dir.Text, "/") || startsWild(dir))
}

var (
	// numberRange is a wildcard such as <1-20>.
	numberRange = lazy.Regexp(`<[0-9]*-[0-9]*>`)
	// lateRange is a sequence that only zsh expands: its ends are any two
	// characters, or numbers that variables gave.
	lateRange = lazy.Regexp(`(?s)\{(?:([-0-9\x00]+)\.\.([-0-9\x00]+)(?:\.\.[-0-9\x00]+)?|[^{]\.\.[^}])\}`)
)

// expandRanges makes the sequences in a field unknown.
func (b *builder) expandRanges(v value.Value) value.Value {
	if !slices.ContainsFunc(b.pieces, func(p piece) bool { return p.written && strings.Contains(p.Text, "{") }) {
		return v
	}
	for at := lateRange().FindStringSubmatchIndex(v.Text); at != nil && b.spendOn(v.Text); at = lateRange().FindStringSubmatchIndex(v.Text) {
		sequence := v.Slice(at[0], at[1])
		each := sequence.Blur(sequence.String())
		if at[2] >= 0 && !sequence.Has(value.Any&^value.Empty) {
			each = value.Unknown(sequence.String(), value.Number)
		}
		v = value.Concat(v.Slice(0, at[0]), each, v.From(at[1]))
		v.Many = true
	}
	return v
}

// addPatternInZsh adds a part that the parser takes for text and zsh for a
// pattern, and reports whether lit is one.
func (b *builder) addPatternInZsh(lit *syntax.Lit, last bool) bool {
	text := lit.Value
	switch {
	case !strings.HasPrefix(text, "("):
		if !numberRange().MatchString(text) {
			return false
		}
		b.addLiteral(numberRange().ReplaceAllString(text, "*"))
		return true
	case !b.splits:
		b.addActive(value.Unknown(text, value.Any))
	case !last || strings.Contains(text, "|"):
		b.addActive(value.Of("*"))
	case strings.ContainsAny(text, "e+:P"):
		b.notFollowed(b.src.extentOf(lit), "to zsh this is a glob qualifier, which can run commands or change the word; use a plain pattern")
	}
	// The other qualifiers only choose among the matches, or add hidden files.
	b.globbing |= dotglob
	return true
}

// stopIfUnmatched notes that zsh may end at a pattern without a match, which
// leaves a substitution's output short.
func (r *run) stopIfUnmatched(v value.Value) {
	if !r.inZsh() || !v.Many || !v.IsGlob() || r.shell == nil || r.pipes == 0 && len(r.traps) == 0 {
		return
	}
	if v.OnlyGlob() && !r.isRemote() {
		if matches, _ := r.matches(v); len(matches) > 0 {
			return
		}
	}
	r.shell.exit(r.frame, r.state)
}

// zshQuoted returns the value of $'...', in which zsh keeps a NUL: it ends a
// program's argument, but not a built-in's.
func (b *builder) zshQuoted(part *syntax.SglQuoted) value.Value {
	text := decodeEscapes(part.Value, zshQuote)
	if strings.Contains(text, value.Mark) {
		return value.Unknown(b.src.textOf(part), value.Any)
	}
	return b.src.literal(text)
}

// isNUL reports whether a word is $'\0' alone, which both shells pass as an empty argument.
func isNUL(parts []syntax.WordPart) bool {
	if len(parts) != 1 {
		return false
	}
	quoted, ok := parts[0].(*syntax.SglQuoted)
	return ok && quoted.Dollar && decodeEscapes(quoted.Value, zshQuote) == value.Mark
}
