package parse

import "github.com/guardexec/guardexec/internal/spec"

// Specs is a set of program specs: the built-in ones and the user's own.
type Specs struct {
	set *spec.Set
}
