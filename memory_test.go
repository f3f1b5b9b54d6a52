package guardexec

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/runner"
)

const (
	userRules    = "home/.config/guardexec/policy/mine.rego"
	threeDeletes = `package guardexec.command
mark contains "deleted" if count(input.command.deletes) > 0
deny contains {"rule": "acme.deletes", "reason": "enough"} if {
	count(input.command.deletes) > 0
	count(input.session.marks.deleted) >= 3
}
`
)

// decide answers as under a hook, so nothing runs.
func (s site) decide(guard *Guard, request Request) api.Status {
	_, result := guard.engine.Decide(s.t.Context(), guard.engine.Command(api.Request(request)), api.AuthorizeOptions{CallerAsks: true})
	if result.Status == api.StatusError {
		s.t.Error(result.Reason)
	}
	return result.Status
}

func TestOfTwelveCallersWhoWereAllJudgedFirstThreeGetThrough(t *testing.T) {
	s := newSite(t)
	s.write(userRules, threeDeletes)
	var judging, callers sync.WaitGroup
	var passed atomic.Int64
	judging.Add(12)
	for i := range 12 {
		e := s.guard(Options{Session: "one"}).engine
		callers.Go(func() {
			judged, err := e.Check(t.Context(), e.Command(api.Request{Command: fmt.Sprint("rm file", i)}))
			judging.Done()
			judging.Wait()
			permit, result := e.Authorize(t.Context(), judged, api.AuthorizeOptions{})
			if permit.Valid() {
				passed.Add(1)
			} else if err != nil || result.Status != api.StatusDenied {
				t.Errorf("%v: %+v", err, result)
			}
		})
	}
	if callers.Wait(); passed.Load() != 3 {
		t.Errorf("%d got through", passed.Load())
	}
}

func TestOnlyWhatMayGoAheadMarksAndNoRequestShedsAMark(t *testing.T) {
	s := newSite(t)
	s.write(userRules, threeDeletes+strings.TrimPrefix(denyDate, "package guardexec.command"))
	guard := s.guard(Options{})
	s.expect(guard, Request{Command: "rm a; rm b; rm c"}, policy.Allow)
	s.decide(guard, Request{Command: "rm a; date"})
	s.decide(guard, Request{Command: "rm a; git push"}) // left to the host's prompt
	// A narrower workspace is a second view of the same layer.
	for _, request := range []Request{{Command: "rm b", Session: "x", Workspace: "web"}, {Command: "rm c", Agent: "y"}} {
		if status := s.decide(guard, request); status != api.StatusAuthorized {
			t.Fatalf("%+v: %s", request, status)
		}
	}
	fresh := Request{Command: "rm d", Session: "new", Agent: "new"}
	s.expect(guard, fresh, policy.Deny)
	s.expect(s.guard(Options{Session: "mcp-1", OwnSession: true}), fresh, policy.Deny)
	s.expect(s.under(s.guard(Options{Session: "inner"}), []runner.Mark{{Text: s.resolve(guard, fresh).Mark()}}), fresh, policy.Deny)
	s.expect(s.guard(Options{Session: "the operator's"}), fresh, policy.Allow)
}

func TestALayerSeesOnlyItsOwnMarks(t *testing.T) {
	s := newSite(t)
	s.write(userRules, threeDeletes)
	s.write("home/project/.guardexec/policy/a.rego", "package guardexec.command\nmark contains \"deleted\" if true\n")
	guard := s.guard(Options{})
	s.decide(guard, Request{Command: "ls; ls; ls"})
	s.expect(guard, Request{Command: "ls; ls; ls; rm a"}, policy.Allow)
}

func TestAPolicyWithoutMarksTouchesNoSession(t *testing.T) {
	s := newSite(t)
	s.write(userRules, denyDate)
	s.write("home/.local/state/guardexec/sessions", "in the way of any lock or reading")
	if status := s.decide(s.guard(Options{}), Request{Command: "rm a"}); status != api.StatusAuthorized {
		t.Errorf("got %s", status)
	}
}

