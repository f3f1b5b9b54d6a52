package hosts

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"
	"unicode/utf8"
)

func TestEveryHostReadsItsOwnPayloadAndAnswers(t *testing.T) {
	for _, host := range All() {
		var payload Object
		if err := json.Unmarshal(host.Payload("one", "ls"), &payload); err != nil {
			t.Fatal(err)
		}
		call, err := host.Read(payload)
		if tool, _ := host.Tools.Find(call.Tool); err != nil || tool.Kind != Shell || Optional[string](call.Input, tool.Subject) != "ls" {
			t.Errorf("%s read %+v, %v", host.Name, call, err)
		}
		if effect, reason := host.Effect(host.Deny("no")); effect != Denied || reason != "guardexec: no" {
			t.Errorf("%s takes a denial for %d, %q", host.Name, effect, reason)
		}
		if effect, _ := host.Effect(host.Final(Failure(errors.New("broken")))); effect != Failed {
			t.Errorf("%s takes a failure for %d", host.Name, effect)
		}
		if (host.Ask == nil) != (host.AskHolds == nil) || (host.After == nil) != (host.Outcome == nil) || host.MCP == nil {
			t.Errorf("%s is incomplete", host.Name)
		}
	}
}

func TestOnlyAnOptionsOwnValuesAreTaken(t *testing.T) {
	args := []string{"a", "--dir", "b", "c", "-p", "d", "--dir=e", "f", "--", "--dir", "g"}
	for several, want := range map[bool][]string{false: {"b", "e"}, true: {"b", "c", "e"}} {
		if got := flagValues(args, "--dir", several); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// Whatever a file held, a hook that is put into it is read back, and gone once it is dropped.
func FuzzHookEntries(f *testing.F) {
	f.Add(`{"disableSkillShellExecution": false, "hooks": {"PreToolUse": [{"matcher": "(", "hooks": [{"command": "guardexec hook codex"}]}]}}`)
	f.Add("{ // mine\n\"hooks\": null}")
	f.Fuzz(func(t *testing.T, text string) {
		for _, host := range slices.DeleteFunc(All(), func(Host) bool { return !utf8.ValidString(text) }) {
			site, argv := Site{Host: host, Scope: User}, []string{"/bin/guardexec", "hook", host.Name}
			entry := host.Hook.Entries(site, argv, time.Minute)[0]
			with, err := entry.Put(text)
			if err != nil {
				continue
			}
			if hook, err := host.Hook.Read(site, with, false); err != nil || !slices.Equal(hook.Words, argv) || len(hook.Unseen) > 0 {
				t.Errorf("%s read %+v, %v from %s", host.Name, hook, err, with)
			}
			without, err := entry.Drop(with)
			if hook, _ := host.Hook.Read(site, without, false); err != nil || hook.Command != nil {
				t.Errorf("%s left %s, %v", host.Name, without, err)
			}
		}
	})
}
