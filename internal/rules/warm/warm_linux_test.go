package warm

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// startEvaluator serves below a path that is too long for a socket's address.
func startEvaluator(t *testing.T) config.Dirs {
	t.Helper()
	dirs := config.Dirs{State: filepath.Join(t.TempDir(), strings.Repeat("deep", 30))}
	if err := os.Mkdir(dirs.State, 0o700); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- serve(ctx, dirs, new(atomic.Int64)) }()
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return dirs
}

// askPatiently outlasts the evaluator's start and its first compilation on a loaded machine.
func askPatiently(t *testing.T, rules *Rules, input policy.Input) (decision policy.Decision) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		decision, err := rules.ask(t.Context(), input)
		if err == nil {
			return decision
		} else if time.Now().After(limit) {
			t.Fatalf("%s: %v", input.Request.Command, err)
		}
	}
}

func inputFor(t *testing.T, command string) policy.Input {
	t.Helper()
	options := parse.Options{Dir: "/home/user/project", Home: "/home/user", Workspace: []string{"/home/user/project"}, Env: []string{"HOME=/home/user"}}
	facts, err := parse.Text(t.Context(), command, options)
	if err != nil {
		t.Fatal(err)
	}
	return policy.Input{Facts: facts, Request: policy.Request{
		Command: command, Cwd: parse.Locate(options.Dir, options), Workspace: options.Dir, Home: options.Home,
		Target: "host", Profile: "default", Ask: "on-miss",
	}}
}

func load(t *testing.T, dirs config.Dirs, layers ...rules.Layer) *Rules {
	t.Helper()
	rules, err := new(Cache).Load(dirs, layers)
	if err != nil {
		t.Fatal(err)
	}
	return rules
}

func TestTheServiceDecidesEveryCaseAsTheCallerWould(t *testing.T) {
	rules := load(t, startEvaluator(t))
	for _, name := range []string{"bash-differences.jsonl", "reported-faults.jsonl"} {
		data, err := os.ReadFile(filepath.Join("../../../policy/rego/testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			var one struct{ Command string }
			if err := json.Unmarshal([]byte(line), &one); err != nil {
				t.Fatal(err)
			}
			input := inputFor(t, one.Command)
			cold, err := rules.evaluateHere(t.Context(), input)
			if diff := cmp.Diff(encoded(t, cold), encoded(t, askPatiently(t, rules, input))); err != nil || diff != "" {
				t.Errorf("%q: %v (-cold +warm)\n%s", one.Command, err, diff)
			}
		}
	}
}

func encoded(t *testing.T, decision policy.Decision) string {
	t.Helper()
	data, err := json.Marshal(decision)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheServiceNeverAnswersForAnotherPolicyOrForAlteredFacts(t *testing.T) {
	dirs, layer := startEvaluator(t), rules.Layer{Name: "user", Dir: t.TempDir(), Trusted: true}
	before := load(t, dirs, layer)
	if got := askPatiently(t, before, inputFor(t, "date")); got.Verdict != policy.Allow {
		t.Fatalf("got %+v", got)
	}
	if _, err := before.ask(t.Context(), inputFor(t, `cat $'\xff'`)); err == nil {
		t.Error("facts that JSON cannot carry were sent")
	}
	rule := "package guardexec.command\ndeny contains {\"rule\": \"acme.date\", \"reason\": \"no\"} if input.command.program == \"date\"\n"
	if err := os.WriteFile(filepath.Join(layer.Dir, "team.rego"), []byte(rule), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := askPatiently(t, load(t, dirs, layer), inputFor(t, "date")); got.Verdict != policy.Deny {
		t.Errorf("after the change: %+v", got)
	}
	if _, err := before.ask(t.Context(), inputFor(t, "date")); err == nil {
		t.Error("the service answered for a digest that it no longer reads")
	}
}

func TestTheServiceSaysWhatIsWrongWithAShadowLayerNow(t *testing.T) {
	dirs, layer := startEvaluator(t), rules.Layer{Name: "shadow", Dir: t.TempDir(), Shadow: true}
	for _, name := range []string{"first.rego.txt", "second.rego.txt"} {
		path := filepath.Join(layer.Dir, name)
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if got := encoded(t, askPatiently(t, load(t, dirs, layer), inputFor(t, "date"))); !strings.Contains(got, name) {
			t.Errorf("%s is not named in %s", name, got)
		}
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSteadyUseStartsTheServiceWhichAnswersOnlyItsOwnBuild(t *testing.T) {
	user := testbin.NewUser(t)
	for i := range 10 {
		if strings.Contains(user.Must(t, "status", "--json"), `"natsUrl"`) {
			t.Fatalf("the service runs after %d commands", i)
		}
		user.Must(t, "run", "-c", "true")
	}
	dirs := config.Dirs{State: filepath.Join(user.Home, ".local/state/guardexec")}
	rules := load(t, dirs)
	for limit := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		_, err := rules.ask(t.Context(), inputFor(t, "date"))
		if err != nil && strings.Contains(err.Error(), "another build") {
			return
		} else if err == nil || time.Now().After(limit) {
			t.Fatalf("got %v", err)
		}
	}
}

func TestALockedPolicyIsNeverLeftToTheUsersService(t *testing.T) {
	var cache Cache
	if shared, err := cache.Load(config.Dirs{State: t.TempDir()}, nil); err != nil || !shared.worthAsking() {
		t.Fatalf("an unlocked policy is not delegated: %v", err)
	}
	if alone, err := cache.LoadAlone(nil); err != nil || alone.worthAsking() {
		t.Errorf("a locked policy is delegated: %v", err)
	}
}
