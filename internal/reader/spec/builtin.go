package spec

import (
	"embed"
	"slices"
	"strings"
	"sync"
)

//go:embed programs/*.toml
var programs embed.FS

// programIndex has a line a file: its name, the programs that it names in full, and
// those with a wildcard. It spares every process a pass over all the files.
//
//go:embed programs.index
var programIndex string

// family is an embedded file, which is read only if one of its programs is run.
type family struct {
	// names and wildcards list those programs, as patterns for matchWord.
	names, wildcards string
	catalog          func() *catalog
}

// looked holds the answers of catalogsFor about programs that a spec names in full.
var looked sync.Map

// catalogsFor returns the catalogs of the families that describe a program.
func catalogsFor(program string) (found []*catalog) {
	if known, ok := looked.Load(program); ok {
		return known.([]*catalog)
	}
	named := false
	for _, f := range families() {
		if here := matchWord(f.names, program) > 0; here || matchWord(f.wildcards, program) > 0 {
			found, named = append(found, f.catalog()), named || here
		}
	}
	if found = slices.Clip(found); named {
		looked.Store(strings.Clone(program), found)
	}
	return found
}

var families = sync.OnceValue(func() (all []family) {
	for line := range strings.Lines(programIndex) {
		name, lists, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		names, wildcards, _ := strings.Cut(lists, " ")
		all = append(all, family{names, wildcards, sync.OnceValue(func() *catalog { return readCatalog(name) })})
	}
	return all
})

func readCatalog(name string) *catalog {
	text, _ := programs.ReadFile("programs/" + name) // a test holds the index against the files
	c := &catalog{files: []*file{{name: name, text: string(text)}}}
	for _, sec := range c.files[0].split() {
		c.add(sec)
	}
	return c
}
