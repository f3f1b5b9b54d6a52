package asttext

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Reader reads values in the order in which a Writer wrote them. It is for text
// that is built into the program, and panics on any other.
type Reader struct {
	// File is the name that locations get.
	File string
	rest string
	// last is shared by the expressions of one line, and atoms by all that hold the same word.
	last  *ast.Location
	atoms map[string]*ast.Term
	// stack holds the lists that are being read.
	stack []*ast.Term
}

// NewReader starts at the beginning of text.
func NewReader(text string) *Reader {
	return &Reader{rest: text, atoms: map[string]*ast.Term{"$input": ast.InputRootDocument, "$data": ast.DefaultRootDocument}}
}

// More reports whether any text is left.
func (r *Reader) More() bool { return r.rest != "" }

// Word returns the next word as it is written.
func (r *Reader) Word() string {
	length := 0
	if r.rest[0] == '"' {
		for length++; r.rest[length] != '"'; length++ {
			if r.rest[length] == '\\' {
				length++
			}
		}
	}
	for r.rest[length] > ' ' {
		length++
	}
	word := r.rest[:length]
	r.rest = r.rest[length+1:]
	return word
}

// skip passes over the next word if it is this one.
func (r *Reader) skip(word string) bool {
	found := strings.HasPrefix(r.rest, word) && r.rest[len(word)] <= ' '
	if found {
		r.rest = r.rest[len(word)+1:]
	}
	return found
}

// Quoted reads a string.
func (r *Reader) Quoted() string { return must(strconv.Unquote(r.Word())) }

// Int reads a whole number.
func (r *Reader) Int() int { return must(strconv.Atoi(r.Word())) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("the precompiled rules are damaged: %w", err))
	}
	return value
}

func (r *Reader) location() *ast.Location {
	if row := r.Int(); r.last == nil || r.last.Row != row || r.last.File != r.File {
		r.last = &ast.Location{File: r.File, Row: row, Col: 1}
	}
	return r.last
}

// Rule reads a rule of a module.
func (r *Reader) Rule(module *ast.Module) *ast.Rule {
	kind := r.Word()
	if kind == none {
		return nil
	}
	at := r.location()
	head := &ast.Head{Name: ast.Var(r.Quoted()), Reference: r.terms(), Args: r.terms(), Key: r.Term(), Value: r.Term(), Location: at}
	return &ast.Rule{Default: kind == defaultRule, Head: head, Body: r.Body(), Else: r.Rule(module), Location: at, Module: module}
}

// Body reads a list of expressions.
func (r *Reader) Body() (body ast.Body) {
	for !r.skip(end) {
		expr := &ast.Expr{Index: len(body), Location: r.location(), Negated: r.skip(not)}
		switch {
		case r.skip(apply):
			expr.Terms = r.terms()
		case r.skip(every):
			expr.Terms = &ast.Every{Key: r.Term(), Value: r.Term(), Domain: r.Term(), Body: r.Body(), Location: expr.Location}
		default:
			expr.Terms = r.Term()
		}
		body = append(body, expr)
	}
	return body
}

func (r *Reader) terms() []*ast.Term {
	start := len(r.stack)
	for !r.skip(end) {
		term := r.Term()
		r.stack = append(r.stack, term)
	}
	if len(r.stack) == start {
		return nil
	}
	terms := slices.Clip(slices.Clone(r.stack[start:]))
	r.stack = r.stack[:start]
	return terms
}

// Term reads a term, which may be nil.
func (r *Reader) Term() *ast.Term {
	switch word := r.Word(); word {
	case none:
		return nil
	case null:
		return ast.NullTerm()
	case yes, no:
		return ast.InternedTerm(word == yes)
	case ref:
		return ast.RefTerm(r.terms()...)
	case call:
		return ast.CallTerm(r.terms()...)
	case array:
		return ast.ArrayTerm(r.terms()...)
	case set:
		return ast.SetTerm(r.terms()...)
	case object:
		var items [][2]*ast.Term
		for pair := range slices.Chunk(r.terms(), 2) {
			items = append(items, ast.Item(pair[0], pair[1]))
		}
		return ast.ObjectTerm(items...)
	case arrayFor:
		return ast.ArrayComprehensionTerm(r.Term(), r.Body())
	case setFor:
		return ast.SetComprehensionTerm(r.Term(), r.Body())
	case objectFor:
		return ast.ObjectComprehensionTerm(r.Term(), r.Term(), r.Body())
	default:
		return r.atom(word)
	}
}

func (r *Reader) atom(word string) *ast.Term {
	term := r.atoms[word]
	if term != nil {
		return term
	}
	switch word[0] {
	case '$':
		term = ast.NewTerm(ast.Var(word[1:]))
	case '#':
		term = ast.NewTerm(ast.Number(word[1:]))
	default:
		term = ast.StringTerm(must(strconv.Unquote(word)))
	}
	r.atoms[word] = term
	return term
}
