package parse

import (
	"context"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// Footprint is what something other than a shell command does, such as an agent's
// file tool. Paths are literal, and relative to the directory of the options.
type Footprint struct {
	// Name says what does it.
	Name                   string
	Reads, Writes, Deletes []string
	// Hosts lists the network hosts that it reaches, and Starts the argv of each program that it starts.
	Hosts  []string
	Starts [][]string
	// Effects are in the vocabulary of the specs.
	Effects []string
	// Complete is set when it does nothing else.
	Complete bool
}

// Of returns the facts about a footprint: a command with no program, as for a
// bare redirect, and one for each program that it starts. Errors are as for [Argv].
func Of(ctx context.Context, footprint Footprint, opts Options) (Facts, error) {
	text := strings.Join(slices.Concat([]string{footprint.Name}, footprint.Reads, footprint.Writes, footprint.Deletes, footprint.Hosts), " ")
	if err := checkText(text); err != nil {
		return Facts{}, err
	}
	return analyze(ctx, text, opts, func(f *frame, st state) {
		f.eachWay(st, func(r *run) outcome {
			whole := extent{0, len(text)}
			c := r.begin(whole)
			defer c.finish()
			c.newInvocation([]word{{value.Of(footprint.Name), whole}}).apply(footprint.reading())
			return either(c.state)
		})
	})
}

// reading puts the footprint as a spec would.
func (f Footprint) reading() spec.Reading {
	reading := spec.Reading{Known: f.Complete, Hosts: f.Hosts}
	literal := func(text string) spec.Arg { return spec.Arg{Text: text, Index: -1} }
	use := func(role spec.Role, paths []string) {
		for _, path := range paths {
			reading.Paths = append(reading.Paths, spec.PathUse{Arg: literal(path), Role: role})
		}
	}
	use(spec.Reads, f.Reads)
	use(spec.Writes, f.Writes)
	use(spec.Deletes, f.Deletes)
	for _, effect := range f.Effects {
		reading.Effects = append(reading.Effects, spec.Effect(effect))
	}
	for _, argv := range f.Starts {
		var inner spec.Inner
		for _, arg := range argv {
			inner.Argv = append(inner.Argv, literal(arg))
		}
		reading.Inner = append(reading.Inner, inner)
	}
	return reading
}
