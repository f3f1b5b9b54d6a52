package gatejudge

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/parse"
)

func TestAnExecWhoseMeaningIsInAFileIsNotTimeless(t *testing.T) {
	home := t.TempDir()
	examine := func(command string) Case {
		argv := strings.Fields(command)
		exec := &Exec{Readings: []Reading{{"/usr/bin/" + argv[0], argv}}, File: "/usr/bin/" + argv[0], Dir: home}
		found, err := new(Coverage).Examine(t.Context(), exec, parse.Options{Home: home, Workspace: []string{home}, Env: []string{"HOME=" + home}}, false)
		if err != nil {
			t.Fatal(err)
		}
		return found
	}
	for command, want := range map[string]bool{"uname -r": true, "cat a": false, "git sync": false, "env git sync": false, "git config --list": false} {
		if got := examine(command).Timeless; got != want {
			t.Errorf("%s: timeless is %t", command, got)
		}
	}
	if err := os.WriteFile(home+"/.gitconfig", []byte("[alias]\nsync = push\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	publishes := func(c parse.Command) bool { return slices.Contains(c.Effects, "publishes") }
	if !slices.ContainsFunc(examine("git sync").Facts.Commands, publishes) {
		t.Error("the alias was not read")
	}
}
