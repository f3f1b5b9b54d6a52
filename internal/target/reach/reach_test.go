package reach

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/parse"
)

func TestACommandReachesWhatItOrItsSettingsName(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	for name, text := range map[string]string{
		"project/.git/HEAD":    "ref: refs/heads/main\n",
		"project/.git/config":  "[remote \"origin\"]\n\turl = https://git.example/team/project.git\n",
		"project/web/.npmrc":   "\ufeff# registry=https://old.example\r\nregistry = https://npm.example/\r\n@acme:registry=https://acme.example\r\n",
		".config/pip/pip.conf": "[global]\nindex-url = https://user:word@wheels.example/simple\n",
		"bin/npm":              "#!/bin/sh\necho https://default.example/\n",
	} {
		path := filepath.Join(home, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o700) != nil {
			t.Fatal(path)
		}
	}
	m := Machine{Home: home, Env: []string{"GOPROXY=https://modules.example,direct"}, Path: home + "/bin", Workspace: []string{home + "/project"}}
	for text, want := range map[string]string{
		"npm ci": "default.example", "cd web && npm install": "acme.example npm.example", "npm test": "",
		"pip install -r requirements.txt": "wheels.example", "go mod download": "modules.example",
		"git fetch": "git.example", "git status": "", "curl https://docs.example/a": "docs.example",
	} {
		facts, err := parse.Text(t.Context(), text, parse.Options{Dir: m.Workspace[0], Home: home, Workspace: m.Workspace})
		if got := m.Hosts(t.Context(), facts.Commands); err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s reaches %v (%v), want %s", text, got, err, want)
		}
	}
}
