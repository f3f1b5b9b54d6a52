package guardexec

import (
	"context"
	"encoding/json"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/jobs"
	"github.com/guardexec/guardexec/internal/service"
)

func TestCancellingARunEndsItAndItsEvents(t *testing.T) {
	guard := newSite(t).guard(Options{})
	ctx, cancel := context.WithCancel(t.Context())
	var types []EventType // a late or overlapping call would be a data race
	result, err := guard.Run(ctx, Request{Command: "yes"}, RunOptions{OnEvent: func(event Event) {
		if types = slices.Compact(append(types, event.Type)); event.Type == EventOutput {
			cancel()
		}
	}})
	cancel()
	if err != nil || result.Failure != "aborted" || !slices.Equal(types, []EventType{EventDecision, EventStarted, EventOutput}) {
		t.Errorf("failure %q, events %v, %v", result.Failure, types, err)
	}
}

func TestAnOutcomeThatCannotBeRecordedIsAWarning(t *testing.T) {
	s := newSite(t)
	const state = "home/.local/state/guardexec"
	result, err := s.guard(Options{}).Run(t.Context(), Request{Command: "exit 3"}, RunOptions{OnEvent: func(event Event) {
		if event.Type == EventStarted && os.RemoveAll(s.root+"/"+state) == nil {
			s.write(state, "a file in place of the directory")
		}
	}})
	if err != nil || result.ExitStatus() != 3 || !strings.Contains(strings.Join(result.Warnings, ""), "not in the audit log") {
		t.Errorf("result %+v, %v", result, err)
	}
}

func TestAJobAnnouncesMatchesAndItsExit(t *testing.T) {
	guard := newSite(t).guard(Options{})
	settings, err := config.Load(guard.engine.Scope.Operator.Dirs)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := service.Connect(t.Context(), settings, service.Approver)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { conn.Close(); _, _ = service.Stop(context.Background(), settings) }()
	events, err := conn.SubscribeSync("guardexec.job.>")
	if err != nil || conn.Flush() != nil {
		t.Fatal(err)
	}
	request := Request{Command: "echo now listening; seq 1000; exit 3", Background: true, Watch: []string{"listening"}}
	result, err := guard.Run(t.Context(), request, RunOptions{})
	if err != nil {
		t.Fatal(err)
	}
	next := func(name string) (event jobs.Event) {
		message, err := events.NextMsg(time.Minute)
		if err != nil || message.Subject != "guardexec.job."+result.JobID+"."+name || json.Unmarshal(message.Data, &event) != nil {
			t.Fatalf("waiting for %s: %v, %v", name, message, err)
		}
		return event
	}
	if match := next("match"); match.Line != "now listening" {
		t.Errorf("match %+v", match)
	}
	if exit := next("exit"); *exit.ExitCode != 3 || len(exit.Output) != 400 || !strings.HasSuffix(exit.Output, "999\n1000\n") {
		t.Errorf("exit %+v", exit)
	}

	if result, err = guard.Run(t.Context(), Request{Command: "git push", Background: true}, RunOptions{}); err != nil {
		t.Fatal(err)
	}
	if pending := next("pending"); pending.ApprovalID != result.Approval.ID {
		t.Errorf("pending %+v", pending)
	}
	if err := guard.Withdraw(t.Context(), result.Approval.ID); err != nil {
		t.Fatal(err)
	}
	if exit := next("exit"); exit.Status != "denied" {
		t.Errorf("exit %+v", exit)
	}
}

// BenchmarkRun reports what its runs leave behind. Use -benchtime 1000x.
func BenchmarkRun(b *testing.B) {
	home := b.TempDir()
	guard, err := New(Options{Dir: b.TempDir(), SystemDir: home, Env: []string{"HOME=" + home, "PATH=/usr/bin:/bin"}})
	if err != nil {
		b.Fatal(err)
	}
	turn := 0
	run := func() {
		turn++
		if result, err := guard.Run(b.Context(), Request{Command: "echo hello", Pty: turn%2 == 0}, RunOptions{}); result.Stdout != "hello\n" {
			b.Fatal(result, err)
		}
	}
	count := func() (descriptors, goroutines int) {
		open, _ := os.ReadDir("/dev/fd")
		return len(open), runtime.NumGoroutine()
	}
	run()
	descriptors, goroutines := count()
	for b.Loop() {
		run()
	}
	descriptorsNow, goroutinesNow := count()
	b.ReportMetric(float64(descriptorsNow-descriptors), "more-descriptors")
	b.ReportMetric(float64(goroutinesNow-goroutines), "more-goroutines")
}
