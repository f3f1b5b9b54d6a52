package parse

import "github.com/guardexec/guardexec/internal/reader/spec"

// Specs is a set of program specs: the built-in ones and the user's own.
// A nil *Specs holds the built-in ones.
type Specs struct {
	set *spec.Set
}

// LoadSpecs returns the built-in specs together with those in dirs.
func LoadSpecs(dirs ...string) (*Specs, error) {
	set, err := spec.Load(dirs...)
	if err != nil {
		return nil, err
	}
	return &Specs{set: set}, nil
}

// Digest identifies the content of the user's own specs.
func (s *Specs) Digest() string { return s.specs().Digest() }

// Helper reports whether child is one of the programs that parent starts to
// do its own work, as git stash starts git reset. Both are whole argument lists.
func (s *Specs) Helper(parent, child []string) bool { return s.specs().Helper(parent, child) }

func (s *Specs) specs() *spec.Set {
	if s == nil || s.set == nil {
		return spec.Builtin()
	}
	return s.set
}
