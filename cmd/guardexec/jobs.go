package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/jobs"
	"github.com/guardexec/guardexec/internal/exec/terminal"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

func jobCommands(a *app) []*cobra.Command {
	return []*cobra.Command{psCommand(a), logsCommand(a), waitCommand(a), sendCommand(a), killCommand(a)}
}

// withJobs completes a command that works on a session's jobs.
func (a *app) withJobs(cmd *cobra.Command, work func(ctx context.Context, table *guardexec.Jobs, args []string) error) *cobra.Command {
	a.addOperatorFlags(cmd)
	all := cmd.Flags().Bool("all", false, "reach the jobs of every session (for people)")
	node := cmd.Flags().String("node", "", "reach the jobs on every member of the node with this `name`")
	cmd.MarkFlagsMutuallyExclusive("all", "node")
	open := func() (*guardexec.Jobs, error) {
		if !*all {
			guard, err := a.guard()
			if err != nil {
				return nil, err
			}
			if cmd.Flags().Changed("node") {
				return guard.NodeJobs(*node)
			}
			return guard.Jobs()
		}
		if err := a.refuseIfGuarded(); err != nil {
			return nil, err
		}
		settings, err := a.config()
		return &guardexec.Jobs{Store: jobs.OpenAll(settings)}, err
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		table, err := open()
		if err != nil {
			return err
		}
		return work(cmd.Context(), table, args)
	}
	return cmd
}

func psCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "ps", Short: "List background jobs", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print an array of jobs")
	return a.withJobs(cmd, func(ctx context.Context, table *guardexec.Jobs, _ []string) error {
		list, err := table.List(ctx)
		if err != nil {
			return err
		}
		if *asJSON {
			return a.printJSON(list)
		}
		if len(list) == 0 {
			a.say("this session has no jobs within reach; --session names another, --node asks a node, and --all lists every one here")
			return nil
		}
		out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(out, "JOB\tSTATE\tSTARTED\tSESSION\tCOMMAND")
		for _, job := range list {
			command := job.Command
			if job.Node != "" {
				command = "[node " + job.Node + "] " + command
			}
			if job.Description != "" {
				command += fmt.Sprintf("   (the requester says: %s)", job.Description)
			}
			fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\n",
				job.ID, stateOf(job), job.Started.Local().Format(time.Stamp), safetext.Line(job.Session), safetext.Line(command))
		}
		return out.Flush()
	})
}

func stateOf(job jobs.Job) string {
	state := job.Status
	if job.Status == jobs.Pending && job.Approval != nil {
		state += " (request " + safetext.Line(job.Approval.ID) + ")"
	}
	if job.Failure != "" {
		state += " " + job.Failure
	}
	if job.ExitCode != nil {
		state += fmt.Sprintf(" (%d)", *job.ExitCode)
	}
	return state
}

func logsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "logs JOB", Short: "Print a job's output", Args: cobra.ExactArgs(1),
		Long: `Print a job's output. JOB may be any unique start of its id. What comes from a terminal, or goes to
one, is cleaned unless --raw is given. A JSON page holds up to 50,000 bytes, with nextOffset, more and
dropped. Offsets count from the job's first byte, even once the start of its log has been dropped.`,
	}
	flags := cmd.Flags()
	tail := flags.Uint("tail", 0, "start this many `lines` before the end")
	offset := flags.Uint64("offset", 0, "start at this `byte`")
	follow := flags.BoolP("follow", "f", false, "go on until the job ends")
	raw := flags.Bool("raw", false, "keep escape sequences and control characters, even on a terminal")
	asJSON := flags.Bool("json", false, "print one page, cleaned, with the offset of the next; with --follow, a page a line")
	cmd.MarkFlagsMutuallyExclusive("tail", "offset")
	return a.withJobs(cmd, func(ctx context.Context, table *guardexec.Jobs, args []string) (err error) {
		start := int64(min(*offset, math.MaxInt64))
		if flags.Changed("tail") {
			if start, err = table.TailOffset(ctx, args[0], int(min(*tail, math.MaxInt))); err != nil {
				return err
			}
		}
		show := func(page jobs.Output) bool {
			err = a.printLog(page, *asJSON, *raw)
			return err == nil && (*follow || page.More && !*asJSON)
		}
		page, readErr := table.Read(ctx, args[0], start)
		if readErr == nil && show(page) {
			_, readErr = table.Follow(ctx, page.Job.ID, page.Next, show)
		}
		if job := page.Job; !*asJSON && job.Approval != nil && job.PID == 0 && (!*follow || !job.Live()) {
			a.say("job %s is %s, and has no output: %s", job.ID, job.Status, job.Reason)
		}
		return errors.Join(readErr, err)
	})
}

