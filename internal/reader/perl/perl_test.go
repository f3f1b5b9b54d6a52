package perl

import "testing"

var (
	edits = []string{
		`s/a/b/`, `s|a/(\w+)$|b/$1|g; s{x{2}}{${1}y}gs`, `s/\@a\/b/me@example.com/ if /^import/`, `print if /a/ .. /b/`, `tr/a-z/A-Z/`,
		`s#^\s*foo\(\)\n##mg unless $. == 1`, `print $1 if m{v(\d+)}`,
	}
	others = []string{
		"s/a/`id`/e", `s/a/b/ee`, `s/a/@{[ system 'id' ]}/`, `s/a/${\ ` + "`id`" + `}/`, `s/(?{ system 'id' })//`, `s/(??{ 1 })//`, `s/a/$ENV{TOKEN}/`,
		`s/a/$x[system 'id']/`, `s{a}{@\{[ 1 ]\}}`, `s/a/b/; unlink 'x'`, `print $ENV{A}`, `s/.*//s`, `1 /1; system 'id'; 1/ 1`, `s/a/b`, `s/a/\c\@{[1]}/`,
		`print < /etc/passwd > 1`, `s/a/$ {x}/`, `s/a/$1->[system 'id']/`,
	}
)

func TestOnlyEdits(t *testing.T) {
	for want, scripts := range map[bool][]string{true: edits, false: others} {
		for _, script := range scripts {
			if OnlyEdits(script) != want {
				t.Errorf("OnlyEdits(%q) = %v", script, !want)
			}
		}
	}
}

func FuzzOnlyEdits(f *testing.F) {
	for _, script := range append(edits, others...) {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		if OnlyEdits(script) && OnlyEdits(script+";system 'id'") {
			t.Errorf("%q hides what follows it", script)
		}
	})
}
