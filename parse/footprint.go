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
	// Shows is set when its caller gets to see what it reads.
	Shows bool
	// Search, if set, makes each of Reads stand for all below it, of which only the matching lines are shown.
	Search *Search
	// Hosts lists the network hosts that it reaches, and Starts the argv of each program that it starts.
	Hosts  []string
	Starts [][]string
	// Effects are in the vocabulary of the specs.
	Effects []string
	// Complete is set when it does nothing else.
	Complete bool
}

// Search is a search of files' content, in the terms of ripgrep.
type Search struct {
	Patterns, Globs []string
}

// Of returns the facts about a footprint: a command with no program, as for a
// bare redirect, and one for each program that it starts. Errors are as for [Argv].
func Of(ctx context.Context, footprint Footprint, opts Options) (Facts, error) {
	text := strings.Join(slices.Concat([]string{footprint.Name}, footprint.Reads, footprint.Writes, footprint.Deletes, footprint.Hosts), " ")
	if err := checkText(text); err != nil {
		return Facts{}, err
	}
	facts, err := analyze(ctx, text, opts, func(f *frame, st state) {
		f.eachWay(st, func(r *run) outcome {
			whole := extent{0, len(text)}
			c := r.begin(whole)
			defer c.finish()
			// The secrets in what is shown are found as they are for the program that does the same.
			c.Program = footprint.shownAs()
			c.newInvocation([]word{{value.Of(footprint.Name), whole}}).apply(footprint.reading())
			c.Program, c.Operands = "", c.Operands[:0]
			clear(c.Flags)
			return either(c.state)
		})
	})
	for i, command := range facts.Commands {
		// With no program it looks like a bare redirect, of which all is known.
		if !footprint.Complete && command.Program == "" && command.Network == NetworkNone {
			facts.Commands[i].Network = NetworkPossible
		}
	}
	return facts, err
}

func (f Footprint) shownAs() string {
	switch {
	case !f.Shows:
		return ""
	case f.Search != nil:
		return "rg"
	}
	return "cat"
}

// reading puts the footprint as a spec would.
func (f Footprint) reading() spec.Reading {
	reading := spec.Reading{Known: f.Complete, Hosts: f.Hosts}
	literal := func(text string) spec.Arg { return spec.Arg{Text: text, Index: -1} }
	use := func(role spec.Role, paths []string) {
		for _, path := range paths {
			reading.Paths = append(reading.Paths, spec.PathUse{Arg: literal(path), Role: role, Recursive: role == spec.Reads && f.Search != nil})
		}
	}
	use(spec.Reads, f.Reads)
	use(spec.Writes, f.Writes)
	use(spec.Deletes, f.Deletes)
	if f.Shows {
		reading.Effects = append(reading.Effects, spec.ReadOnly)
	}
	if f.Search != nil {
		// Agents differ in whether they heed case and skip hidden files, so the wider search is taken.
		reading.Flags = map[string][]spec.Arg{"--hidden": nil, "--ignore-case": nil}
		// With a pattern and a path, it is no search of standard input.
		for _, text := range append([]string{strings.Join(f.Search.Patterns, "|")}, f.Reads...) {
			reading.Operands = append(reading.Operands, literal(text))
		}
		for flag, values := range map[string][]string{"--regexp": f.Search.Patterns, "--glob": f.Search.Globs} {
			for _, text := range values {
				reading.Flags[flag] = append(reading.Flags[flag], literal(text))
			}
		}
	}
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
