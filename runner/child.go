package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/exec/helper"
	"github.com/guardexec/guardexec/internal/exec/proc"
)

const (
	defaultGrace = 2 * time.Second
	// helperPatience is how long past the grace period a helper may take to end a tree.
	helperPatience = 10 * time.Second
)

var errHelperLost = errors.New("guardexec's helper process was killed")

// child is a running command, as seen through its helper.
type child struct {
	command *Command
	streams *streams
	helper  *os.Process
	conn    *helper.Conn
	grace   time.Duration
	// witness is set when the command shares the caller's process group.
	witness *helper.Witness
	// reports is closed when the helper has no more to say.
	reports chan helper.Message
	// overdue fires if the helper has not ended the tree in time.
	overdue <-chan time.Time
	exited  bool
	exit    Exit
}

func startChild(c *Command, path string, streams *streams) (*child, error) {
	spec := helper.Command{
		Path: path, Dir: c.Dir, Argv: c.Argv, Env: c.Env, Gate: helper.NoGate, Grace: cmp.Or(c.Grace, defaultGrace),
		ShareGroup:    c.Foreground && c.Terminal == nil && helper.HasControllingTerminal(),
		Terminal:      c.Terminal != nil,
		KeepInherited: c.Foreground,
	}
	for _, file := range append(streams.theirs[:], c.ExtraFiles...) {
		spec.Files = append(spec.Files, int(file.Fd()))
	}
	if c.Gate != nil {
		spec.Gate = int(c.Gate.Fd())
	}
	var witness *helper.Witness
	if spec.ShareGroup && c.Signals != nil {
		witness, _ = helper.StartWitness() // without one, the command gets Ctrl-C twice
	}
	process, conn, err := helper.Start(c.Mark, spec.ShareGroup)
	if err != nil {
		witness.Close()
		return nil, fmt.Errorf("starting the helper process: %w", err)
	}
	ch := &child{
		command: c, streams: streams, helper: process, conn: conn, grace: spec.Grace, witness: witness, reports: make(chan helper.Message),
	}
	go ch.receiveReports()
	if err := conn.Send(spec.Message()); err != nil {
		_ = process.Kill()
		ch.release()
		return nil, fmt.Errorf("instructing the helper process: %w", err)
	}
	if c.Terminal != nil && c.Terminal.borrowed != nil {
		ch.order(*c.Terminal.borrowed)
	}
	return ch, nil
}

func (ch *child) receiveReports() {
	defer close(ch.reports)
	for {
		report, err := ch.conn.Receive()
		if err != nil {
			return
		}
		ch.reports <- report
	}
}

// await follows the command until the helper is done with its tree.
func (ch *child) await(ctx context.Context) Exit {
	cancelled := ctx.Done()
	timeout, idle := after(ch.command.Timeout), after(ch.command.IdleTimeout)
	for {
		select {
		case report, open := <-ch.reports:
			if !open {
				return ch.abandoned()
			}
			if last := ch.handle(report); last {
				return ch.outcome()
			}
		case sig := <-ch.command.Signals:
			ch.forward(sig)
		case <-cancelled:
			cancelled = nil
			ch.end(Aborted, context.Cause(ctx))
		case <-timeout:
			ch.end(Timeout, nil)
		case <-idle:
			if left := ch.command.IdleTimeout - ch.streams.quietFor(); left > 0 {
				idle = after(left)
			} else {
				ch.end(IdleTimeout, nil)
			}
		case <-ch.overdue:
			return ch.abandoned()
		}
	}
}

// after is time.After, except that zero means never.
func after(d time.Duration) <-chan time.Time {
	if d <= 0 {
		return nil
	}
	return time.After(d)
}

