package parse

import (
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
)

// A modifier is one step such as :h or :gs/a/b/.
type modifier struct {
	letter byte
	count  int
	global bool
	// vague is set when the result cannot be told.
	vague    bool
	old, new string
}

// readModifiers reads the modifiers that text starts with, and returns the rest.
func readModifiers(text string, braced bool) (list []modifier, rest string) {
	for strings.HasPrefix(text, ":") {
		after := strings.TrimLeft(text[1:], "gfw")
		prefixes := text[1 : len(text)-len(after)]
		if len(after) > 2 && (after[0] == 'F' || after[0] == 'W') && strings.Count(after, after[1:2]) > 1 {
			return append(list, modifier{vague: true}), ""
		}
		if after == "" || strings.IndexByte("aAcehlPqQrstu&", after[0]) < 0 {
			break
		}
		m := modifier{letter: after[0], global: strings.Contains(prefixes, "g"), vague: strings.ContainsAny(prefixes, "fw")}
		after = after[1:]
		if n := len(after) - len(strings.TrimLeft(after, "0123456789")); braced && n > 0 {
			m.count, _ = strconv.Atoi(after[:n])
			after = after[n:]
		}
		if m.letter == 's' {
			// Without a second delimiter zsh stops, unless the rest of the word has one.
			if after == "" || !strings.Contains(after[1:], after[:1]) {
				break
			}
			delimiter := after[:1]
			m.old, after, _ = strings.Cut(after[1:], delimiter)
			m.new, after, _ = strings.Cut(after, delimiter)
			m.vague = m.vague || m.old == "" || strings.ContainsAny(m.old+m.new, `\&~`)
		}
		list, text = append(list, m), after
	}
	return list, text
}

func (r *run) modify(v value.Value, m modifier, text string) value.Value {
	dot := strings.LastIndexAny(v.Text, "./")
	hasExtension := dot >= 0 && v.Text[dot] == '.'
	switch {
	case m.vague || m.count > 0:
	case m.letter == 'h':
		return dirnameOf(v, text).With(v.Taint)
	case m.letter == 't':
		return baseName(v.TrimRight("/"), text)
	case m.letter == 'a' && v.Text != "":
		return logical(r.absolute(v)).With(v.Taint)
	case strings.IndexByte("erlu", m.letter) >= 0 && !v.Known():
		return likeIt(v, value.Empty, text)
	case !v.Known():
	case m.letter == 'r' && hasExtension:
		return v.Slice(0, dot)
	case m.letter == 'e' && hasExtension:
		return v.From(dot + 1)
	case m.letter == 'e':
		return v.Slice(0, 0)
	case m.letter == 'r', v.Text == "", (m.letter == 'q' || m.letter == 'Q') && !v.Has(value.Odd) && v.Trusted():
		return v
	case m.letter == 'l':
		return value.Of(strings.ToLower(v.Text)).With(v.Taint)
	case m.letter == 'u':
		return value.Of(strings.ToUpper(v.Text)).With(v.Taint)
	case m.letter == 's' && m.global && r.spend(len(v.Text)*len(m.new)/bytesPerUnit):
		return value.Of(strings.ReplaceAll(v.Text, m.old, m.new)).With(v.Taint)
	case m.letter == 's':
		return value.Of(strings.Replace(v.Text, m.old, m.new, 1)).With(v.Taint)
	case m.letter == 'c' && r.location(v) != "":
		return value.Of(r.location(v)).With(v.Taint)
	case m.letter == 'c':
		return v
	case m.letter == 'A' || m.letter == 'P':
		file := r.absolute(v)
		if m.letter == 'A' {
			file = logical(file)
		}
		if p := r.locate(file, true); p.Known && !p.Glob && !r.isRemote() {
			return value.Of(p.Path).With(v.Taint)
		}
	}
	return v.Blur(text)
}
