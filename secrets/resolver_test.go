package secrets

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func script(text string) Source { return Source{Command: []string{"sh", "-c", text}} }

func newResolver(t *testing.T, sources map[string]Source) Resolver {
	env := []string{"PATH=/usr/bin:/bin", "OPERATOR=from a variable", "BLANK= "}
	return Resolver{Store: Store{Dir: t.TempDir()}, Sources: sources, Env: env, HelperDir: t.TempDir()}
}

func TestEachSourceGivesItsValue(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(file, []byte("\xef\xbb\xbffrom a file\r\n"), 0o600))
	resolver := newResolver(t, map[string]Source{"B": {File: file}, "C": {Variable: "OPERATOR"}, "D": script("echo from a helper")})
	check(t, resolver.Store.Set("A", "\nfrom the\nstore "))
	names, err := resolver.Names()
	check(t, err)
	got, err := resolver.Resolve(t.Context(), names)
	check(t, err)
	if want := []Secret{{"A", "\nfrom the\nstore "}, {"B", "from a file"}, {"C", "from a variable"}, {"D", "from a helper"}}; !slices.Equal(got, want) {
		t.Errorf("got other values for %v", got)
	}
}

func TestAFailureNamesItsCauseAndNoValue(t *testing.T) {
	t.Parallel()
	slow := script("echo hunter2; sleep 600")
	slow.Timeout = 50 * time.Millisecond
	for want, source := range map[string]Source{
		"guardexec secret set NAME": {},
		"does not exist":            {File: "/nonexistent/token"},
		"without the variable":      {Variable: "UNSET"},
		"is empty":                  {Variable: "BLANK"},
		"not on PATH":               {Command: []string{"./helper"}},
		"exit status 3":             script("echo hunter2; echo hunter2 >&2; exit 3"),
		"timed out after 50ms":      slow,
		"past the limit":            script("yes hunter2"),
		"NUL":                       script(`printf 'hunter2\0'`),
	} {
		_, err := newResolver(t, map[string]Source{"NAME": source}).Resolve(t.Context(), []string{"NAME"})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCheckStartsNoHelper(t *testing.T) {
	t.Parallel()
	resolver := newResolver(t, map[string]Source{"NAME": script("touch ran")})
	check(t, resolver.Check("NAME"))
	if entries, _ := os.ReadDir(resolver.HelperDir); len(entries) > 0 {
		t.Error("the helper ran")
	}
}

func TestFirstWritersThatRaceAgreeOnOneKey(t *testing.T) {
	t.Parallel()
	resolver, names := newResolver(t, nil), []string{"A", "B", "C", "D"}
	var writers sync.WaitGroup
	for _, name := range names {
		writers.Go(func() { _ = resolver.Store.Set(name, "value") })
	}
	writers.Wait()
	_, err := resolver.Resolve(t.Context(), names)
	check(t, err)
}

func TestAStoredFileIsEncryptedAndTiedToItsName(t *testing.T) {
	t.Parallel()
	store := Store{Dir: t.TempDir()}
	check(t, store.Set("A", "hunter2"))
	if data, err := os.ReadFile(store.path("A")); err != nil || strings.Contains(string(data), "hunter2") {
		t.Errorf("the file holds %q (%v)", data, err)
	}
	check(t, os.Rename(store.path("A"), store.path("B")))
	if _, err := store.get("B"); err == nil {
		t.Error("A passed for B")
	}
	if err := store.Remove("A"); !errors.Is(err, ErrMissing) {
		t.Errorf("got %v", err)
	}
}

func TestMalformedNamesAreRefused(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"", "lower", "1A", "_A", "A-B", "A/../B", "A\n", "É", "A=hunter2", strings.Repeat("A", 200)} {
		if err := CheckName(name); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestASecretPrintsAndEncodesWithoutItsValue(t *testing.T) {
	t.Parallel()
	encoded, err := json.Marshal(token)
	if text := fmt.Sprintf("%v %+v %#v %s", token, token, token, encoded); err != nil || strings.Contains(text, "s3cr3t") {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestTheFirstFormatStillOpens(t *testing.T) {
	t.Parallel()
	if got, err := (Store{Dir: "testdata/formats/v1"}).get("SAMPLE"); err != nil || got != "a sample value" {
		t.Errorf("got %q, %v", got, err)
	}
}
