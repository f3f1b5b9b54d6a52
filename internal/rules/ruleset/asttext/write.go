// Package asttext stores compiled Rego as text that is quick to read back.
//
// A value is a word that gives its kind, then its parts, with a space between
// words. A string is quoted as in Go, and a list ends with ")". Only what the
// evaluator needs is kept: no comments or imports, and no place finer than a line.
package asttext

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// The words that start a value. A variable is "$NAME", and a number "#DIGITS".
const (
	end, none                   = ")", "-"
	null, yes, no               = "null", "true", "false"
	ref, call                   = "ref(", "call("
	array, set, object          = "array(", "set(", "object("
	arrayFor, setFor, objectFor = "array-for", "set-for", "object-for"
	every, not, apply           = "every", "not", "("
	rule, defaultRule           = "rule", "default"
)

// Writer collects values. The zero value is empty.
type Writer struct {
	text strings.Builder
	err  error
}

// Text returns all that was written, or an error if some of it cannot be stored.
func (w *Writer) Text() (string, error) { return w.text.String() + "\n", w.err }

func (w *Writer) word(word string) { w.text.WriteString(" " + word) }

// Line starts a line with a word, which tells the reader what follows.
func (w *Writer) Line(word string) {
	if w.text.Len() > 0 {
		w.text.WriteString("\n")
	}
	w.text.WriteString(word)
}

// Quoted writes a string.
func (w *Writer) Quoted(text string) { w.word(strconv.Quote(text)) }

// Int writes a whole number.
func (w *Writer) Int(n int) { w.word(strconv.Itoa(n)) }

// Rule writes a rule and its else branches.
func (w *Writer) Rule(r *ast.Rule) {
	switch {
	case r == nil:
		w.word(none)
		return
	case r.Default:
		w.word(defaultRule)
	default:
		w.word(rule)
	}
	w.Int(r.Location.Row)
	w.Quoted(string(r.Head.Name))
	w.terms(r.Head.Reference)
	w.terms(r.Head.Args)
	w.Term(r.Head.Key)
	w.Term(r.Head.Value)
	w.Body(r.Body)
	w.Rule(r.Else)
}

// Body writes a list of expressions.
func (w *Writer) Body(body ast.Body) {
	for _, expr := range body {
		row := 0
		if expr.Location != nil {
			row = expr.Location.Row
		}
		if w.Int(row); expr.Negated {
			w.word(not)
		}
		if len(expr.With) > 0 {
			w.err = fmt.Errorf("cannot store the expression %v", expr)
		}
		switch terms := expr.Terms.(type) {
		case *ast.Term:
			w.Term(terms)
		case []*ast.Term:
			w.word(apply)
			w.terms(terms)
		case *ast.Every:
			w.word(every)
			w.Term(terms.Key)
			w.Term(terms.Value)
			w.Term(terms.Domain)
			w.Body(terms.Body)
		default:
			w.err = fmt.Errorf("cannot store the expression %v", expr)
		}
	}
	w.word(end)
}

func (w *Writer) terms(terms []*ast.Term) {
	for _, term := range terms {
		w.Term(term)
	}
	w.word(end)
}

// Term writes a term, which may be nil.
func (w *Writer) Term(term *ast.Term) {
	if term == nil {
		w.word(none)
		return
	}
	switch value := term.Value.(type) {
	case ast.Null, ast.Boolean:
		w.word(value.String())
	case ast.Number:
		w.word("#" + string(value))
	case ast.String:
		w.Quoted(string(value))
	case ast.Var:
		w.word("$" + string(value))
	case ast.Ref:
		w.word(ref)
		w.terms(value)
	case ast.Call:
		w.word(call)
		w.terms(value)
	case *ast.Array:
		w.word(array)
		value.Foreach(w.Term)
		w.word(end)
	case ast.Set:
		w.word(set)
		w.terms(value.Slice())
	case ast.Object:
		w.word(object)
		value.Foreach(func(key, value *ast.Term) { w.Term(key); w.Term(value) })
		w.word(end)
	case *ast.ArrayComprehension:
		w.word(arrayFor)
		w.Term(value.Term)
		w.Body(value.Body)
	case *ast.SetComprehension:
		w.word(setFor)
		w.Term(value.Term)
		w.Body(value.Body)
	case *ast.ObjectComprehension:
		w.word(objectFor)
		w.Term(value.Key)
		w.Term(value.Value)
		w.Body(value.Body)
	default:
		w.err = fmt.Errorf("cannot store the term %v", term)
	}
}
