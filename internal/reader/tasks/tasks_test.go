package tasks

import (
	"strings"
	"testing"
	"time"
)

// project maps names below /p to their content.
type project map[string]string

func (p project) Read(name string) (string, bool) {
	text, found := p[strings.TrimPrefix(name, "/p/")]
	return text, found
}

func (p project) Modified(name string) (time.Time, bool) {
	_, found := p.Read(name)
	return time.Time{}, found
}

func (project) List(string) []string         { return nil }
func (project) Getenv(string) (string, bool) { return "", false }

var fileOf = map[Runner]string{Make: "Makefile", Just: "justfile", Node: "package.json", Composer: "composer.json"}

// Each want lists the steps, with ? for a Hole.
var examples = []struct {
	runner            Runner
	text, names, want string
}{
	{Make, "a: b\n\t@echo $@ $< $$x\nb: ; -two # three\n", "", "two # three|echo a b $x"},
	{Make, ".DEFAULT_GOAL := b\na:\n\tone\nb:\n\ttwo \\\n\tmore\n", "", "two \\\nmore"},
	{Make, "A = $(B) # note\nB := 1\nB += 2\nB ?= 3\na:\n\techo $(A)\n", "a", "echo 1 2 "},
	{Make, "ifeq ($(A),)\nB = 1\nelse\nB = 2\nendif\na:\nifdef B\n\techo $B\nelse\n\tnever\nendif\n", "a", "echo 1"},
	{Make, "ifeq ($(shell uname),Linux)\na:\n\tone\nelse\na:\n\ttwo\nendif\n", "a", "uname|one|two"},
	{Make, "define run\none $(1)\n@two\nendef\na:\n\t$(call run,x)\n", "a", "one x|two"},
	{Make, "to-%:\n\tgo $*\n", "to-prod", "go prod"},
	{Make, "a: E = prod\na: b\nb:\n\tgo $(E)\n", "a", "go prod"},
	{Make, "S = a.c b.c\nall: $(S:.c=.o)\n$(S:.c=.o): %.o: %.c\n\tcc $<\n", "", "cc a.c|cc b.c"},
	{Make, "define R\n$(1):\n\tgo $(1)\nendef\n$(foreach t,a b,$(eval $(call R,$(t))))\n", "b", "go b"},
	{Make, ".ONESHELL:\na:\n\tcd x\n\tone\n", "", "cd x\none"},
	{Make, "a: present\n\tone\npresent:\n\tnever\n", "", "one"},
	{Make, "-include .env\nA = $(A)\na: a\n\tgo $(SECRET) $(A)\n", "", "go ? ?"},
	{Just, "a: b && c\n  @one\nb:\n  two \\\n  more\n\nc:\n  -three\n", "", "two more|three|one"},
	{Just, "alias x := a\nd := 'p' / \"q\" + `pwd`\n[no-cd]\n@a e f='2' *g:\n\tgo {{d}} {{ e }} {{f}} {{g}}\n", "x 1", "pwd|go p/q? 1 2 "},
	{Just, "v := if env('E', 'a') == 'a' { 'x' } else { `never` }\na p:\n go {{v}} {{p}}\nb:\n two\n", "a 1 b", "go x 1|two"},
	{Just, "a:\n  #!/usr/bin/env bash\n  cd x\n  one\nb:\n  #!/usr/bin/env python3\n  never\n", "a b", "#!/usr/bin/env bash\ncd x\none"},
	{Node, `{"name": 1, "scripts": {"prea": "one", "a": "two", "posta": "three", "b": 4}, "Scripts": {"a": "never"}}`, "a", "one|two|three"},
	{Node, `{"scripts": {"a:x": "one", "a:x:y": "never", "b": "two"}}`, "a:* /^b/", "one|two"},
	{Node, "// for bun\n{\"scripts\": {\"a\": \"one\",},}", "a", "one"},
	{Composer, `{"scripts": {"a": ["@php x", "@b"]}}`, "a", "php x|composer run-script b"},
}

func planOf(runner Runner, text, names string) Plan {
	files := project{fileOf[runner]: text, "present": "", ".env": "SECRET=hunter2"}
	return Read(Call{Runner: runner, Names: strings.Fields(names)}, "/p", files)
}

func TestStepsAreFoundHoweverTheFileWasSaved(t *testing.T) {
	t.Parallel()
	for _, e := range examples {
		for _, text := range []string{e.text, "\uFEFF" + strings.ReplaceAll(e.text, "\n", "\r\n")} {
			var steps []string
			for _, step := range planOf(e.runner, text, e.names).Steps {
				steps = append(steps, strings.ReplaceAll(strings.TrimRight(step.Text, "\n"), Hole, "?"))
			}
			if got := strings.Join(steps, "|"); got != e.want {
				t.Errorf("%q\n got %q\nwant %q", text, got, e.want)
			}
		}
	}
}

func TestAPlanIsCompleteOnlyIfAllWasRead(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		"a:\n\tone\n":                     true,
		"b:\n\tone\n":                     false,
		"a: missing\n\tone\n":             false,
		"include gone.mk\na:\n\tone\n":    false,
		"a:\n\tone $(shell two)\n":        false,
		"SHELL = python3\na:\n\tprint(1)": false,
	} {
		if got := planOf(Make, text, "a").Complete; got != want {
			t.Errorf("%q: complete is %v", text, got)
		}
	}
}

func fuzz(f *testing.F, runners ...Runner) {
	for _, e := range examples {
		f.Add(e.text, e.names)
	}
	f.Fuzz(func(t *testing.T, text, names string) {
		for _, runner := range runners {
			plan := planOf(runner, text, names)
			for _, step := range plan.Steps {
				if plan.Complete && !known(step.Text) || len(plan.Steps) > maxSteps || len(plan.Files) == 0 {
					t.Fatalf("%s gave %+v", runner, plan)
				}
			}
		}
	})
}

func FuzzMakefile(f *testing.F) { fuzz(f, Make) }
func FuzzJustfile(f *testing.F) { fuzz(f, Just) }
func FuzzManifest(f *testing.F) { fuzz(f, Node, Composer) }
