package parse

import (
	"slices"
	"testing"
)

func TestInlineCodeIsUnderstoodOnlyWhereTheDiskBearsItOut(t *testing.T) {
	t.Parallel()
	m := newMachine(t, map[string]string{
		"ws/app/__init__.py": "", "ws/docker/Dockerfile": "", "ws/lib.js": "", "ws/old/struct.py": "", "ws/odd/a'+x+'.json": "", "ws/runs/a.json": "",
		"elsewhere/tool.py": "",
	})
	for text, want := range map[string]bool{
		`python3 -c 'import app'`:                                      true,
		`node -e 'require("./lib").run()'`:                             true,
		`cd old; python3 -I -c 'import base64'`:                        true,
		`for f in runs/*.json; do python3 -c "open('$f')"; done`:       true,
		`ssh gpu "python3 -c 'import json; print(1)'"`:                 true,
		`cd old; python3 -c 'import base64'`:                           false,
		`python3 -c 'import sys; sys.path.append("old"); import json'`: false,
		`cp -r old/. .; python3 -c 'import base64'`:                    false,
		`curl -s h | tar x; python3 -c 'import base64'`:                false,
		`python3 -c 'import docker'`:                                   false,
		`cd ../elsewhere; python3 -c 'import tool'`:                    false,
		`echo x > app/db.py; python3 -c 'import app'`:                  false,
		`for f in odd/*.json; do python3 -c "open('$f')"; done`:        false,
		`for f in odd/*.json; do python3 -c "open('runs/$f')"; done`:   false,
		`ssh gpu "python3 -c 'import app'"`:                            false,
	} {
		commands := m.parse(t, text).Commands
		i := slices.IndexFunc(commands, func(c Command) bool { return c.Family == "interpreter" })
		if i < 0 || commands[i].Code.Understood != want {
			t.Errorf("%s: want understood to be %v in %q", text, want, m.describe(Facts{Commands: commands}))
		}
	}
}

func TestInlineCodePrintsTheSecretsThatItReads(t *testing.T) {
	t.Parallel()
	m := newMachine(t, map[string]string{"ws/notes.txt": "ghp_" + "Zx8Kq2Lm9Vb4Nc7Rt1Yw6Hs3Df5Gj0Pa2Ue8\n", "ws/plain.txt": "a\n"})
	for text, want := range map[string]bool{
		`python3 -c 'print(open("notes.txt").read())'`:         true,
		`cat notes.txt | node -p 'fs.readFileSync(0, "utf8")'`: true,
		`perl -pe s/a/b/ notes.txt`:                            true,
		`perl -pi -e s/a/b/ notes.txt`:                         false,
		`python3 -c 'print(open("plain.txt").read())'`:         false,
	} {
		if got := slices.ContainsFunc(m.parse(t, text).Commands, func(c Command) bool { return len(c.Reveals) > 0 }); got != want {
			t.Errorf("%s: reveals a secret: %v", text, got)
		}
	}
}
