package guardexec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"strings"
	"syscall"

	"github.com/guardexec/guardexec/internal/exec/joblink"
	"github.com/guardexec/guardexec/internal/exec/jobs"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

type jobCaller = joblink.Caller[Event, Result]

// serveJob is the main function of a job's process.
func serveJob() {
	var order jobOrder
	caller, err := joblink.Accept[Event, Result](&order)
	if err != nil {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	g, p, err := order.restore()
	var host *jobs.Host
	if err == nil {
		host, err = jobs.Create(ctx, p.config, p.job(), p.request.Watch)
	}
	if err != nil {
		caller.Decline(err)
		return
	}
	result := g.hostJob(ctx, p, order, host, caller)
	// A caller that still waits gets the result itself, and must not find a job.
	if caller.Keep() {
		host.Drop()
		caller.Answer(result)
		return
	}
	host.Finish(jobs.Outcome{
		Status: string(result.Status), ExitCode: result.ExitCode, ExitCodeMeaning: result.ExitCodeMeaning,
		Signal: result.Signal, Failure: result.Failure, Reason: result.Reason, Warnings: result.Warnings,
		Intercepted: jobInterceptions(result),
	})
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

func (g *Guard) hostJob(ctx context.Context, p *plan, order jobOrder, host *jobs.Host, caller *jobCaller) Result {
	running := order.Result
	running.Status, running.JobID, running.Warnings = StatusRunning, host.ID(), append([]string{}, running.Warnings...)
	running.Reason = fmt.Sprintf("the command runs as job %s. Follow it with logs or wait, and end it with kill.", host.ID())

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go caller.Listen(running, host.Signals, cancel)
	go func() {
		<-host.Killed
		cancel(errors.New("the job was killed"))
	}()

	values := order.secretValues()
	log := g.maskedLog(p, values, host)
	defer log.Close()
	w := wiring{
		stdout: log, stderr: log, // one pipe keeps the order in which the command wrote
		signals: host.Signals, timeout: p.timeout(false), screen: host.Screen, jobID: host.ID(),
		emit: func(event Event) {
			caller.Emit(event)
			if event.Type == EventStarted {
				if host.Started(event.PID); p.request.Background {
					caller.LetGo(running)
				}
			}
		},
	}
	if !p.request.Background {
		w.stdout, w.stderr = caller.Tee(log)
	}
	// With neither, the input is /dev/null: ripgrep would search an empty pipe in place of the files.
	if p.job().InputOpen {
		w.stdin = io.MultiReader(strings.NewReader(p.request.Stdin), host.Stdin)
	} else if p.request.Stdin != "" {
		w.stdin = strings.NewReader(p.request.Stdin)
	}
	return g.execute(ctx, p, values, w, order.Result)
}