func (a *app) printLog(page jobs.Output, asJSON, raw bool) error {
	if asJSON {
		return a.printJSON(page)
	}
	if page.Dropped > 0 {
		a.say("%d earlier bytes are no longer kept; jobs.log_size is the limit", page.Dropped)
	}
	if !raw && (page.Job.Pty || term.IsTerminal(int(a.stdout.Fd()))) {
		page.Raw = []byte(safetext.Output(page.Text))
	}
	_, err := a.stdout.Write(page.Raw)
	return err
}

func waitCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "wait JOB", Short: "Wait for a job to end, or to print a text", Args: cobra.ExactArgs(1),
		Long: `Wait for a job to end, and exit with its status. Giving up exits 124 and leaves the job running.

With --for, print the first line that holds the text and exit 0. If the job ends without one, exit with its status, or 1 in place of 0.`,
	}
	var timeout config.Duration
	cmd.Flags().Var(&timeout, "timeout", "give up after this long")
	text := cmd.Flags().String("for", "", "return when the output holds this `text`")
	offset := cmd.Flags().Uint64("offset", 0, "with --for, search from this `byte`")
	asJSON := cmd.Flags().Bool("json", false, "print the job as JSON")
	return a.withJobs(cmd, func(ctx context.Context, table *guardexec.Jobs, args []string) (err error) {
		if cmd.Flags().Changed("timeout") {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Duration(timeout))
			defer cancel()
		}
		var job jobs.Job
		var line string
		if *text == "" {
			job, err = table.Wait(ctx, args[0])
		} else {
			job, line, err = table.WaitFor(ctx, args[0], int64(min(*offset, math.MaxInt64)), *text)
		}
		if err != nil && (job.ID == "" || !errors.Is(err, context.DeadlineExceeded)) {
			return err
		}
		if *asJSON {
			if err := a.printJSON(job); err != nil {
				return err
			}
		} else if line != "" {
			fmt.Fprintln(a.stdout, safetext.Output(line))
		}
		return a.waitStatus(job, *text, line)
	})
}

func (a *app) waitStatus(job jobs.Job, wanted, line string) error {
	status := guardexec.Result{Status: guardexec.Status(job.Status), ExitCode: job.ExitCode}.ExitStatus()
	for _, warning := range job.Warnings {
		a.sayWarning(warning)
	}
	switch {
	case line != "":
		return nil
	case job.Live():
		a.say("gave up waiting; job %s is still %s", job.ID, job.Status)
		return exitStatus(guardexec.ExitTimedOut)
	case wanted != "":
		if job.PID == 0 && job.Reason != "" {
			a.say("%s", job.Reason)
		}
		a.say("job %s ended without printing %q", job.ID, wanted)
		return exitStatus(max(status, 1))
	case job.Reason != "":
		a.say("%s", job.Reason)
	}
	return exitStatus(status)
}

func sendCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "send JOB [TEXT]", Short: "Give a job a line of input, or press keys", Args: cobra.RangeArgs(1, 2),
		Long: `Give a job a line of input, or press keys. Its input is open if it has a pseudo-terminal, or was
started with --background and no stdin, and is not waiting for approval. On pipes, ctrl_c and ctrl_z are
signals and ctrl_d closes the input. The next send resumes a job that ctrl_z has stopped.

Keystrokes cannot be judged. So starting a shell or interpreter that reads them asks, and each send is
recorded first: the keys by name, and the text by size and hash, since it may be a password.`,
	}
	var input jobs.Input
	noNewline := cmd.Flags().BoolP("no-newline", "n", false, "send the text without a newline")
	cmd.Flags().BoolVar(&input.EOF, "eof", false, "then close the job's input")
	cmd.Flags().StringSliceVar(&input.Keys, "key", nil, "press a `key` (repeatable): "+terminal.KeyNames)
	return a.withJobs(cmd, func(ctx context.Context, table *guardexec.Jobs, args []string) error {
		if len(args) == 1 && len(input.Keys) == 0 && !input.EOF {
			return errors.New("give a TEXT, --key or --eof")
		}
		input.Text, input.Newline = strings.Join(args[1:], ""), len(args) == 2 && !*noNewline
		return table.Send(ctx, args[0], input)
	})
}

func killCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "kill JOB", Short: "End a job and all that it started, or withdraw a pending one", Args: cobra.ExactArgs(1)}
	asJSON := cmd.Flags().Bool("json", false, "print the job as JSON")
	return a.withJobs(cmd, func(ctx context.Context, table *guardexec.Jobs, args []string) error {
		job, err := table.Kill(ctx, args[0])
		if err == nil && *asJSON {
			return a.printJSON(job)
		}
		if err == nil {
			a.say("job %s has ended: %s", job.ID, stateOf(job))
		}
		return err
	})
}
