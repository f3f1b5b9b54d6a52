package ruleset

import (
	"errors"
	"fmt"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// Finding is one member of a set of findings.
type Finding struct {
	// Set is the name of the set: Deny, Ask, Warn or Unallowed.
	Set string
	// File is the name of the rule's file within its layer.
	File string
	Line int

	Rule, Reason, Hint, Text string
	// Span is the start and end of Text in the request, if the rule gave them.
	Span         *[2]int
	Quorum       int
	Approvers    []string
	Grantable    bool
	NoDelegates  bool
	SelfApproval bool
	Metadata     map[string]any
	// Tools comes from the metadata, as in Rule.
	Tools bool
}

var errNotAnObject = errors.New(`a finding is an object, such as {"rule": "team.name", "reason": "what it does"}`)

func decodeFinding(term *ast.Term) (Finding, error) {
	finding := Finding{Grantable: true}
	object, ok := term.Value.(ast.Object)
	if !ok {
		return finding, errNotAnObject
	}
	if err := object.Iter(finding.set); err != nil {
		return finding, err
	}
	return finding, checkRequired(object)
}

// checkLiteralFinding checks as much of a finding as is written out in the
// head of its rule, so that a mistake shows before the rule first fires.
func checkLiteralFinding(term *ast.Term) error {
	object, ok := term.Value.(ast.Object)
	if !ok {
		if term.IsGround() && ast.IsConstant(term.Value) {
			return errNotAnObject
		}
		return nil
	}
	for _, key := range object.Keys() {
		if !ast.IsConstant(key.Value) {
			return nil
		}
		value := object.Get(key)
		if err := new(Finding).set(key, value); err != nil && (ast.IsConstant(value.Value) || errors.Is(err, errUnknownField)) {
			return err
		}
	}
	return checkRequired(object)
}

func checkRequired(object ast.Object) error {
	for _, key := range []string{"rule", "reason"} {
		value := object.Get(ast.InternedTerm(key))
		if value == nil {
			return fmt.Errorf("the finding has no %q", key)
		}
		if text, ok := value.Value.(ast.String); ok && strings.TrimSpace(string(text)) == "" {
			return fmt.Errorf("the finding's %q is empty", key)
		}
	}
	return nil
}

var errUnknownField = errors.New("a finding has only rule, reason, hint, text, span, quorum, approvers, grantable, noDelegates and selfApproval; " +
	`put fields of your own under "metadata"`)

const maxMetadataBytes = 4096

func (f *Finding) set(key, value *ast.Term) error {
	var ok bool
	want := "a string"
	switch name, _ := key.Value.(ast.String); name {
	case "rule":
		f.Rule, ok = asString(value)
	case "reason":
		f.Reason, ok = asString(value)
	case "hint":
		f.Hint, ok = asString(value)
	case "text":
		f.Text, ok = asString(value)
	case "span":
		f.Span, ok = asSpan(value)
		want = "a span from the input"
	case "quorum":
		f.Quorum, ok = asInt(value)
		ok, want = ok && f.Quorum >= 1, "a whole number from 1 up"
	case "approvers":
		f.Approvers, ok = asStrings(value)
		// An empty list would mean "anyone", the opposite of what it says.
		ok, want = ok && len(f.Approvers) > 0, "a list of one or more names"
	case "grantable":
		f.Grantable, ok = asBool(value)
		want = "true or false"
	case "noDelegates":
		f.NoDelegates, ok = asBool(value)
		want = "true or false"
	case "selfApproval":
		f.SelfApproval, ok = asBool(value)
		want = "true or false"
	case "metadata":
		decoded, _ := ast.JSON(value.Value) // what is not JSON is no object either
		f.Metadata, ok = decoded.(map[string]any)
		ok, want = ok && len(value.String()) <= maxMetadataBytes, fmt.Sprintf("an object of up to %d bytes", maxMetadataBytes)
	default:
		return fmt.Errorf("unknown field %v: %w", key, errUnknownField)
	}
	if !ok {
		return fmt.Errorf("the finding's %v must be %s", key, want)
	}
	return nil
}

func asString(term *ast.Term) (string, bool) {
	text, ok := term.Value.(ast.String)
	return string(text), ok
}

func asBool(term *ast.Term) (value, ok bool) {
	boolean, ok := term.Value.(ast.Boolean)
	return bool(boolean), ok
}

func asInt(term *ast.Term) (int, bool) {
	if term == nil {
		return 0, false
	}
	number, ok := term.Value.(ast.Number)
	if !ok {
		return 0, false
	}
	return number.Int()
}

func asSpan(term *ast.Term) (*[2]int, bool) {
	start, hasStart := asInt(term.Get(ast.InternedTerm("start")))
	end, hasEnd := asInt(term.Get(ast.InternedTerm("end")))
	return &[2]int{start, end}, hasStart && hasEnd && 0 <= start && start <= end
}

// asStrings reads an array or a set of strings.
func asStrings(term *ast.Term) ([]string, bool) {
	collection, ok := term.Value.(interface{ Foreach(func(*ast.Term)) })
	if !ok {
		return nil, false
	}
	var list []string
	collection.Foreach(func(member *ast.Term) {
		text, isString := asString(member)
		list, ok = append(list, text), ok && isString
	})
	return list, ok
}
