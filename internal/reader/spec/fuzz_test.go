package spec

import (
	"slices"
	"strings"
	"testing"
)

// FuzzRead covers the option scanner and every reader, find's among them.
func FuzzRead(f *testing.F) {
	for _, file := range builtinFiles() {
		for line := range strings.Lines(file.text) {
			if command, _, isExample := strings.Cut(strings.TrimPrefix(line, `examples = "`), " => "); isExample {
				f.Add(command)
			}
		}
	}
	f.Fuzz(func(t *testing.T, line string) {
		if words, closed := splitWords(line); !closed || len(words) == 0 {
			return
		}
		reading := Builtin().Read(callOf(t, line, repositoryHost(nil)))
		if reading.Known && len(reading.Effects) == 0 {
			t.Error("a known command has no effect")
		}
		changes := slices.ContainsFunc(reading.Paths, func(use PathUse) bool { return use.Role == Writes || use.Role == Deletes })
		if changes && slices.Contains(reading.Effects, ReadOnly) {
			t.Error("a read-only command changes a path")
		}
		for _, inner := range reading.Inner {
			if (inner.Text == nil) == (len(inner.Argv) == 0) {
				t.Errorf("an inner command needs either text or arguments: %+v", inner)
			}
		}
	})
}

func FuzzFind(f *testing.F) {
	f.Add(`-L . ( -name a -o ! -path b ) -exec rm {} + -fprintf c d , -print`)
	f.Fuzz(func(t *testing.T, expression string) {
		call := Call{Program: "find"}
		for i, word := range strings.Fields(expression) {
			call.Args = append(call.Args, Arg{Text: word, Index: i})
		}
		if reading := Builtin().Read(call); !reading.Known {
			t.Error("find is not known")
		}
	})
}

func FuzzSed(f *testing.F) {
	f.Add("1,/a[/]/I!{s|a|b|gw f\ny/a/b/;:l;bl\na\\\ntext\n};\\,x,e id")
	f.Fuzz(func(t *testing.T, script string) {
		if _, valid := parseSed(script); !valid {
			return
		}
		// Two line ends close any text, so a command after them must be seen.
		if actions, _ := parseSed(script + "\n\nw marker"); !slices.Contains(actions.writes, "marker") {
			t.Error("a command after a valid script went unseen")
		}
	})
}

func FuzzAwk(f *testing.F) {
	f.Add(`/a[b]/ { if (x) print $1 / 2 > "f"; "ls" | getline y < "g" } # c` + "\nEND { print ENVIRON[\"A\"] }")
	f.Fuzz(func(t *testing.T, program string) {
		if actions := parseAwk(program + "\n\nEND { system(\"marker\") }"); !actions.opaque && !slices.Contains(actions.commands, "marker") {
			t.Error("a call of system went unseen")
		}
	})
}

func FuzzFilter(f *testing.F) {
	f.Add(`"a \(env.B | "c") #" | load("d") # e`)
	f.Fuzz(func(t *testing.T, filter string) {
		if calls := filterCalls("env|" + filter); len(calls) == 0 {
			t.Error("env went unseen")
		}
	})
}

func FuzzGraphQL(f *testing.F) {
	f.Add("# c\nquery A($n: I = {a: 1}) { a(b: \"\"\"}\"\"\", c: \"\\\"\") } fragment F on T { d }")
	f.Fuzz(func(t *testing.T, document string) {
		if isGraphQLQuery(document) && isGraphQLQuery("mutation { a } "+document) {
			t.Error("a mutation went unseen")
		}
	})
}

func FuzzGitConfig(f *testing.F) {
	f.Add("[a \"b\"] c = \"d\\n#\" ; e\n\tf\n[g.h]i=j\\\nk")
	f.Fuzz(func(t *testing.T, text string) {
		if entries := parseGitConfig("[a]\nb = c\n" + text); len(entries) == 0 || entries[0] != (gitEntry{"a.b", "c"}) {
			t.Errorf("got %q", entries)
		}
	})
}

func FuzzPatch(f *testing.F) {
	f.Add("diff --git a/a b/b\nrename from a\n--- \"a/c\\n\"\n+++ b/c\t1\n*** d\n--- d\n", 1)
	f.Fuzz(func(t *testing.T, text string, strip int) {
		if slices.Contains(patchedFiles(text, strip), "") {
			t.Error("a file has no name")
		}
	})
}

func FuzzSpecFile(f *testing.F) {
	f.Add("family = 'f'\n['a,b|c *']\neffects = 'edits'\noptions = '-o|--out=?writes'\noperands = 'text reads...'\nwhen = [{ if = '!-o|$1=a*', add = 'builds' }]")
	f.Fuzz(func(t *testing.T, text string) {
		own := &file{name: "own.toml", text: text}
		sections := own.split()
		if err := own.check(sections); err != nil {
			if !strings.HasPrefix(err.Error(), "own.toml:") {
				t.Errorf("no place in %q", err)
			}
			return
		}
		set := Builtin()
		for _, sec := range sections {
			set.own.add(sec)
		}
		set.Read(callOf(t, "a b -o c --out=$x d", nil))
	})
}
