package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// loadTexts loads a system and a user file with these contents.
func loadTexts(t *testing.T, system, user string) (*Config, error) {
	t.Helper()
	root := t.TempDir()
	dirs, err := FindDirs(environ.List{"HOME=" + filepath.Join(root, "home")}, Dirs{System: filepath.Join(root, "etc")})
	if err != nil {
		t.Fatal(err)
	}
	for path, text := range map[string]string{dirs.SystemFile(): system, dirs.UserFile(): user} {
		if text == "" {
			continue
		}
		if err := statefile.Replace(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(dirs)
}

func mustLoadTexts(t *testing.T, system, user string) *Config {
	t.Helper()
	config, err := loadTexts(t, system, user)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestNothingNeedsToExist(t *testing.T) {
	if config := mustLoadTexts(t, "", ""); config.Profile != "default" || config.Ask != "on-miss" || config.Locked {
		t.Errorf("got %+v", config)
	}
}

func TestAMisnamedFileIsRefusedNotIgnored(t *testing.T) {
	for name, refused := range map[string]bool{"Config.toml": true, "config.toml.txt": true, "config.yaml": true, "config.toml.bak": false} {
		dirs := Dirs{System: t.TempDir(), User: t.TempDir(), State: t.TempDir()}
		if err := os.WriteFile(filepath.Join(dirs.User, name), []byte("profile = 'strict'"), 0o600); err != nil {
			t.Fatal(err)
		}
		config, err := Load(dirs)
		if err == nil && config.Profile == "strict" {
			continue // this file system ignores letter case
		}
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), name+" would never be read") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheUserOverridesTheSystemKeyByKey(t *testing.T) {
	config := mustLoadTexts(t,
		"profile = 'strict'\nask = 'off'\nenv.strip = ['A']\nenv.path_prepend = ['bin']",
		"profile = 'permissive'\n[env]\nstrip = ['B']\npath_prepend = ['~/tools']")
	want := Env{
		Strip:       []string{"A", "B"},
		PathPrepend: []Path{Path(config.Dirs.System + "/bin"), Path(config.Dirs.Home + "/tools")},
	}
	if diff := cmp.Diff(want, config.Env); diff != "" || config.Profile != "permissive" || config.Ask != "off" {
		t.Errorf("profile %s, ask %s, env (-want +got):\n%s", config.Profile, config.Ask, diff)
	}
}

func TestALockedSystemIgnoresWhatCouldLoosenAndSaysSo(t *testing.T) {
	config := mustLoadTexts(t, "locked = true\nask = 'off'",
		"locked = false\nask = 'off'\nprofile = 'permissive'\nworkspace.extra = ['/srv']\nenv.strip = ['B']")
	if !config.Locked || config.Profile != "default" || len(config.Workspace.Extra) > 0 || len(config.Env.Strip) != 1 {
		t.Errorf("got %+v", config)
	}
	if notes := strings.Join(config.Ignored, "\n"); len(config.Ignored) != 3 || !strings.Contains(notes, "config.toml:3: profile has no effect") {
		t.Errorf("notes:\n%s", notes)
	}
}

func TestFilesLoadAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"\ufeffprofile = \"strict\"\r\n\r\n[env]\r\nstrip = [\r\n\"A\",\r\n]\r\n",
		"\n\n  Profile = \"Strict\"\n[ENV]\nStrip = [\"A\"]",
	} {
		if config := mustLoadTexts(t, "", text); config.Profile != "strict" || len(config.Env.Strip) != 1 {
			t.Errorf("%q gave %+v", text, config)
		}
	}
}

func TestAFaultNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"\n\nprofil = 'strict'":                     `config.toml:3: unknown key "profil"; the nearest known key is "profile"`,
		"[env]\n# note\nstripp = []":                `config.toml:3: unknown key "env.stripp"; the nearest known key is "env.strip"`,
		"\n[workspce]\nextra = []":                  `config.toml:2: unknown key "workspce"; the nearest known key is "workspace"`,
		"[env]\nprofile = 'strict'":                 `config.toml:2: unknown key "env.profile"; the nearest known key is "profile"`,
		"\nprofile = 'lax'":                         `config.toml:2: profile is "lax"; it must be one of: default, strict, permissive`,
		"\nask = true":                              "config.toml:2: ask has the wrong type",
		"\nask = off":                               "config.toml:2: ",
		"version = 2":                               "config.toml:1: version is 2, and this build of guardexec reads version 1",
		"locked = true":                             "config.toml:1: locked can be set only in",
		"profile = 'strict'\nPROFILE = 'default'":   `config.toml:2: "PROFILE" is also set as "profile"`,
		"profile = 'strict'\n# \xff\nask = 'off'\n": "config.toml:2: ",
	} {
		if _, err := loadTexts(t, "", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestOnlyAbsoluteXDGDirectoriesCount(t *testing.T) {
	dirs, err := FindDirs(environ.List{"HOME=/h", "XDG_CONFIG_HOME=relative", "XDG_STATE_HOME=/s"}, Dirs{})
	if want := (Dirs{Home: "/h", System: "/etc/guardexec", User: "/h/.config/guardexec", State: "/s/guardexec"}); err != nil || dirs != want {
		t.Errorf("got %+v, %v", dirs, err)
	}
}

func TestDurationsTakeDaysAndRefuseTheRest(t *testing.T) {
	for text, want := range map[string]time.Duration{"90s": 90 * time.Second, "30D": 720 * time.Hour, "0": 0, "-1s": -1, "5": -1, "d": -1, "999999d": -1} {
		var got Duration
		if err := got.Set(text); (err != nil) != (want < 0) || err == nil && time.Duration(got) != want {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func TestAVersionOneFileOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/formats/v1/config.toml")
	if err != nil {
		t.Fatal(err)
	}
	config := mustLoadTexts(t, string(text), "")
	if !config.Locked || config.Sandbox.Backend != BackendBwrap || config.NATS.Replicas != 3 || config.Requesters[0].Person != "on-call" ||
		config.Audit.MaxSize != 1<<30 || config.Secrets["GH_TOKEN"].Timeout != Duration(10*time.Second) {
		t.Errorf("got %+v", config)
	}
}

func TestAVersionOneFileWithRulesOpens(t *testing.T) {
	text, err := os.ReadFile("testdata/formats/v1/config-with-rules.toml")
	if err != nil {
		t.Fatal(err)
	}
	config := mustLoadTexts(t, string(text), "")
	if len(config.Rules) != 2 || config.Rules[1].Workspace != "/srv/infra" || config.Undo.MaxSize != 2<<30 || config.Reviewers[0].Name != "triage" ||
		config.Approvers[0].Removed.IsZero() || config.Audit.Host != "build-7" || config.Secrets["API_TOKEN"].Hosts[0] != "api.example.com" {
		t.Errorf("got %+v", config)
	}
}

func TestALaterFileIsRefusedForItsVersionAndNotForItsKeys(t *testing.T) {
	for _, text := range []string{"version = 2\n", "version = 2\nnovel = true\n", "version = 2\nprofile = [1]\n"} {
		if _, err := loadTexts(t, "", text); err == nil || !strings.Contains(err.Error(), "version is 2") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestARuleThatWasPastedFromAPageIsRefusedUnlessQuoted(t *testing.T) {
	for command, want := range map[string]string{
		"git\u00a0push *": "U+00A0", "git push\u200b *": "U+200B", "git push \u2013force *": "U+2013", "acme \u201cx\u201d": "U+201C",
		"acme " + strings.Repeat("x", maxRuleBytes): "limit", "acme 'a\u00a0b' café": "",
	} {
		if _, _, err := (Rule{Command: command}).Words(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v", command, err)
		}
	}
}
