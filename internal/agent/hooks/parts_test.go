package hooks

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/guardexec/guardexec/internal/agent/hosts"
)

func TestAPanicBlocks(t *testing.T) {
	reply := Watch(t.Context(), 0, func(context.Context, *Watchdog) hosts.Reply { panic("broken") })
	if reply.Status != 2 || !strings.Contains(reply.Stderr, "broken") {
		t.Errorf("got %+v", reply)
	}
}

func TestALongReasonKeepsBothEnds(t *testing.T) {
	got := hosts.Shorten("first"+strings.Repeat("é", 5000)+"last", 101)
	if len(got) > 150 || !utf8.ValidString(got) || !strings.HasPrefix(got, "first") || !strings.HasSuffix(got, "last") {
		t.Errorf("got %q", got)
	}
}

func TestOnlyOldCallsAreSwept(t *testing.T) {
	dir := t.TempDir()
	for name, age := range map[string]time.Duration{"old": 2 * callLifetime, "new": 0} {
		if err := errors.Join(os.WriteFile(dir+"/"+name, nil, 0o600), os.Chtimes(dir+"/"+name, time.Time{}, time.Now().Add(-age))); err != nil {
			t.Fatal(err)
		}
	}
	sweep(dir, time.Now().Add(-callLifetime))
	if left, err := os.ReadDir(dir); err != nil || len(left) != 1 || left[0].Name() != "new" {
		t.Errorf("left %v, %v", left, err)
	}
}

func FuzzPayload(f *testing.F) {
	for _, host := range hosts.All() {
		if data, err := os.ReadFile("testdata/" + host.Name + ".json"); err == nil {
			f.Add(string(data))
		}
	}
	f.Fuzz(func(t *testing.T, payload string) {
		for _, host := range hosts.All() {
			object, _ := readPayload(strings.NewReader(payload))
			c, err := host.Read(object)
			tool, known := host.Tools.Find(c.Tool)
			if err != nil || !known {
				continue
			}
			if host.Outcome != nil {
				host.Outcome(c)
			}
			use, _ := tool.Use(c)
			for _, path := range append(use.Reads, use.Writes...) {
				for _, reading := range readings(path, "/project", "/home") {
					if !filepath.IsAbs(reading) {
						t.Errorf("%q is read as %q", path, reading)
					}
				}
			}
			if request, err := requestOf(c, tool, "/project"); err == nil && tool.Kind != hosts.Python && (request.Command != hosts.Optional[string](c.Input, tool.Subject) || !filepath.IsAbs(request.Cwd)) {
				t.Errorf("%q gave %+v", payload, request)
			}
		}
	})
}
