package spec

import "slices"

// nameFilter follows a find expression, to know which -name tests a path has
// passed on reaching an action. A nil list of patterns means any name.
type nameFilter struct {
	group   nameGroup
	parents []nameGroup
	negated bool // the next test or group is
}

// nameGroup is the whole expression, or a part of it in parentheses.
type nameGroup struct {
	outer        []string   // passed before the group
	passed       []string   // passed since the last -o
	alternatives [][]string // the same for each earlier -o
	negated      bool
}

func (n *nameFilter) require(pattern Arg) {
	if !n.negated && pattern.known() && pattern.Text != "*" {
		n.group.passed = []string{pattern.Text}
	}
}

// follow takes note of each operator, and of the end of every other primary.
func (n *nameFilter) follow(primary string) {
	negated := n.negated
	n.negated = false
	switch primary {
	case "!", "-not":
		n.negated = !negated
	case "-o", "-or":
		n.group.alternatives, n.group.passed = append(n.group.alternatives, n.group.passed), nil
	case ",":
		n.group.alternatives, n.group.passed = nil, nil
	case "(":
		n.parents, n.group = append(n.parents, n.group), nameGroup{outer: n.here(), negated: negated}
	case ")":
		if last := len(n.parents) - 1; last >= 0 {
			matched, wasNegated := n.matched(), n.group.negated
			n.parents, n.group = n.parents[:last], n.parents[last]
			if matched != nil && !wasNegated {
				n.group.passed = matched
			}
		}
	}
}

// here returns the patterns of which one has matched at this point.
func (n *nameFilter) here() []string {
	if n.group.passed != nil {
		return n.group.passed
	}
	return n.group.outer
}

// matched returns the patterns of which one has matched if the group is true.
func (n *nameFilter) matched() []string {
	return eitherOf(append(n.group.alternatives, n.group.passed)...)
}

func eitherOf(alternatives ...[]string) []string {
	const most = 32
	var all []string
	for _, patterns := range alternatives {
		if patterns == nil || len(all) > most {
			return nil
		}
		all = slices.Concat(all, patterns)
	}
	return all
}
