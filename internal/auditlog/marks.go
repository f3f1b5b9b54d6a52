package auditlog

// A rule can make a mark's name from the command. The session keeps it whole, since
// a request could otherwise shed a mark by giving its name as a password.

import (
	"slices"

	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
)

// WithMaskedMarks returns a decision with the names of its marks fit for the log.
func WithMaskedMarks(decision policy.Decision, input policy.Input) policy.Decision {
	if len(decision.Marks) == 0 {
		return decision
	}
	mask := nameMask(input)
	decision.Marks = slices.Clone(decision.Marks)
	for i, mark := range decision.Marks {
		decision.Marks[i].Name = mask(mark.Name)
	}
	return decision
}

// MaskedMemory returns the marks that a decision saw, with their names fit for the log.
func MaskedMemory(input policy.Input) *policy.Memory {
	if input.Memory == nil || len(input.Memory.Layers) == 0 {
		return input.Memory
	}
	mask := nameMask(input)
	memory := &policy.Memory{ID: input.Memory.ID, Layers: map[string]policy.Marks{}}
	for layer, marks := range input.Memory.Layers {
		masked := policy.Marks{}
		for name, times := range marks {
			name = mask(name)
			masked[name] = slices.Sorted(slices.Values(slices.Concat(masked[name], times)))
		}
		memory.Layers[layer] = masked
	}
	return memory
}

func nameMask(input policy.Input) func(string) string {
	masker, hide := tokenmask.New(input.Request.Command), tokenmask.Inherited(input.Facts.Inherited).Hider()
	for name, value := range input.Request.Env {
		masker.Variable(name, value) // so that it learns them
	}
	return func(name string) string { return masker.Value(hide(name)) }
}
