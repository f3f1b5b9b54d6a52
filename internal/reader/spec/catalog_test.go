package spec

import (
	"slices"
	"strings"
	"testing"
)

func builtinFiles() (files []*file) {
	for _, f := range families() {
		files = append(files, f.catalog().files...)
	}
	return files
}

func TestNoProgramIsDescribedByTwoFiles(t *testing.T) {
	t.Parallel()
	describedIn := map[string]string{}
	for _, f := range families() {
		own := f.catalog().files[0].name
		for name := range f.catalog().named {
			if other, twice := describedIn[name]; twice {
				t.Errorf("%s is in %s and %s", name, other, own)
			}
			describedIn[name] = own
		}
	}
}

func TestEverySectionIsFoundByEachOfItsPrograms(t *testing.T) {
	t.Parallel()
	instance := strings.NewReplacer("*", "x", "#", "3.1")
	for _, f := range builtinFiles() {
		// Splitting writes to the file, which other tests share.
		own := &file{name: f.name, text: f.text}
		for _, sec := range own.split() {
			first, _, _ := strings.Cut(sec.header, " ")
			for name := range programsIn(first) {
				isIt := func(c candidate) bool { return c.section.file == f && c.section.offset == sec.offset }
				if !slices.ContainsFunc(Builtin().candidates(instance.Replace(name)), isIt) {
					t.Errorf("%s does not lead to [%s]", name, sec.header)
				}
			}
		}
	}
}
