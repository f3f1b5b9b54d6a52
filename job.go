package guardexec

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/helper"
	"github.com/guardexec/guardexec/internal/jobs"
	"github.com/guardexec/guardexec/internal/proc"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/secrets"
)

// The types for working with background jobs.
type (
	// Jobs is a session's table of jobs. Its methods are List, Get, Read,
	// TailOffset, Follow, Wait, WaitFor, Send and Kill.
	Jobs      = jobs.Table
	Job       = jobs.Job
	JobInput  = jobs.Input
	JobOutput = jobs.Output
)

// Jobs returns the jobs of the operator's session.
func (g *Guard) Jobs() (*Jobs, error) {
	settings, err := config.Load(g.operator.Dirs)
	if err != nil {
		return nil, err
	}
	return jobs.Open(settings, g.operator.Agent, g.operator.Session), nil
}

// jobOrder hands an authorized plan to the process that will run it. That
// process resolves no secret, so starting one by hand gains nothing.
type jobOrder struct {
	Operator  operator          `json:"operator"`
	Overruled []operator        `json:"overruled"`
	LaunchDir string            `json:"launchDir"`
	LaunchEnv [][]byte          `json:"launchEnv"`
	Request   Request           `json:"request"`
	Dir       string            `json:"dir"`
	Input     policy.Input      `json:"input"`
	Patterns  [][]string        `json:"patterns"`
	Result    Result            `json:"result"`
	Secrets   map[string][]byte `json:"secrets"`
}

// jobReport is a message from a job's process to a caller that still waits.
type jobReport struct {
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	Event  *Event `json:"event,omitempty"`
	// Declined, as the only message, says why a command that need not be a job cannot be one.
	Declined string `json:"declined,omitempty"`
	// Result is the last message.
	Result *Result `json:"result,omitempty"`
}

// jobSignal is a later message from the caller: a signal to pass on, or zero to be let go.
type jobSignal syscall.Signal

// mayBecomeJob is false where the timeout would come first.
func (p *plan) mayBecomeJob(options RunOptions) bool {
	after, timeout := p.backgroundAfter(), p.timeout(options.Bounded)
	return p.request.Background || after > 0 && (timeout == 0 || after < timeout)
}

func (p *plan) backgroundAfter() time.Duration {
	return milliseconds(*cmp.Or(p.request.AutoBackgroundMs, new(int64)))
}

// runAsJob runs the plan in a detached process from its first byte, and relays
// its output until it ends or is left to run in the background.
func (g *Guard) runAsJob(ctx context.Context, p *plan, values []secrets.Secret, out *output, authorized Result) Result {
	link, err := startJobProcess()
	if err == nil {
		defer link.Close()
		err = json.NewEncoder(link).Encode(g.orderFor(p, values, authorized))
	}
	if err != nil {
		result, _ := g.neverStarted(ctx, p, fmt.Errorf("starting the job's process: %w", err))
		return result
	}
	relayed := make(chan jobReport, 1)
	go func() { relayed <- relay(link, out, authorized) }()
	var letGo <-chan time.Time
	if !p.request.Background {
		letGo = time.After(p.backgroundAfter())
	}
	tell := func(signal jobSignal) { _ = json.NewEncoder(link).Encode(signal) } // relay notices a process that has gone
	for cancelled := ctx.Done(); ; {
		select {
		case last := <-relayed:
			if last.Result != nil {
				return *last.Result
			}
			authorized.warn("the command ran in the foreground, since it could not become a job: " + last.Declined)
			return g.execute(ctx, p, values, out.foreground(p), authorized)
		case <-letGo:
			tell(0)
		case <-cancelled:
			cancelled, letGo = nil, nil
			tell(jobSignal(syscall.SIGKILL))
		case received := <-out.options.Signals:
			if number, ok := received.(syscall.Signal); ok {
				tell(jobSignal(number))
			}
		}
	}
}

func (g *Guard) orderFor(p *plan, values []secrets.Secret, authorized Result) jobOrder {
	order := jobOrder{
		Operator: g.operator, Overruled: g.overruled, LaunchDir: g.dir,
		Request: p.request, Dir: p.dir, Input: p.input, Result: authorized, Secrets: map[string][]byte{},
	}
	order.Result.warn(p.warnings...)
	for _, command := range p.input.Facts.Commands {
		order.Patterns = append(order.Patterns, command.Patterns)
	}
	// As bytes, because JSON would replace what is not UTF-8.
	for _, entry := range g.env {
		order.LaunchEnv = append(order.LaunchEnv, []byte(entry))
	}
	for _, secret := range values {
		order.Secrets[secret.Name] = []byte(secret.Value)
	}
	return order
}

// startJobProcess makes a child of the caller's, so the job keeps the caller's confinement.
func startJobProcess() (link *os.File, err error) {
	self, err := proc.Self()
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	link, theirs, err := helper.SocketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	process, err := os.StartProcess(self, []string{jobProcessName}, &os.ProcAttr{
		Dir: "/", Env: []string{}, Files: []*os.File{theirs, null, null}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, errors.Join(err, link.Close())
	}
	go func() { _, _ = process.Wait() }()
	return link, nil
}

// relay passes on what the job's process reports, and returns its last message.
func relay(link io.Reader, out *output, authorized Result) jobReport {
	for reports := json.NewDecoder(link); ; {
		var report jobReport
		if err := reports.Decode(&report); err != nil {
			authorized.Status, authorized.Failure = StatusFailed, "aborted"
			authorized.Reason = "guardexec's process for the command was killed, which ends the command. Part of its work may be done."
			return jobReport{Result: &authorized}
		}
		// A reader that has gone loses only its own copy; the job's log has the rest.
		switch {
		case report.Result != nil || report.Declined != "":
			return report
		case report.Event != nil:
			out.emit(*report.Event)
		case report.Stdout != nil:
			_, _ = cmp.Or(out.stdout, io.Discard).Write(report.Stdout)
		case report.Stderr != nil:
			_, _ = cmp.Or(out.stderr, io.Discard).Write(report.Stderr)
		}
	}
}
