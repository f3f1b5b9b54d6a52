package bwrap

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

const oldSettings = "[core]\nhooksPath = hooks\n[user]\nname = https://other.example\n[remote \"origin\"]\nurl = https://ours.example\n"

func withGitConfig(t *testing.T) (_ Config, real string) {
	testbin.Need(t, "git")
	real = filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(real, []byte(oldSettings), 0o644); err != nil {
		t.Fatal(err)
	}
	return Config{Home: t.TempDir(), ProgramPath: os.Getenv("PATH"), Session: Session{dir: t.TempDir()}}, real
}

func TestCarriedSettingsLiftNoProtection(t *testing.T) {
	for added, kept := range map[string]bool{
		"[color]\nhooksPath = x\n":                      true,
		"[branch \"a\"]\nremote = origin\n":             true,
		"[branch \"a\"]\nremote = folder\n":             false,
		"[remote \"b\"]\nurl = https://ours.example\n":  true,
		"[remote \"b\"]\nurl = https://other.example\n": false,
	} {
		s, real := withGitConfig(t)
		before, _ := os.Stat(real)
		err := s.carryChanges(real, []byte(oldSettings), []byte(oldSettings+added), nil)
		if text, _ := readPlain(real); (err == nil) != kept || (string(text) != oldSettings) != kept {
			t.Errorf("%q gave %v and\n%s", added, err, text)
		}
		if after, _ := os.Stat(real); !os.SameFile(before, after) || exists(real+".lock") {
			t.Errorf("%q replaced the file, which lifts its mounts, or left it locked", added)
		}
		if hooks := gitSetting(filepath.Dir(real), "core.hookspath"); hooks != "hooks" {
			t.Errorf("after %q, the hooks seem to be in %q", added, hooks)
		}
	}
}

func TestARiskyChangeToTheRealConfigurationIsNamed(t *testing.T) {
	s, real := withGitConfig(t)
	copies := gitCopies{real: []string{real}, before: [][]byte{[]byte(oldSettings)}}
	if err := os.WriteFile(real, []byte(oldSettings+"[core]\npager = less\n[pull]\nff = only\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(copies.changedBeside(s), "\n"); !strings.Contains(got, "changed core.pager, inspect") {
		t.Errorf("got %q", got)
	}
}
