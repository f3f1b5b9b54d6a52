package policy

import "encoding/json"

// Exact is an Input whose JSON also holds what Rego is not shown, for another process of the same build.
type Exact Input

type exactJSON struct {
	Input     Input
	Patterns  [][]string
	Inherited map[string]string
}

// MarshalJSON implements json.Marshaler.
func (e Exact) MarshalJSON() ([]byte, error) {
	whole := exactJSON{Input: Input(e), Inherited: e.Facts.Inherited}
	for _, command := range e.Facts.Commands {
		whole.Patterns = append(whole.Patterns, command.Patterns)
	}
	return json.Marshal(whole)
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Exact) UnmarshalJSON(data []byte) error {
	var whole exactJSON
	err := json.Unmarshal(data, &whole)
	*e = Exact(whole.Input)
	e.Facts.Inherited = whole.Inherited
	for i := range min(len(whole.Patterns), len(e.Facts.Commands)) {
		e.Facts.Commands[i].Patterns = whole.Patterns[i]
	}
	return err
}
