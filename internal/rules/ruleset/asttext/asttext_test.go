package asttext

import (
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"
)

func TestRulesComeBackAsTheyWere(t *testing.T) {
	module := ast.MustParseModule(`package p
		default a = null
		a = {"x y\n\"\\": [1.5, -2, true, false, set()], ")": {"é", "-"}} if { not input.b[_]; input.c }
		else = [x | x = input[x]] if count(input) > 1
		f(x, "not") = {k: v | v = x[k]} if every k, v in x { {y | y = v[_]} != k }
		s contains "" if true`)
	var w Writer
	for _, rule := range module.Rules {
		w.Line("+")
		w.Rule(rule)
	}
	text, err := w.Text()
	if err != nil {
		t.Fatal(err)
	}
	r := NewReader(text)
	for _, want := range module.Rules {
		r.Word()
		if got := r.Rule(module); !got.Equal(want) || got.Location.Row != want.Location.Row {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	}
	if r.More() {
		t.Error("text is left over")
	}
}

func TestWhatCannotBeStoredIsAnError(t *testing.T) {
	for _, text := range []string{`input.a with input as 1`, `some x`, `$"{input.a}"`} {
		var w Writer
		w.Body(ast.MustParseBody(text))
		if _, err := w.Text(); err == nil {
			t.Errorf("%s was stored", text)
		}
	}
}
