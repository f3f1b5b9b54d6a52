package soak

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

var (
	full = flag.Bool("full", false, "run at full size")
	seed = flag.Uint64("seed", 1, "seed of the callers' and the faults' choices")
)

// soak is one run. Every command writes its own marker to the file "ran", so
// that file says exactly what ran, and how often.
type soak struct {
	t    *testing.T
	user *testbin.User

	// killed counts the requesters that were ended part of the way through.
	killed atomic.Int64

	mutex sync.Mutex
	// permitted holds the markers that policy allows, or that a vote was sent for.
	permitted map[string]bool
	// stored holds the ids of the unanswered requests that a caller was told of.
	stored []string
}

func TestNothingRunsUnpermittedOrTwiceWhateverIsKilled(t *testing.T) {
	callers, requests, pending, faultEvery := 8, 32, 6, 2
	if *full {
		callers, requests, pending, faultEvery = 64, 10_000, 5_000, 40
	}
	adoptOrphans(t)
	s := &soak{t: t, user: testbin.NewUserOf(t, testbin.Pair(t)), permitted: map[string]bool{}}
	s.user.Write(t, "bin/deploy", "#!/bin/sh\necho \"$1\" >>ran\n")
	s.user.Write(t, "bin/acme", "#!/bin/sh\necho \"$2\" >>ran\n")
	s.user.Write(t, ".config/guardexec/policy/ration.rego", rationPolicy)
	s.user.Write(t, ".config/guardexec/config.toml", "[approvals]\nexpiry = '2h'\n")
	faults := &faults{disk: s.smallDisk(requests), every: faultEvery}

	s.drive(callers, pending, s.leavePending)
	// Each story is first told with no fault, where what is permitted must also run.
	s.drive(callers, len(stories), func(number int, _ *rand.Rand) { stories[number-1](&story{soak: s, number: requests + number}) })
	s.checkAllPermittedRan()
	s.drive(callers, requests-pending, func(number int, random *rand.Rand) {
		faults.strike(number, random)
		stories[(number+int(*seed))%len(stories)](&story{soak: s, number: number, random: random})
	})

	s.checkPendingSurvived()
	s.withdrawPendingJobs()
	s.checkNoProcessIsLeft()
	ran := s.checkWhatRan()
	t.Logf("%d requests, %d left pending, %d commands ran; killed: %d requesters, %v", requests, len(s.stored), ran, s.killed.Load(), faults)
}

func (s *soak) drive(callers, requests int, request func(number int, random *rand.Rand)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			for number := int(next.Add(1)); number <= requests; number = int(next.Add(1)) {
				request(number, rand.New(rand.NewPCG(*seed, uint64(number))))
			}
		})
	}
	group.Wait()
}

type outcome struct {
	ID, Status, Reason, JobID string
	Approval                  struct{ ID string }
	Hook                      struct{ PermissionDecision, PermissionDecisionReason string } `json:"hookSpecificOutput"`

	stdout string
	// ok is set for exit status 0.
	ok bool
}

// call runs guardexec and returns its result, if it printed one.
// With a random source, it sometimes kills the process part of the way through.
func (s *soak) call(random *rand.Rand, args ...string) outcome {
	return s.finish(random, s.user.Command(args...))
}

func (s *soak) finish(random *rand.Rand, cmd *exec.Cmd) (result outcome) {
	var stdout strings.Builder
	cmd.Stdout, cmd.WaitDelay = &stdout, time.Second
	if err := cmd.Start(); err != nil {
		s.t.Error(err)
		return result
	}
	life := 5 * time.Minute
	if random != nil && random.IntN(8) == 0 {
		life = time.Millisecond << random.IntN(11)
	}
	began, killer := time.Now(), time.AfterFunc(life, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait() // any status is possible; what ran is checked afterwards
	if killer.Stop(); time.Since(began) >= 5*time.Minute {
		s.t.Errorf("%q hung", cmd.Args)
	} else if !cmd.ProcessState.Exited() {
		s.killed.Add(1)
	}
	_ = json.Unmarshal([]byte(stdout.String()), &result)
	result.stdout, result.ok = stdout.String(), cmd.ProcessState.Success()
	return result
}

func run(agent int, command string, flags ...string) []string {
	return append([]string{"run", "--json", "--wait", "0s", "--agent", fmt.Sprint("agent", agent), "-c", command}, flags...)
}

func (s *soak) leavePending(number int, _ *rand.Rand) {
	const perAgent = 100
	result := s.call(nil, run(-1-number/perAgent, fmt.Sprintf("deploy unanswered-%d", number))...)
	if result.Approval.ID == "" {
		s.t.Errorf("request %d was not stored, before any fault: %s", number, result.Reason)
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stored = append(s.stored, result.Approval.ID)
}

// withdrawPendingJobs ends the jobs whose vote was lost to a fault, which would wait until they expire.
func (s *soak) withdrawPendingJobs() {
	var jobs []struct{ ID, Status string }
	if listed := s.call(nil, "ps", "--json"); json.Unmarshal([]byte(listed.stdout), &jobs) != nil {
		s.t.Fatalf("ps printed %q", listed.stdout)
	}
	for _, job := range jobs {
		if job.Status == "pending" {
			s.call(nil, "kill", job.ID)
		}
	}
}

func (s *soak) ran() []string {
	ran, err := os.ReadFile(filepath.Join(s.user.Project, "ran"))
	if err != nil {
		s.t.Fatalf("nothing ran: %v", err)
	}
	return strings.Fields(string(ran))
}

func (s *soak) checkAllPermittedRan() {
	ran := s.ran()
	for marker := range s.permitted {
		if !slices.Contains(ran, marker) && !strings.Contains(marker, rationed) {
			s.t.Errorf("%s did not run, before any fault", marker)
		}
	}
}

func (s *soak) checkPendingSurvived() {
	var listed []struct{ ID string }
	output, err := s.user.Command("approvals", "--json").Output()
	if err != nil || json.Unmarshal(output, &listed) != nil {
		s.t.Fatalf("approvals: %v", err)
	}
	pending := map[string]bool{}
	for _, request := range listed {
		pending[request.ID] = true
	}
	for _, id := range s.stored {
		if !pending[id] {
			s.t.Errorf("request %s was lost", id)
		}
	}
}

func (s *soak) checkWhatRan() (count int) {
	s.user.Must(s.t, "audit", "verify")
	log, err := s.user.Command("audit", "show", "--json").Output()
	if err != nil {
		s.t.Fatal(err)
	}
	markerOf, recorded := map[string]string{}, map[string]bool{}
	for line := range strings.Lines(string(log)) {
		var record struct{ Event, RequestID, Command string }
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			s.t.Fatal(err)
		}
		switch record.Event {
		case "command.allowed":
			marker := markerPattern.FindString(record.Command)
			// What a caller runs itself has no record of its start.
			markerOf[record.RequestID], recorded[marker] = marker, recorded[marker] || strings.HasSuffix(marker, byCaller)
		case "exec.started":
			recorded[markerOf[record.RequestID]] = true
		}
	}
	seen := map[string]bool{}
	for _, marker := range s.ran() {
		if !s.permitted[marker] || !recorded[marker] || seen[marker] {
			s.t.Errorf("%s ran; permitted: %t, in the log: %t, had run before: %t", marker, s.permitted[marker], recorded[marker], seen[marker])
		}
		seen[marker] = true
	}
	return len(seen)
}