func TestTheGateCountsEachExecOnce(t *testing.T) {
	// The gate alone sees what step.txt holds.
	for command, wantLeft := range map[string]string{
		"rm a; rm b; rm c":                            "d",
		"env rm a; sh -c 'rm b'; rm ./c":              "d",
		"rm a; ./hidden b; ./hidden c; ./hidden d":    "d",
		"./hidden a; ./hidden b; ./hidden c; rm d":    "c",
		"./wrapped a; ./wrapped b; ./wrapped c":       "d",
		"while read -r _; do rm -f a; done <list; ls": "b c d",
	} {
		t.Run(command, func(t *testing.T) {
			s := newGatedSite(t)
			s.write(userRules, threeDeletes)
			project := s.root + "/home/project/"
			for name, text := range map[string]string{
				"a": "", "b": "", "c": "", "d": "", "list": "1\n2\n3\n4\n", "step.txt": "rm",
				"hidden": "#!/bin/sh\n$(cat step.txt) $1\n", "wrapped": "#!/bin/sh\nenv $(cat step.txt) $1\n",
			} {
				if err := os.WriteFile(project+name, []byte(text), 0o755); err != nil {
					t.Fatal(err)
				}
			}
			guard := s.guard(Options{})
			result := guard.engine.Run(t.Context(), api.Request{Command: command, WaitMs: new(int64(0))}, api.RunOptions{})
			left := slices.DeleteFunc([]string{"a", "b", "c", "d"}, func(name string) bool {
				_, err := os.Stat(project + name)
				return err != nil
			})
			marks := s.expect(guard, Request{Command: "rm z"}, policy.Deny).Input.Memory.Layers["user"]["deleted"]
			if !strings.HasPrefix(strings.Join(left, " "), wantLeft) || len(marks) != 3 {
				t.Errorf("left %v, with %d marks: %s", left, len(marks), result.Reason)
			}
		})
	}
}

func TestTheGateHoldsASpelledOutCommandToAMarkSetMeanwhile(t *testing.T) {
	s := newGatedSite(t)
	s.write(userRules, `package guardexec.command
mark contains "seen" if input.command.program == "uname"
deny contains {"rule": "acme.after", "reason": "too late"} if {
	input.command.program == "date"
	input.session.marks.seen
}
`)
	s.write("home/project/step.txt", "uname")
	s.write("home/project/hidden.sh", "$(cat step.txt)\n")
	for command, want := range map[string]int{"date; uname": 0, "sh hidden.sh; date": api.ExitDenied} {
		result := s.guard(Options{Session: command}).engine.Run(t.Context(), api.Request{Command: command}, api.RunOptions{})
		if result.ExitCode == nil || *result.ExitCode != want {
			t.Errorf("%s: %+v", command, result)
		}
	}
}

func TestThePersonGoesByTheMachinesKeyAndNotByTheRequest(t *testing.T) {
	s := newSite(t)
	guard := s.guard(Options{})
	settings, err := guard.config()
	if err != nil {
		t.Fatal(err)
	}
	key, err := identity.OwnPublicKey(settings, true)
	if err != nil {
		t.Fatal(err)
	}
	s.write("home/.config/guardexec/config.toml", fmt.Sprintf(`
requesters = [{ name = "laptop", key = %q, person = "ana" }]
approvers = [{ name = "ana", groups = ["sre"] }, { name = "bo", groups = ["admin"] }]
`, key))
	got := s.expect(guard, Request{Command: "ls", Agent: "bo", Metadata: map[string]string{"ticket": "T-1"}}, policy.Allow).Input.Request
	if got.Person != "ana" || !slices.Equal(got.Groups, []string{"sre"}) || got.Metadata["ticket"] != "T-1" {
		t.Errorf("got %+v", got)
	}
}
