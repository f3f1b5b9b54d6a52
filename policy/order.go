package policy

import (
	"strings"

	"github.com/guardexec/guardexec/parse"
)

// RunOrder returns the indexes of the commands in the order in which they would
// start. That is source order, except that a substitution precedes its command.
func RunOrder(commands []parse.Command) []int {
	order := make([]int, 0, len(commands))
	var waiting []int
	for i, command := range commands {
		for len(waiting) > 0 && !substitutes(commands[waiting[len(waiting)-1]], command) {
			order, waiting = append(order, waiting[len(waiting)-1]), waiting[:len(waiting)-1]
		}
		waiting = append(waiting, i)
	}
	for i := len(waiting) - 1; i >= 0; i-- {
		order = append(order, waiting[i])
	}
	return order
}

// substitutes goes by the text too, since all the commands of a script have one span.
func substitutes(outer, inner parse.Command) bool {
	opening := strings.IndexAny(outer.Text, "(`")
	return opening >= 0 && outer.Span.Start <= inner.Span.Start && inner.Span.End <= outer.Span.End &&
		strings.Contains(outer.Text[opening+1:], inner.Text)
}
