package spec

import (
	"bytes"
	"embed"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"sync"
)

//go:embed programs/*.toml
var programs embed.FS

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

// families goes through the embedded files with one buffer, since most of a
// short-lived process's time is spent on touching new memory.
var families = sync.OnceValue(func() (all []family) {
	// Reading an embedded file system cannot fail.
	entries, _ := fs.ReadDir(programs, "programs")
	var buffer bytes.Buffer
	for _, entry := range entries {
		path := "programs/" + entry.Name()
		content, _ := programs.Open(path)
		buffer.Reset()
		_, _ = buffer.ReadFrom(content)
		f := familyOf(buffer.Bytes())
		f.catalog = sync.OnceValue(func() *catalog {
			text, _ := programs.ReadFile(path)
			c := &catalog{files: []*file{{name: entry.Name(), text: string(text)}}}
			for _, sec := range c.files[0].split() {
				c.add(sec)
			}
			return c
		})
		all = append(all, f)
	}
	return all
})

func familyOf(text []byte) family {
	var names, wildcards strings.Builder
	var previous string
	for line := range headerLines(text) {
		first, _, _ := strings.Cut(headerName(string(line)), " ")
		if first == previous {
			continue
		}
		if previous = first; !hasWildcard(first) {
			names.WriteString(first)
			names.WriteByte(',')
			continue
		}
		for name := range programsIn(first) {
			if hasWildcard(name) {
				wildcards.WriteString(name + ",")
			} else {
				names.WriteString(name + ",")
			}
		}
	}
	return family{names: names.String(), wildcards: wildcards.String()}
}

// headerLines yields the lines that start with a bracket, which is rarer than a line end.
func headerLines(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at := 0; ; at++ {
			next := bytes.IndexByte(text[at:], '[')
			if next < 0 {
				return
			}
			if at += next; at > 0 && text[at-1] != '\n' {
				continue
			}
			if line, _, _ := bytes.Cut(text[at:], []byte("\n")); !yield(line) {
				return
			}
		}
	}
}
