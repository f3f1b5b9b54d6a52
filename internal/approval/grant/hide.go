package grant

import (
	"slices"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

// hider keeps a command's own tokens, and inherited values, out of its scope. Whatever it hides it
// pins with a digest, so that a grant covers the one token and no other.
type hider struct {
	masker    *tokenmask.Masker
	inherited func(string) string
	bound     binding.Binding
}

// assignment describes a variable. The two forms differ right after the name,
// so no value can pass for the digest of another.
func (h hider) assignment(name, value string) string {
	const longest = 200
	if len(value) > longest || h.masker.Variable(name, value) != value {
		return unchanged(name+", whose value", h.bound.Pin(value))
	}
	return name + "=" + value
}

func (h hider) command(plain broker.ScopedCommand) broker.ScopedCommand {
	shown := plain
	shown.Args, shown.Operands, shown.Conditions = h.words(plain.Args), h.words(plain.Operands), h.words(plain.Conditions)
	shown.Flags = map[string][]string{}
	for flag, values := range plain.Flags {
		shown.Flags[h.masker.Value(flag)] = h.words(values)
	}
	if !slices.Equal(shown.Args, plain.Args) || !slices.Equal(shown.Conditions, plain.Conditions) {
		shown.Conditions = append(shown.Conditions, unchanged("what is masked", h.bound.Pin(encode([][]string{plain.Args, plain.Conditions}))))
	}
	shown.Program, shown.Dir = h.inherited(plain.Program), h.inherited(plain.Dir)
	if shown.Program != plain.Program || shown.Dir != plain.Dir {
		shown.Conditions = append(shown.Conditions, unchanged("what is inherited", h.bound.Pin(encode([]string{plain.Program, plain.Dir}))))
	}
	return shown
}

func (h hider) words(plain []string) []string {
	shown := make([]string, len(plain))
	for i, word := range plain {
		shown[i] = h.masker.Value(word)
	}
	return shown
}
