package parse

import (
	"strings"

	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// maxMatched is the longest value that patterns are tried on at every offset.
const maxMatched = 512

// transform applies the operators that trim a value or change its case or quoting.
func (r *run) transform(v value.Value, exp *syntax.ParamExp, operand value.Value, source string) value.Value {
	switch op := exp.Exp.Op; op {
	case syntax.RemSmallPrefix, syntax.RemLargePrefix:
		return r.trimPrefix(v, operand, op == syntax.RemLargePrefix, source)
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		return r.trimSuffix(v, operand, op == syntax.RemLargeSuffix, source)
	case syntax.UpperFirst, syntax.UpperAll, syntax.LowerFirst, syntax.LowerAll:
		if !operand.Is("") || !v.Known() {
			return likeIt(v, 0, source)
		}
		convert, n := strings.ToLower, len(v.Text)
		if op == syntax.UpperFirst || op == syntax.UpperAll {
			convert = strings.ToUpper
		}
		if op == syntax.UpperFirst || op == syntax.LowerFirst {
			n = min(n, 1)
		}
		v.Text = convert(v.Text[:n]) + v.Text[n:]
		return v
	}
	if operand.Is("P") || !operand.Known() {
		r.notFollowed(r.src.extentOf(exp), "bash expands the value as a prompt, which can run commands; drop the @P")
	}
	return v.Blur(source)
}

// likeIt returns an unknown value with the traits of v, and more.
func likeIt(v value.Value, more value.Traits, source string) value.Value {
	traits := v.Traits() | more
	if traits&value.Wild != 0 {
		traits = value.Any
	}
	hole := value.Hole{Source: source, Traits: traits, Inherited: v.Trusted()}
	return value.Value{Text: value.Mark, Holes: []value.Hole{hole}, Taint: v.Taint}
}

// partOf returns an unknown stretch of v, which may start at a slash.
func partOf(v value.Value, source string) value.Value {
	if v.Traits()&value.Slash != 0 {
		return likeIt(v, value.Any, source)
	}
	return likeIt(v, value.Empty, source)
}

func (r *run) canMatch(v, pattern value.Value) bool {
	return pattern.Known() && len(v.Text) <= maxMatched && len(pattern.Text) <= maxMatched &&
		r.spend(len(v.Text)*len(v.Text)*len(pattern.Text)/4096)
}

func (r *run) trimPrefix(v, pattern value.Value, longest bool, source string) value.Value {
	if r.canMatch(v, pattern) && (v.Known() || !longest) {
		known, _, _ := strings.Cut(v.Text, value.Mark)
		for i := range len(known) + 1 {
			if longest {
				i = len(known) - i
			}
			if glob.Match(pattern.Text, known[:i]) {
				return v.From(i)
			}
		}
		if v.Known() {
			return v
		}
	}
	switch {
	case pattern.Is("*/") && longest:
		return baseName(v, source)
	case strings.HasSuffix(pattern.Text, "/") && v.Traits()&value.Wild == 0:
		return likeIt(v, 0, source)
	case pattern.Is("*.") && longest && !v.Has(value.Wild):
		return value.Unknown(source, value.Name|value.Empty).With(v.Taint)
	}
	return partOf(v, source)
}

func (r *run) trimSuffix(v, pattern value.Value, longest bool, source string) value.Value {
	if r.canMatch(v, pattern) && (v.Known() || !longest) {
		start := strings.LastIndex(v.Text, value.Mark) + 1
		for n := range len(v.Text) - start + 1 {
			i := len(v.Text) - n
			if longest {
				i = start + n
			}
			if glob.Match(pattern.Text, v.Text[i:]) {
				return unmatched(v.Slice(0, i), i < len(v.Text))
			}
		}
		if v.Known() {
			return v
		}
	}
	// The shortest extension lies in the last component, if that has one.
	if dir := strings.LastIndexByte(v.Text, '/') + 1; !longest && strings.HasPrefix(pattern.Text, ".") &&
		!strings.Contains(pattern.Text, "/") && !strings.Contains(strings.TrimPrefix(v.Text[:dir], "./"), ".") {
		return value.Concat(v.Slice(0, dir), likeIt(v.From(dir), 0, source))
	}
	return likeIt(v, value.Empty, source)
}

// unmatched turns wildcards into plain holes once their pattern is cut, since
// the value then no longer names an existing file.
func unmatched(v value.Value, cut bool) value.Value {
	if !cut || !v.IsGlob() {
		return v
	}
	holes := make([]value.Hole, len(v.Holes))
	for i, h := range v.Holes {
		h.Glob = false
		holes[i] = h
	}
	v.Holes = holes
	return v
}

// baseName returns the last component of a path.
func baseName(v value.Value, source string) value.Value {
	start := strings.LastIndexByte(v.Text, '/') + 1
	last := v.From(start)
	if last.Has(value.Slash) {
		return value.Unknown(source, last.Traits()&^(value.Slash|value.Wild)).With(v.Taint)
	}
	return unmatched(last, start > 0)
}

// replace carries out ${name/pattern/with}.
func (r *run) replace(v, pattern, with value.Value, all bool, source string) value.Value {
	v = v.With(with.Taint)
	if !v.Known() || !with.Known() || strings.Contains(with.Text, "&") || !r.canMatch(v, pattern) ||
		!r.spend(len(v.Text)*len(v.Text)*len(v.Text)/4096) {
		if with.Text == "" || with.Traits()&value.Slash != 0 || strings.Contains(with.Text, ".") && !syntax.ValidName(strings.TrimPrefix(with.Text, ".")) {
			return likeIt(value.Concat(partOf(v, source), with), value.Empty, source)
		}
		return likeIt(v, with.Traits(), source)
	}
	text, glob := v.Text, pattern.Text
	atStart, atEnd := !all && strings.HasPrefix(glob, "#"), !all && strings.HasPrefix(glob, "%")
	if atStart || atEnd {
		glob = glob[1:]
	}
	var result strings.Builder
	for i := 0; i <= len(text) && (i == 0 || !atStart); i++ {
		end := longestMatch(glob, text, i, atEnd)
		if end < 0 || end == i && !atStart && !atEnd {
			continue
		}
		result.WriteString(text[:i] + with.Text)
		if text, i = text[end:], -1; !all {
			break
		}
	}
	v.Text = result.String() + text
	return v
}

// longestMatch returns where the longest match that starts at start ends, or -1.
func longestMatch(pattern, text string, start int, atEnd bool) int {
	for end := len(text); end >= start && (end == len(text) || !atEnd); end-- {
		if glob.Match(pattern, text[start:end]) {
			return end
		}
	}
	return -1
}
