package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/config"
)

func TestTheSampleSettingsLoadHoweverTheyAreSaved(t *testing.T) {
	t.Parallel()
	dirs := tempDirs(t)
	must(identity.Create(dirs.User+"/slack.key", nil))
	windows := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	for name, save := range map[string]func(string) string{
		"plainly":  func(text string) string { return text },
		"with BOM": func(text string) string { return "\uFEFF" + windows(text) },
		"as UTF-16": func(text string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows(text)))
		},
	} {
		write(t, dirs.User+"/slack.toml", save(string(must(os.ReadFile("testdata/formats/v1/slack.toml")))))
		write(t, dirs.User+"/bot.token", save("xoxb-file\n"))
		write(t, dirs.Home+"/app.token", save("xapp-file\n"))
		s, err := loadSettings(dirs.User+"/slack.toml", &config.Config{Dirs: dirs}, tokens)
		if err != nil || s.botToken != "xoxb-file" || s.appToken != "xapp-file" || s.apiURL != "https://slack.example/api/" ||
			s.people[account{"T0123ABCD", "U0123ABCD"}] != "alice" || s.people[account{"T0456EFGH", "U0456EFGH"}] != "bob" {
			t.Errorf("%s: got %+v, %v", name, s, err)
		}
	}
}

func TestBadSettingsSayWhatIsWrong(t *testing.T) {
	t.Parallel()
	r := setUp(t, tempDirs(t), "")
	good := string(must(os.ReadFile(r.path)))
	must(identity.Create(r.dirs.User+"/other.key", nil))
	write(t, r.dirs.User+"/app.token", testApp)
	write(t, r.dirs.User+"/open.token", testBot)
	if err := os.Chmod(r.dirs.User+"/open.token", 0o644); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ old, new, want string }{
		{testChannel, "#approvals", "slack.toml:2: channel must be the channel's id"},
		{testWorkspace, "acme", "slack.toml:1: workspace must be"},
		{"channel", "chanel", `the nearest known key is "channel"`},
		{"", "version = 2\n", "this build reads version 1"},
		{r.url, "http://slack.example", "must start with https://"},
		{alice.User, "@alice", "entry 1 of [[people]]: user must be a member id"},
		{`"U0BOB", workspace = "T0PARTNER"`, `"U0ALICE"`, "U0ALICE is Alice already"},
		{"Alice", "Alice Smith", "is not a name"},
		{"people = ", "#", "nobody could answer"},
		{"", "bot_token = '" + testBot + "'\n", `the nearest known key is "bot_token_file"`},
		{"", "bot_token_file = '" + testBot + "'\n", "and not be the token"},
		{"", "bot_token_file = 'app.token'\n", "which starts with xoxb-"},
		{"", "bot_token_file = 'open.token'\n", "chmod 600"},
		{"slack.key", "none.key", "there is no key"},
		{"slack.key", "other.key", "--delegate --group"},
		{"", "", "keep `guardexec serve` running"},
	} {
		write(t, r.path, strings.Replace(good, test.old, test.new, 1))
		if err := r.serve(t.Context(), tokens); err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "for-tests") {
			t.Errorf("with %q: got %v, want %q", test.new, err, test.want)
		}
	}
	if err := r.serve(t.Context(), tokens[:1]); err == nil || !strings.Contains(err.Error(), "set SLACK_APP_TOKEN") {
		t.Errorf("without a token: got %v", err)
	}
}

func TestAGuardedCommandCannotStartTheBridge(t *testing.T) {
	t.Parallel()
	err := run(t.Context(), nil, tokens.With("GUARDEXEC", "1").With("HOME", t.TempDir()), io.Discard, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "under guardexec") {
		t.Errorf("got %v", err)
	}
}

func TestAStoredRecordOpensUnlessItIsDamagedOrFromTheFuture(t *testing.T) {
	t.Parallel()
	request, dir := reference{"dd567f58", "78c09af19067d76b9e74f6383726d6021b2ff0e78081b9a27f968734a4577a29"}, t.TempDir()
	sample, path := string(must(os.ReadFile("testdata/formats/v1/"+request.Digest+".json"))), filepath.Join(dir, request.Digest+".json")
	for want, content := range map[string]string{"has version 2": strings.Replace(sample, `"v":1`, `"v":2`, 1), "is damaged": sample[:40]} {
		write(t, path, content)
		if _, _, err := openStore(t.Context(), dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	write(t, path, sample)
	records, unlock, err := openStore(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	known, _ := records.get(request)
	if next, _ := known.unsent(); next.Decision != broker.Deny || next.User != "U0456EFGH" {
		t.Errorf("the answer that waits is %+v", next)
	}
	if err := records.add(known); err != nil || string(must(os.ReadFile(path)))+"\n" != sample {
		t.Errorf("it is saved again as %s, %v", must(os.ReadFile(path)), err)
	}
}
