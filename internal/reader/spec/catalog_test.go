package spec

import (
	flags "flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

var writeIndex = flags.Bool("index", false, "write programs.index")

func TestTheIndexListsEveryProgram(t *testing.T) {
	t.Parallel()
	entries, err := programs.ReadDir("programs")
	if err != nil {
		t.Fatal(err)
	}
	var want []byte
	for _, entry := range entries {
		c := readCatalog(entry.Name())
		names := slices.Collect(maps.Keys(c.named))
		for _, sec := range c.patterns {
			first, _, _ := strings.Cut(sec.header, " ")
			names = slices.AppendSeq(names, programsIn(first))
		}
		slices.Sort(names)
		byWildcard := map[bool][]string{}
		for _, name := range slices.Compact(names) {
			byWildcard[hasWildcard(name)] = append(byWildcard[hasWildcard(name)], name)
		}
		line := fmt.Sprintln(entry.Name(), strings.Join(byWildcard[false], ","), strings.Join(byWildcard[true], ","))
		want = append(want, strings.TrimSpace(line)+"\n"...)
	}
	if *writeIndex {
		if err := os.WriteFile("programs.index", want, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if programIndex != string(want) {
		t.Error("programs.index is out of date; run: go test ./internal/reader/spec -run Index -index")
	}
}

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