func (ch *child) handle(report helper.Message) (last bool) {
	switch report.Kind {
	case helper.Failed:
		errno := syscall.Errno(report.Number)
		err := fmt.Errorf("%s: %w", report.Text[0], errno)
		if report.Text[0] == helper.StepExec {
			err = lateExecFailure(ch.command.Argv[0], errno)
		}
		ch.exit, ch.exited = failedToStart(err), true
	case helper.Started:
		if ch.command.Started != nil {
			ch.command.Started(report.Number)
		}
		ch.streams.start()
	case helper.Stopped:
		if ch.command.Suspended != nil {
			ch.command.Suspended()
			ch.forward(syscall.SIGCONT)
		}
	case helper.Exited:
		status := syscall.WaitStatus(report.Number)
		ch.exited, ch.exit.Code = true, status.ExitStatus()
		if status.Signaled() {
			ch.exit.Signal = status.Signal()
		}
	case helper.Ended:
		ch.exit.Ended = append(ch.exit.Ended, Process{report.Number, report.Text[0]})
	case helper.Detached:
		ch.exit.Detached = append(ch.exit.Detached, Process{report.Number, report.Text[0]})
	}
	return report.Kind == helper.Failed || report.Kind == helper.Done
}

// order ignores errors: a helper that has gone is noticed by receiveReports.
func (ch *child) order(m helper.Message) { _ = ch.conn.Send(m) }

func (ch *child) forward(sig os.Signal) {
	if sig == syscall.SIGTERM {
		ch.end("", nil)
	} else if number, ok := sig.(syscall.Signal); ok && !ch.witness.Saw(number) {
		ch.order(helper.Message{Kind: helper.Signal, Number: int(number)})
	}
}

func (ch *child) cutShort() bool { return ch.overdue != nil }

// end has the tree ended. The first cause is the one that is reported.
func (ch *child) end(failure Failure, cause error) {
	if ch.cutShort() {
		return
	}
	ch.overdue = time.After(ch.grace + helperPatience)
	if !ch.exited {
		ch.exit.Failure, ch.exit.Err = failure, cause
	}
	ch.order(helper.Message{Kind: helper.End})
	_ = ch.helper.Signal(syscall.SIGCONT) // the command may have stopped it
}

// abandoned kills what can still be found of a tree whose helper is dead or
// stuck. The helper is not yet reaped, so its PID names nobody else's session.
func (ch *child) abandoned() Exit {
	table, _ := proc.List()
	for i, p := range table {
		if p.Session == ch.helper.Pid {
			table[i].Parent = ch.helper.Pid
		}
	}
	for _, p := range proc.Descendants(table, ch.helper.Pid) {
		p.Signal(syscall.SIGKILL)
	}
	_ = ch.helper.Kill()
	if !ch.exited && ch.exit.Failure == "" {
		ch.exit.Failure, ch.exit.Err = Aborted, errHelperLost
	}
	return ch.outcome()
}

func (ch *child) outcome() Exit {
	exit := ch.exit
	if !ch.exited {
		exit.Signal = syscall.SIGKILL
	}
	if exit.Signal != 0 {
		exit.Code, exit.Failure = codeSignalBase+int(exit.Signal), cmp.Or(exit.Failure, Signaled)
	}
	if exit.Failure == Timeout || exit.Failure == IdleTimeout {
		exit.Code = codeTimeout
	}
	return exit
}

// leaveOutput gives the helper the pipes that detached processes still hold.
func (ch *child) leaveOutput(pipes []*os.File) {
	order := helper.Message{Kind: helper.Discard}
	for _, pipe := range pipes {
		order.Files = append(order.Files, int(pipe.Fd()))
	}
	ch.order(order)
}

// release reaps the helper, which stays for as long as detached processes do.
func (ch *child) release() {
	ch.witness.Close()
	ch.conn.Close()
	for range ch.reports { // until receiveReports has seen the close
	}
	reap := func() { _, _ = ch.helper.Wait() }
	switch {
	case len(ch.exit.Detached) > 0:
		go reap()
	case ch.command.Later != nil:
		ch.command.Later(reap)
	default:
		reap()
	}
}
