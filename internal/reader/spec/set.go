package spec

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
)

// Set is a collection of program specs. It is safe for concurrent use, and its
// zero value holds the built-in specs.
type Set struct {
	own catalog
	// lastParent spares Helper from reading a parent again for each of its children.
	lastParent atomic.Pointer[parent]
}

// Builtin returns the specs that are part of the binary.
func Builtin() *Set { return &Set{} }

// Digest identifies the content of the specs that were added to the built-in ones.
func (s *Set) Digest() string {
	hash := sha256.New()
	for _, f := range s.own.files {
		fmt.Fprintf(hash, "%s %d\n%s", f.stem(), len(f.text), f.text)
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

// candidates returns the sections whose first word may match a program.
func (s *Set) candidates(program string) []candidate {
	builtin := catalogsFor(program)
	found := s.gather(program, builtin)
	// A wildcard also applies to the name that an alias stands for.
	if name := canonicalWord(found, program); name != program {
		for _, c := range catalogsFor(name) {
			if !slices.Contains(builtin, c) {
				builtin = append(builtin, c)
			}
		}
		return s.gather(program, builtin)
	}
	return found
}

func (s *Set) gather(program string, builtin []*catalog) (found []candidate) {
	var patterns, named []*section
	for _, c := range builtin {
		patterns, named = append(patterns, c.patterns...), append(named, c.named[program]...)
	}
	for _, sec := range slices.Concat(patterns, named, s.own.patterns, s.own.named[program]) {
		found = append(found, candidate{section: sec, rest: sec.header})
	}
	return found
}

// describes reports whether any spec is about a program.
func (s *Set) describes(program string) bool {
	at, err := s.step(s.candidates(program), program, 0)
	return err == nil && !at.empty()
}

// catalog finds sections by the name of their program.
type catalog struct {
	files    []*file
	named    map[string][]*section
	patterns []*section // those whose program has a wildcard
}

func (c *catalog) add(sec *section) {
	first, _, _ := strings.Cut(sec.header, " ")
	if hasWildcard(first) {
		c.patterns = append(c.patterns, sec)
		return
	}
	if c.named == nil {
		c.named = map[string][]*section{}
	}
	for name := range programsIn(first) {
		c.named[name] = append(c.named[name], sec)
	}
}

// programsIn yields the alternatives in the first word of a header.
func programsIn(word string) iter.Seq[string] {
	return strings.FieldsFuncSeq(word, func(r rune) bool { return r == ',' || r == '|' })
}
