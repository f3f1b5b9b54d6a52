package parse

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// Past these bounds a sequence becomes unknown numbers, and a word unknown.
const (
	maxSequence   = 64
	maxBraceWords = 1024
)

// maxExpansion is where bash, which holds every word at once, needs gigabytes.
const maxExpansion = 10_000_000

// A vaguePart stands in a word for the many results of a brace expansion.
type vaguePart struct {
	syntax.WordPart
	value.Value
}

// braces returns the parts of each word that brace expansion makes of w.
func (r *run) braces(w *syntax.Word) [][]syntax.WordPart {
	split := syntax.Word{Parts: w.Parts}
	if !syntax.SplitBraces(&split) {
		return [][]syntax.WordPart{w.Parts}
	}
	if r.braceWords += countWords(split.Parts); r.braceWords > maxExpansion {
		r.exceed("the number of words in a command's brace expansions", maxExpansion)
	}
	words, ok := r.expandBraces(split.Parts)
	if !ok {
		all := r.text(w).Blur(r.src.textOf(w))
		all.Many = true
		return [][]syntax.WordPart{{vaguePart{w.Parts[0], all}}}
	}
	for i, parts := range words {
		if words[i], ok = joinLiterals(parts); !ok {
			r.notFollowed(r.src.extentOf(w), "brace expansion builds another expansion here; write each word out")
		}
	}
	return words
}

// countWords returns how many words bash would make, as a float that cannot overflow.
func countWords(parts []syntax.WordPart) float64 {
	product := 1.0
	for _, part := range parts {
		brace, ok := part.(*syntax.BraceExp)
		if !ok {
			continue
		}
		sum := 0.0
		if brace.Sequence {
			from, to, step, _ := sequenceBounds(brace)
			sum = math.Floor(math.Abs(float64(to)-float64(from))/float64(step)) + 1
		} else {
			for _, elem := range brace.Elems {
				sum += countWords(elem.Parts)
			}
		}
		product *= sum
	}
	return product
}

func (r *run) expandBraces(parts []syntax.WordPart) ([][]syntax.WordPart, bool) {
	words := [][]syntax.WordPart{nil}
	for _, part := range parts {
		endings := [][]syntax.WordPart{{part}}
		if brace, ok := part.(*syntax.BraceExp); ok {
			if endings, ok = r.alternatives(brace); !ok {
				return nil, false
			}
		}
		if len(words)*len(endings) > maxBraceWords || !r.spend(len(words)*len(endings)*(1+len(words[0])/8)) {
			return nil, false
		}
		var longer [][]syntax.WordPart
		for _, start := range words {
			for _, ending := range endings {
				longer = append(longer, slices.Concat(start, ending))
			}
		}
		words = longer
	}
	return words, true
}

func (r *run) alternatives(brace *syntax.BraceExp) ([][]syntax.WordPart, bool) {
	if brace.Sequence {
		return r.sequence(brace)
	}
	var all [][]syntax.WordPart
	for _, elem := range brace.Elems {
		words, ok := r.expandBraces(elem.Parts)
		if all = append(all, words...); !ok || len(all) > maxBraceWords {
			return nil, false
		}
	}
	return all, true
}

func sequenceBounds(brace *syntax.BraceExp) (from, to, step int, letters bool) {
	first, last := brace.Elems[0].Lit(), brace.Elems[1].Lit()
	from, err := strconv.Atoi(first)
	to, _ = strconv.Atoi(last)
	if letters = err != nil; letters {
		from, to = int(first[0]), int(last[0])
	}
	if len(brace.Elems) > 2 {
		step, _ = strconv.Atoi(brace.Elems[2].Lit())
	}
	return from, to, max(step, -step, 1), letters
}

func (r *run) sequence(brace *syntax.BraceExp) ([][]syntax.WordPart, bool) {
	first, last := brace.Elems[0].Lit(), brace.Elems[1].Lit()
	from, to, step, letters := sequenceBounds(brace)
	if letters && (from < 'a') != (to < 'a') {
		r.notFollowed(r.src.extentOf(brace), "this range holds a backquote and a backslash; keep to one case")
		return nil, false
	}
	distance := max(from, to) - min(from, to)
	if distance < 0 || distance/step >= maxSequence {
		numbers := value.Unknown(r.src.textOf(brace), value.Number)
		numbers.Many = true
		return [][]syntax.WordPart{{vaguePart{brace, numbers}}}, true
	}
	width := 0
	if padded(first) || padded(last) {
		width = max(len(first), len(last))
	}
	words := make([][]syntax.WordPart, distance/step+1)
	if from > to {
		step = -step
	}
	for i := range words {
		text := fmt.Sprintf("%0*d", width, from+i*step)
		if letters {
			text = fmt.Sprintf("%c", from+i*step)
		}
		words[i] = []syntax.WordPart{&syntax.Lit{Value: text}}
	}
	return words, true
}

func padded(n string) bool {
	n = strings.TrimPrefix(n, "-")
	return len(n) > 1 && n[0] == '0'
}

// joinLiterals merges neighbouring text. Bash expands braces before it looks
// for variables, so it reports false if the text would extend or start one.
func joinLiterals(parts []syntax.WordPart) (joined []syntax.WordPart, plain bool) {
	plain = true
	for _, part := range parts {
		lit, isText := part.(*syntax.Lit)
		if len(joined) > 0 {
			switch before := joined[len(joined)-1].(type) {
			case *syntax.Lit:
				plain = plain && !strings.HasSuffix(before.Value, "$")
				if isText {
					joined[len(joined)-1] = &syntax.Lit{Value: before.Value + lit.Value}
					continue
				}
			case *syntax.ParamExp:
				extendsName := before.Short && isText && lit.Value != "" && syntax.ValidName(before.Param.Value+lit.Value[:1])
				plain = plain && !extendsName
			}
		}
		joined = append(joined, part)
	}
	return joined, plain
}
