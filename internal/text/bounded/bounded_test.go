package bounded

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
)

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestEachLimitIsNamedAndWhatIsUnderItIsRead(t *testing.T) {
	read := map[string]func(string) error{
		"json": func(text string) error { return CheckJSON(text, MaxValues) },
		"toml": func(text string) error { return TOML([]byte(text), new(map[string]any)) },
		"yaml": func(text string) error { return YAML([]byte(text), new(map[string]any)) },
		"data": func(text string) error { return CheckYAML(text, MaxValues) },
	}
	repeat := strings.Repeat
	marks := repeat("[{.,=", MaxValues)
	aliases := "a: &a " + repeat("x", 1<<20) + "\nb: [" + repeat("*a,", 40) + "]"
	for i, c := range []struct{ format, text, want string }{
		{"json", "[" + repeat("1,", MaxValues-1) + "1]", ""},
		{"json", "[" + repeat("1,", MaxValues) + "1]", "200000 keys and values"},
		{"json", repeat("[", MaxDepth), ""},
		{"json", repeat("[", MaxDepth+1), "1000 levels"},
		{"json", `["\"` + marks + `" /* ` + marks + " */ // " + marks + "\n]", ""},
		{"json", `["\\", /*/ " */` + marks, "1000 levels"},

		{"toml", "a = [" + repeat("1,", MaxValues-10) + "]", ""},
		{"toml", "a = [" + repeat("1,", MaxValues) + "]", "keys and values"},
		{"toml", repeat("a.", MaxDepth-1) + "a = 1", ""},
		{"toml", repeat("a.", 200_000) + "a = 1", "1000 levels"},
		{"toml", "[[" + repeat("'a' . ", 200_000) + "a]]", "1000 levels"},
		{"toml", "[" + repeat("a.", 600) + "a]\n" + repeat("a.", 600) + "a = 1", "1000 levels"},
		{"toml", "a = " + repeat("{b = 1.5, a = ", 2000), "1000 levels"},
		{"toml", "a = " + repeat("[", 2000), "1000 levels"},
		{"toml", "[" + repeat("a", 1<<20) + "]\n" + numbered("k%d = 1\n", 40), "written out in full"},
		{"toml", numbered("[t%d]\nk = [1.5, {a.b = 2}]\n", 5000), ""},
		{"toml", fmt.Sprintf("# %s\na = '%[1]s\\'\nb = \"\\\"%[1]s\"\nc = '''\n%[1]s'''''\nd = \"\"\"\\\"\"\"%[1]s\"\"\"\"", marks), ""},
		{"toml", "a = '\\'\nb = \"\"\"x\"\"\"\" # '\n" + repeat("c.", 2000) + "c = 1", "1000 levels"},

		{"yaml", "", ""},
		{"yaml", "a:\n" + repeat("- x\n", MaxValues-10), ""},
		{"yaml", "a: [" + repeat("1,", MaxValues) + "]", "keys and values"},
		{"yaml", numbered("k%d: 1\n", maxMappingKeys), ""},
		{"yaml", numbered("k%d: 1\n", maxMappingKeys+1), "2000 keys"},
		{"yaml", "a: &a [*a]", "1000 levels"},
		{"yaml", aliases, "aliases"},
		{"data", aliases, "aliases"},
		{"data", numbered("k%d: 1\n", maxMappingKeys+1), ""},
	} {
		err := read[c.format](c.text)
		if c.want == "" && err != nil || c.want != "" && (!errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("case %d, %s %.40q: got %.200v, want %q", i, c.format, c.text, err, c.want)
		}
	}
}

func TestARepeatedYAMLKeyGetsOneMessage(t *testing.T) {
	err := YAML([]byte(strings.Repeat("a: 1\n", 1000)), new(map[string]any))
	if !errors.Is(err, ErrRepeated) || err.Error() != `line 2: the key "a" is already set in line 1` {
		t.Errorf("got %.200v", err)
	}
}

// The scan agrees with the library on where strings and brackets end: each statement is valid alone.
func FuzzTOMLStatements(f *testing.F) {
	f.Add("a = [\n1, # ]\n{b = '['}]\r\n[[t.'x]']]\nc = \"\"\"\n[no]\\\"\"\"\"\"\nd = {\ne = 1,\n}")
	f.Fuzz(func(t *testing.T, text string) {
		var want, got map[string]any
		statements, err := TOMLStatements(text)
		if err != nil || toml.Unmarshal([]byte(text), &want) != nil {
			return
		}
		if err := TOML([]byte(strings.Join(statements, "")), &got); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%q gives %v, %v", statements, got, err)
		}
		for _, statement := range statements {
			if err := toml.Unmarshal([]byte(statement), new(map[string]any)); err != nil {
				t.Errorf("%q: %v", statement, err)
			}
			// No earlier line end could have ended it.
			if first, rest, _ := strings.Cut(statement, "\n"); rest != "" && toml.Unmarshal([]byte(first+"\n"), new(map[string]any)) == nil {
				t.Errorf("%q is more than one statement", statement)
			}
		}
	})
}
