package spec

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
)

//go:embed programs/*.toml
var programs embed.FS

// Set is a collection of program specs. It is safe for concurrent use, and its
// zero value holds the built-in specs.
type Set struct {
	own catalog
}

// Builtin returns the specs that are part of the binary.
func Builtin() *Set { return &Set{} }

// Digest identifies the content of every spec in the set.
func (s *Set) Digest() string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(slices.Concat(builtinCatalog().digest(), s.own.digest())))
}

// candidates returns the sections whose first word may match a program.
func (s *Set) candidates(program string) []candidate {
	builtin := builtinCatalog()
	sections := slices.Concat(builtin.patterns, builtin.named[program], s.own.patterns, s.own.named[program])
	found := make([]candidate, len(sections))
	for i, sec := range sections {
		found[i] = candidate{section: sec, rest: sec.header}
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
	hashed   sync.Once
	sum      []byte
}

func (c *catalog) digest() []byte {
	c.hashed.Do(func() {
		hash := sha256.New()
		for _, f := range c.files {
			fmt.Fprintf(hash, "%s %d\n%s", f.stem(), len(f.text), f.text)
		}
		c.sum = hash.Sum(nil)
	})
	return c.sum
}

func (c *catalog) add(sec *section) {
	first, _, _ := strings.Cut(sec.header, " ")
	if hasWildcard(first) {
		c.patterns = append(c.patterns, sec)
		return
	}
	if c.named == nil {
		c.named = make(map[string][]*section, 1024)
	}
	for name := range strings.FieldsFuncSeq(first, func(r rune) bool { return r == ',' || r == '|' }) {
		c.named[name] = append(c.named[name], sec)
	}
}

var embedded struct {
	once sync.Once
	catalog
}

// builtinCatalog finds the headers in the embedded files. It decodes nothing,
// since a command needs only a few of the sections.
func builtinCatalog() *catalog {
	embedded.once.Do(func() {
		entries, _ := fs.ReadDir(programs, "programs")
		for _, entry := range entries {
			text, _ := programs.ReadFile("programs/" + entry.Name())
			f := &file{name: entry.Name(), text: string(text)}
			embedded.files = append(embedded.files, f)
			for _, sec := range f.split() {
				embedded.add(sec)
			}
		}
	})
	return &embedded.catalog
}
