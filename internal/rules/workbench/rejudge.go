package workbench

// This file judges one record again, with as little work as gives the same answer.

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/policy"
)

// maxRepeats bounds the memory of a replay.
const maxRepeats = 20_000

var errUnreadable = errors.New("the record's input cannot be read")

// rejudged is what the candidate makes of a record.
type rejudged struct {
	command  string
	decision policy.Decision
	failure  error
}

func (r rejudging) judge(ctx context.Context, record *audit.Record) (now rejudged, err error) {
	key := repeatKeyOf(record.Input)
	if known, repeated := r.repeats[key]; repeated {
		return known, ctx.Err()
	}
	var input policy.Input
	if json.Unmarshal(record.Input, &input) != nil {
		return now, errUnreadable
	}
	candidate, err := r.policies.get(ctx, input.Request.Workspace)
	if err != nil {
		return now, err
	}
	r.added.show(record, &input)
	now.command = input.Request.Command
	now.decision, now.failure = candidate.Reevaluate(ctx, input, builtinAllows(record, len(input.Facts.Commands)))
	r.added.keep(record, input, now.decision)
	if candidate.Timeless() {
		if len(r.repeats) == maxRepeats {
			clear(r.repeats)
		}
		r.repeats[key] = now
	}
	return now, ctx.Err()
}

// repeatKey is the same for two inputs that differ only in their session and time.
type repeatKey [sha256.Size]byte

func repeatKeyOf(input []byte) (key repeatKey) {
	sum := sha256.New()
	for _, field := range []string{`"session":"`, `"time":"`} { // in the order of the request's fields
		before, value, found := bytes.Cut(input, []byte(field))
		if end := bytes.IndexByte(value, '"'); found && end >= 0 {
			sum.Write(before)
			input = value[end:]
		}
	}
	sum.Write(input)
	return repeatKey(sum.Sum(nil))
}

// builtinAllows reports whether a record shows that this build's own rules allowed every
// command and had nothing to say. They would again, and they are most of the work.
func builtinAllows(record *audit.Record, commands int) bool {
	if record.Builtin != rules.BuiltinID() || record.Event != audit.CommandAllowed || len(record.Findings)+len(record.Waived)+len(record.Cut) > 0 {
		return false
	}
	for _, allowance := range record.Allowed {
		if allowance.Layer == "built-in" {
			commands -= len(allowance.Commands)
		}
	}
	return commands == 0
}

// WithoutOutcomes drops, undecoded, the whole records that only tell how a command ran. They are most of a log.
func WithoutOutcomes(lines audit.Lines) audit.Lines {
	return func(yield func(audit.Line, error) bool) {
		for line, err := range lines {
			_, event, _ := bytes.Cut(line.Data, []byte(`,"event":"`))
			outcome := bytes.HasPrefix(event, []byte(audit.ExecStarted)) || bytes.HasPrefix(event, []byte(audit.ExecFinished))
			if (err != nil || line.Torn || !outcome) && !yield(line, err) {
				return
			}
		}
	}
}
