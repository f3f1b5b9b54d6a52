package spec

import (
	"slices"
	"testing"
)

func TestNoProgramIsDescribedByTwoFiles(t *testing.T) {
	t.Parallel()
	for name, sections := range builtinCatalog().named {
		if i := slices.IndexFunc(sections, func(s *section) bool { return s.file != sections[0].file }); i >= 0 {
			t.Errorf("%s is in %s and %s", name, sections[0].file.name, sections[i].file.name)
		}
	}
}
