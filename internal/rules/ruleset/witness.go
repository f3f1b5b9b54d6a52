package ruleset

// This file lets a layer say which of its allow rules held.

import (
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"go.yaml.in/yaml/v3"
)

// holdsOrIsUndefined reports whether a rule is of the form `allow if BODY`.
func holdsOrIsUndefined(rule *ast.Rule) bool {
	return !rule.Default && rule.Else == nil && len(rule.Head.Ref()) == 1 && len(rule.Head.Args) == 0 &&
		rule.Head.Key == nil && ast.BooleanTerm(true).Equal(rule.Head.Value)
}

// witness makes `located__allow contains ["allow", site] if BODY` of `allow if BODY`.
func (s *Set) witness(file File, rule *ast.Rule) *ast.Rule {
	name := Name(rule)
	key := ast.StringTerm(name).SetLocation(rule.Location)
	twin := &ast.Rule{Head: rule.Head.Copy(), Body: rule.Body.Copy(), Location: rule.Location, Module: rule.Module}
	twin.Head.Key, twin.Head.Value, twin.Head.Assign = key, nil, false
	s.locate(file, twin)
	s.sites[len(s.sites)-1].comment = commentAbove(file, rule.Location.Row)
	return twin
}

// commentAbove returns the comment that ends just above a line, or the description in it if it is METADATA.
func commentAbove(file File, line int) string {
	lines := strings.Split(file.Source(), "\n")
	lines = lines[:min(line-1, len(lines))]
	start := len(lines)
	for start > 0 && strings.HasPrefix(lines[start-1], "#") {
		start--
	}
	words := []string{}
	for _, text := range lines[start:] {
		words = append(words, strings.TrimPrefix(strings.TrimPrefix(text, "#"), " "))
	}
	if at := slices.Index(words, "METADATA"); at >= 0 {
		var metadata struct{ Description string }
		_ = yaml.Unmarshal([]byte(strings.Join(words[at+1:], "\n")), &metadata) // parsing the module has checked it
		words = []string{metadata.Description}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}
