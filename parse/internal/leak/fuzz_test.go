package leak

import (
	"testing"

	"github.com/guardexec/guardexec/internal/text/gitignore"
)

func FuzzFilters(f *testing.F) {
	for _, script := range []string{`s/\(.*\)=.*/\1/;2,/x/!d`, `.a[] | {b, c: .d} | del(.b)`, `/K/ {print $1, "x"}`, `1,3-`, `[^=]*\|x`, `{{range .A}}{{.}}{{end}}`} {
		f.Add(script, "{\"a\": [{\"API_KEY\": \"u://a:bcdefghij@h\"}]}\n")
	}
	f.Fuzz(func(t *testing.T, script, content string) {
		text := OfFile("/p/.env", "", []byte(content))
		for _, call := range []Call{
			{Program: "sed", Operands: []string{script}}, {Program: "jq", Operands: []string{script}}, {Program: "awk", Operands: []string{script}},
			{Program: "grep", Operands: []string{script}, Flags: map[string][]string{"-o": nil}},
			{Program: "cut", Flags: map[string][]string{"-d": {"="}, "-f": {script}}}, {Program: "tail", Flags: map[string][]string{"-n": {script}}},
		} {
			if out := call.Filter()("name", text); len(out.text) != len(out.marks) {
				t.Fatalf("%s: the marks do not fit the text", call.Program)
			}
		}
		OfInspection(script)
		gitignore.Ignored(gitignore.Parse("/p", script), "/p/"+content, false)
	})
}
