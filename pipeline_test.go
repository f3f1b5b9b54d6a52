package guardexec

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/policy"
)

// watchedEvaluator counts readings of the configuration, and can panic over the policy.
type watchedEvaluator struct {
	pipeline.Evaluator
	readings atomic.Int64
	panics   bool
}

func (w *watchedEvaluator) Config(ctx context.Context, dirs config.Dirs) (*config.Config, error) {
	w.readings.Add(1)
	return w.Evaluator.Config(ctx, dirs)
}

func (w *watchedEvaluator) Policy(view scope.View) (pipeline.Policy, error) {
	if w.panics {
		panic("broken evaluator")
	}
	return w.Evaluator.Policy(view)
}

func newGatedSite(t *testing.T) site {
	t.Helper()
	if err := gate.Available(); err != nil {
		t.Skip(err)
	}
	return newSite(t)
}

// stored returns the text of all files in the state directory.
func (s site) stored() string {
	s.t.Helper()
	var all strings.Builder
	state := os.DirFS(s.root + "/home/.local/state/guardexec")
	err := fs.WalkDir(state, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(state, path)
		all.Write(data)
		return err
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return all.String()
}

func TestAnExecGetsNoCreditForMaskingAndItsFailureHidesInheritedValues(t *testing.T) {
	const value = "lilac-harbour-nineteen"
	s := newGatedSite(t)
	guard := s.guard(Options{}, "GREETING="+value)
	guard.engine.Informers = []pipeline.Informer{func(_ context.Context, _ scope.View, input *policy.Input) error {
		if input.Request.Enforced.Masked == input.Request.Intercepted {
			t.Errorf("%s: masked is %v", input.Request.Command, input.Request.Enforced.Masked)
		}
		if input.Request.Intercepted {
			return errors.New("broken informer")
		}
		return nil
	}}
	result, _ := guard.Run(t.Context(), Request{Command: `basename "$GREETING"`, WaitMs: new(int64(0))}, RunOptions{})
	if len(result.Intercepted) != 1 || result.Stdout != "" {
		t.Fatalf("the exec was not refused: %+v", result)
	}
	if log := s.stored(); !strings.Contains(log, "broken informer") || strings.Contains(log, value) {
		t.Errorf("the log holds:\n%s", log)
	}
}

func TestAuditingExecsDoesNotReadTheSettingsForEach(t *testing.T) {
	const execs = 40
	s := newGatedSite(t)
	s.write("home/.config/guardexec/config.toml", "audit_execs = true\n")
	guard := s.guard(Options{})
	evaluator := &watchedEvaluator{Evaluator: guard.engine.Evaluator}
	guard.engine.Evaluator = evaluator
	result, err := guard.Run(t.Context(), Request{Command: strings.Repeat("uname;", execs), WaitMs: new(int64(0))}, RunOptions{})
	if recorded := strings.Count(s.stored(), `"exec.intercepted"`); err != nil || recorded != execs {
		t.Fatalf("%d records: %+v, %v", recorded, result, err)
	}
	if readings := evaluator.readings.Load(); readings > execs {
		t.Errorf("%d readings for %d execs", readings, execs)
	}
}

func TestAPanicIsRecordedWithItsRequest(t *testing.T) {
	s := newSite(t)
	guard := s.guard(Options{})
	guard.engine.Evaluator = &watchedEvaluator{Evaluator: guard.engine.Evaluator, panics: true}
	result, err := guard.Authorize(t.Context(), Request{Command: "echo unlucky"}, AuthorizeOptions{})
	if log := s.stored(); err == nil || result.ID == "" || !strings.Contains(log, "echo unlucky") {
		t.Errorf("%+v, %v; the log holds:\n%s", result, err, log)
	}
}

func TestARunsDecisionIsRecordedOnceWhetherOrNotItStarts(t *testing.T) {
	for next, follow := range map[string]func(*pipeline.Pipeline, pipeline.Permit){
		"exec.started":    func(p *pipeline.Pipeline, permit pipeline.Permit) { p.Run(t.Context(), permit, api.RunOptions{}) },
		"command.blocked": func(p *pipeline.Pipeline, permit pipeline.Permit) { p.Abandon(t.Context(), permit, errors.New("no")) },
	} {
		t.Run(next, func(t *testing.T) {
			s := newSite(t)
			p := s.guard(Options{}).engine.Pipeline
			call := p.Command(api.Request{Command: "true"})
			call.Enforced = true
			judged, err := p.Check(t.Context(), call)
			if err != nil {
				t.Fatal(err)
			}
			permit, _ := p.Authorize(t.Context(), judged, api.AuthorizeOptions{})
			follow(p, permit)
			log := s.stored()
			if before, _, found := strings.Cut(log, next); !found || !strings.Contains(before, "command.allowed") || strings.Count(log, "command.allowed") != 1 {
				t.Errorf("before %s, the log holds:\n%s", next, log)
			}
		})
	}
}
