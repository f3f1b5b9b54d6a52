package confedit

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/guardexec/guardexec/internal/text/bounded"
)

type server struct {
	Command string   `json:"command" toml:"command" yaml:"command"`
	Args    []string `json:"args" toml:"args" yaml:"args"`
}

func setJSON(text, section, name string, value any) (string, error) {
	doc, err := ParseJSON(text)
	if err != nil {
		return "", err
	}
	if value == nil {
		doc.Delete([]string{section, name})
	} else if err := doc.Set([]string{section, name}, value); err != nil {
		return "", err
	}
	return doc.String(), nil
}

type setter func(text, section, name string, value any) (string, error)

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

// roundTrip adds an entry, adds it again, replaces it and removes it.
func roundTrip(t fataler, set setter, original string) (added, removed string) {
	t.Helper()
	step := func(text string, value any) string {
		t.Helper()
		edited, err := set(text, "servers", "ours", value)
		if err != nil {
			t.Fatalf("editing %q: %v", text, err)
		}
		return edited
	}
	value := server{`/new "place"/bin`, []string{"mcp"}}
	added = step(original, value)
	if again := step(added, value); again != added {
		t.Fatalf("the second edit changed\n%s\nto\n%s", added, again)
	}
	if replaced := step(step(original, server{"/stale", []string{}}), value); replaced != added {
		t.Fatalf("replacing gave\n%s\nadding gave\n%s", replaced, added)
	}
	return added, step(added, nil)
}

func TestRemovingAnEntryRestoresEveryByte(t *testing.T) {
	for name, format := range map[string]struct {
		set   setter
		texts []string
	}{
		"json": {setJSON, []string{
			`{"a":1}`,
			"{\n  \"a\": 1\n}\n",
			"// top\n{\n\t\"a\": 1 // why\n}\n// end",
			"{\n    \"a\": [1, 2,], /* x */\n    // last words\n}\n",
			"{\n  \"servers\": {\n    \"theirs\": {\"n\": 12345678901234567890, \"s\": \"\\u00e9<\"}\n\n  },\n  \"z\": 1.0\n}\n",
			"{\n  \"servers\": { // none yet\n  }\n}\n",
			"{\n  \"servers\": 1,\n  \"servers\": { \"theirs\": 1 }\n}\n",
		}},
		"toml": {SetTOML, []string{
			"",
			"# only a comment\n",
			"a = 1 # why\n\n[servers.theirs]\nargs = [\n  \"x\", # one\n]\n\n\n",
			"text = '''\n[servers.ours]\ncommand = 1\n'''\n",
			"servers.theirs.command = \"x\"\n[[list]]\nb = { c = 1 }\n",
			"[servers]\ntheirs = { command = \"x\" }\n",
		}},
		"yaml": {SetYAML, []string{
			"",
			"# only a comment\n",
			"---\nmodel:   'x'   # why\n\nlist:\n- a\n",
			"servers:   # tools\n    # about theirs\n    theirs:\n        command: x\n\nz: |\n  servers:\n    ours: 1\n",
			"é: 1\nservers: {théirs: {command: x}}\n",
			"servers: # none yet\nz: 1\n",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, text := range format.texts {
				for _, original := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
					added, removed := roundTrip(t, format.set, original)
					if removed != original {
						t.Errorf("%q came back as %q", original, removed)
					}
					if strings.Contains(original, "\r\n") && strings.Count(added, "\n") != strings.Count(added, "\r\n") {
						t.Errorf("line ends are mixed in %q", added)
					}
				}
			}
		})
	}
}

func TestAnEmptySectionIsFilledInEverySpelling(t *testing.T) {
	for _, text := range []string{"servers:", "servers:\n", "servers: {}\nz: 1\n", "servers: ~ # none\n", "servers: null\n", "a: 1"} {
		roundTrip(t, SetYAML, text)
	}
	for _, text := range []string{"", " \n", "{}", `{"servers": null}`, `{"servers": { }}`} {
		roundTrip(t, setJSON, text)
	}
}

func TestATableIsRemovedInEverySpelling(t *testing.T) {
	for text, want := range map[string]string{
		"[servers.\"ours\"]\na = 1\n[servers.ours.env]\nB = \"c\"\n# theirs\n[servers.theirs]\n": "# theirs\n[servers.theirs]\n",
		"servers.ours.a = 1\nb = 2\n":                       "b = 2\n",
		"[servers]\nours = { a = 1 }\ntheirs = { a = 1 }\n": "[servers]\ntheirs = { a = 1 }\n",
		"a = 1\n\n[servers.ours]\nb = 1\n\n[later]\n":       "a = 1\n\n[later]\n",
	} {
		if got, err := SetTOML(text, "servers", "ours", nil); err != nil || got != want {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestTextThatCannotBeEditedIsAnError(t *testing.T) {
	for _, c := range []struct {
		set  setter
		text string
	}{
		{setJSON, `{"a": `}, {setJSON, `[]`}, {setJSON, `{"servers": []}`}, {setJSON, `{"servers": "x"}`}, {setJSON, `{} {}`},
		{SetTOML, "a = "}, {SetTOML, "servers = { a = 1 }\n"}, {SetTOML, "[[servers]]\n"},
		{SetYAML, "a: [\n"}, {SetYAML, "- a\n"}, {SetYAML, "servers: [a]\n"}, {SetYAML, "{a: 1}\n"}, {SetYAML, "a: 1\n---\nb: 2\n"},
		{SetYAML, "servers: &s\n  a: 1\nother: *s\n"},
	} {
		if got, err := c.set(c.text, "servers", "ours", server{Command: "x"}); err == nil {
			t.Errorf("%q was edited to %q", c.text, got)
		}
	}
}

func TestAnyJSONLayoutSurvivesARoundTrip(t *testing.T) {
	gap := rapid.SampledFrom([]string{"", " ", "\n", "\n  ", "\n\n\t", " // c\n  ", "/* c */", "\n  /* c\n */ ", "// c\n// d\n"})
	rapid.Check(t, func(t *rapid.T) {
		object := func(members ...string) string {
			text := "{"
			for i, member := range members {
				text += gap.Draw(t, "gap") + member + gap.Draw(t, "gap")
				if i+1 < len(members) || rapid.Bool().Draw(t, "comma") {
					text += "," + gap.Draw(t, "gap")
				}
			}
			return text + "}"
		}
		original := object(`"a": 1`, `"b": [2]`)
		if rapid.Bool().Draw(t, "section") {
			original = object(`"servers": `+object(`"theirs": 1`), `"b": 2`)
		}
		added, removed := roundTrip(t, setJSON, original)
		if removed != original {
			t.Fatalf("%q came back as %q", original, removed)
		}
		if json.Valid([]byte(original)) && !json.Valid([]byte(added)) {
			t.Fatalf("%q is no longer plain JSON", added)
		}
	})
}

func TestOnlyRealNestingCountsTowardsTheLimit(t *testing.T) {
	open, closed := strings.Repeat("[", bounded.MaxDepth), strings.Repeat("]", bounded.MaxDepth)
	if _, err := ParseJSON(`{"a": "\"` + open + `", /* ` + open + ` */ "b": ` + open[1:] + closed[1:] + "} // " + open); err != nil {
		t.Error(err)
	}
	if _, err := ParseJSON(`{/* " */ "a": ` + open + closed + "}"); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}
