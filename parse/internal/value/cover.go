package value

import "strings"

// Cover returns one value that can be anything that one of values can be.
// It keeps the directory that they share, so that the result stays in a zone.
func Cover(source string, values ...Value) Value {
	if len(values) == 0 {
		return Value{}
	}
	first, same := values[0], true
	prefix, _, _ := strings.Cut(first.Text, Mark)
	for _, v := range values {
		first.Taint, first.Many = first.Taint.Union(v.Taint), first.Many || v.Many
		same = same && v.Text == first.Text && v.Known()
		prefix = prefix[:commonLen(prefix, v.Text)]
	}
	if same {
		return first
	}
	prefix = prefix[:strings.LastIndexByte(prefix, '/')+1]
	hole := Hole{Source: source, Inherited: true}
	for _, v := range values {
		rest := v.From(len(prefix))
		hole.Traits |= rest.Traits()
		hole.Inherited = hole.Inherited && rest.Trusted()
	}
	return Value{Text: prefix + Mark, Holes: []Hole{hole}, Taint: first.Taint, Many: first.Many}
}

func commonLen(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// Traits returns those of a hole that could hold the whole value.
func (v Value) Traits() Traits {
	var t Traits
	for _, h := range v.Holes {
		t |= h.Traits &^ (Empty | Dash)
	}
	if v.MayBeEmpty() {
		t |= Empty
	}
	if v.MayBeFlag() {
		t |= Dash
	}
	if strings.HasPrefix(v.Text, "/") || strings.Contains(v.Text, "..") {
		t |= Wild
	}
	for i := range len(v.Text) {
		t |= byteTraits(v.Text[i])
	}
	if t&Wild != 0 {
		return Any
	}
	return t
}

func byteTraits(c byte) Traits {
	switch {
	case c == Mark[0], '0' <= c && c <= '9':
		return Number
	case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', c == '_', c == '-', c == '.':
		return Letters
	case c == '/':
		return Letters | Slash
	case strings.IndexByte(" \t\n*?[", c) >= 0:
		return Wild
	}
	return Letters | Odd
}

// Trusted reports whether the author of the command cannot have put special
// characters in the value: each part is plain or inherited.
func (v Value) Trusted() bool {
	for _, h := range v.Holes {
		if h.Traits&Odd != 0 && !h.Inherited {
			return false
		}
	}
	for i := range len(v.Text) {
		if byteTraits(v.Text[i])&(Odd|Wild) != 0 {
			return false
		}
	}
	return true
}
