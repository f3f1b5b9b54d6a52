package guardexec

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/guardexec/guardexec/internal/capture"
	"github.com/guardexec/guardexec/internal/jobs"
	"github.com/guardexec/guardexec/internal/proc"
	"github.com/guardexec/guardexec/internal/tokenmask"
	"github.com/guardexec/guardexec/secrets"
)

// jobProcessName is argv[0] of a job's process, whose stdin is a socket to its caller.
const jobProcessName = "guardexec-job"

func init() {
	if len(os.Args) == 1 && os.Args[0] == jobProcessName {
		proc.CloseInherited()
		serveJob(os.Stdin)
		os.Exit(0)
	}
}

// jobCaller is the caller as a job's process sees it, until it has its result.
type jobCaller struct {
	mutex sync.Mutex
	link  *json.Encoder
	// letGo is set once the caller has been told that the command is a job.
	letGo bool
}

func (c *jobCaller) report(report jobReport) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.link == nil {
		return
	}
	_ = c.link.Encode(report) // a caller that has gone is noticed by listen
	if report.Result != nil {
		c.link, c.letGo = nil, report.Result.Status == StatusRunning
	}
}

// streams returns writers to both the log and the caller, who wants the two apart.
func (c *jobCaller) streams(log io.Writer) (stdout, stderr io.Writer) {
	var inTurn sync.Mutex
	write := func(data []byte, report jobReport) {
		inTurn.Lock()
		defer inTurn.Unlock()
		_, _ = log.Write(data)
		c.report(report)
	}
	return capture.WriterFunc(func(data []byte) { write(data, jobReport{Stdout: data}) }),
		capture.WriterFunc(func(data []byte) { write(data, jobReport{Stderr: data}) })
}

func (c *jobCaller) wasLetGo() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.letGo
}

func serveJob(link *os.File) {
	var order jobOrder
	messages, caller := json.NewDecoder(link), &jobCaller{link: json.NewEncoder(link)}
	if messages.Decode(&order) != nil {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	g, p, err := order.restore()
	var host *jobs.Host
	if err == nil {
		host, err = jobs.Create(ctx, p.config, p.job(), p.request.Watch)
	}
	if err != nil && !p.request.Background {
		caller.report(jobReport{Declined: err.Error()})
		return
	}
	if err != nil {
		result, _ := g.neverStarted(ctx, p, err)
		caller.report(jobReport{Result: &result})
		return
	}
	result := g.hostJob(ctx, p, order, host, caller, messages)
	// A caller that still waits gets the result itself, and must not find a job.
	caller.mutex.Lock()
	if !caller.letGo {
		host.Drop()
		_ = caller.link.Encode(jobReport{Result: &result})
		return
	}
	caller.mutex.Unlock()
	host.Finish(jobs.Outcome{
		Status: string(result.Status), ExitCode: result.ExitCode, ExitCodeMeaning: result.ExitCodeMeaning,
		Signal: result.Signal, Failure: result.Failure, Reason: result.Reason, Warnings: result.Warnings,
		Intercepted: jobInterceptions(result),
	})
}

func (o jobOrder) restore() (*Guard, *plan, error) {
	g := &Guard{operator: o.Operator, overruled: o.Overruled, dir: o.LaunchDir}
	for _, entry := range o.LaunchEnv {
		g.env = append(g.env, string(entry))
	}
	p := g.newPlan(o.Request, true)
	p.id, p.input, p.decision = o.Result.ID, o.Input, *o.Result.Decision
	for i, patterns := range o.Patterns {
		p.input.Facts.Commands[i].Patterns = patterns
	}
	err := g.prepare(p)
	if err == nil && p.dir != o.Dir {
		err = fmt.Errorf("the working directory %s has moved since the command was judged", o.Dir)
	}
	return g, p, err
}

func (o jobOrder) secretValues() (values []secrets.Secret) {
	for name, value := range o.Secrets {
		values = append(values, secrets.Secret{Name: name, Value: string(value)})
	}
	return values
}

// job is the plan's entry in the table. A command that may end in the
// foreground has its input closed as any other does, unless it has a terminal.
func (p *plan) job() jobs.Job {
	masker := tokenmask.New(p.request.text())
	return jobs.Job{
		RequestID: p.id, Agent: p.request.Agent, Session: p.request.Session, Cwd: p.dir, Pty: p.request.Pty,
		Command: masker.Command(), Description: masker.Value(p.request.Description),
		InputOpen: p.request.Pty || p.request.Background && p.request.Stdin == "",
	}
}

func (g *Guard) hostJob(ctx context.Context, p *plan, order jobOrder, host *jobs.Host, caller *jobCaller, messages *json.Decoder) Result {
	values := order.secretValues()
	running := order.Result
	running.Status, running.JobID, running.Warnings = StatusRunning, host.ID(), append([]string{}, running.Warnings...)
	running.Reason = fmt.Sprintf("the command runs as job %s. Follow it with logs or wait, and end it with kill.", host.ID())
	letGo := func() { caller.report(jobReport{Result: &running}) }

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	signals := make(chan os.Signal, 8)
	go caller.listen(messages, letGo, signals, cancel)
	go func() {
		for {
			select {
			case <-host.Killed:
				cancel(errors.New("the job was killed"))
				return
			case received := <-host.Signals:
				signals <- received
			}
		}
	}()

	log := io.Writer(host)
	if len(values) > 0 {
		// Readers clean the log without knowing the secrets, so it must be clean already.
		live := capture.NewLive(host, masking(values))
		defer live.Close()
		log = live
	}
	w := wiring{
		stdin:  strings.NewReader(p.request.Stdin),
		stdout: log, stderr: log, // one pipe keeps the order in which the command wrote
		signals: signals, timeout: p.timeout(false), screen: host.Screen, jobID: host.ID(),
		emit: func(event Event) {
			caller.report(jobReport{Event: &event})
			if event.Type == EventStarted {
				if host.Started(event.PID); p.request.Background {
					letGo()
				}
			}
		},
	}
	if !p.request.Background {
		w.stdout, w.stderr = caller.streams(log)
	}
	if p.job().InputOpen {
		w.stdin = io.MultiReader(w.stdin, host.Stdin)
	}
	return g.execute(ctx, p, values, w, order.Result)
}

// listen ends the command if its caller cancels, or vanishes before letting it go.
func (c *jobCaller) listen(messages *json.Decoder, letGo func(), signals chan<- os.Signal, cancel context.CancelCauseFunc) {
	for {
		var message jobSignal
		switch err := messages.Decode(&message); {
		case c.wasLetGo():
			return
		case err != nil || message == jobSignal(syscall.SIGKILL):
			cancel(errors.New("its caller cancelled it"))
			return
		case message == 0:
			letGo()
		default:
			signals <- syscall.Signal(message)
		}
	}
}
