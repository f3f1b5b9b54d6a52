package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/api/schema"
	"github.com/guardexec/guardexec/internal/exec/jobs"
	"github.com/guardexec/guardexec/internal/exec/terminal"
)

const (
	defaultJobWait = 30 * time.Second
	maxJobWait     = 10 * time.Minute
	// headBytes is how much of the start wait keeps of output that is longer than a page.
	headBytes = jobs.PageSize / 5
)

type processInput struct {
	Action    string   `json:"action"`
	JobID     string   `json:"jobId,omitempty" jsonschema:"The job, for every action but list."`
	Text      string   `json:"text,omitempty" jsonschema:"For write and submit, the input. For wait, return as soon as new output holds this."`
	Keys      []string `json:"keys,omitempty"`
	EOF       bool     `json:"eof,omitempty" jsonschema:"For write and submit: then close the job's input."`
	Offset    int64    `json:"offset,omitempty" jsonschema:"For log: the byte to start at, such as an earlier nextOffset."`
	Tail      int      `json:"tail,omitempty" jsonschema:"For log: start this many lines before the end."`
	TimeoutMs int64    `json:"timeoutMs,omitempty" jsonschema:"For wait: give up after this long and leave the job running. The default is 30000, the most 600000."`
}

// processOutput has Jobs for list, and Job for every other action.
type processOutput struct {
	Jobs []guardexec.Job `json:"jobs,omitzero"`
	Job  *guardexec.Job  `json:"job,omitempty"`
	// Output and the fields after it come with poll, log and wait.
	Output     *string `json:"output,omitempty" jsonschema:"stdout and stderr, as they came."`
	NextOffset int64   `json:"nextOffset,omitempty" jsonschema:"Where log goes on after this output."`
	More       bool    `json:"more,omitempty" jsonschema:"Whether more output is ready now."`
	Dropped    int64   `json:"dropped,omitempty" jsonschema:"How many bytes before this output are no longer kept."`
	Match      string  `json:"match,omitempty" jsonschema:"The first new line that holds the text of wait, or one that exec was told to watch."`
}

func processTool() *mcp.Tool {
	input := schema.Input[processInput]()
	input.Properties["action"].Enum = []any{"list", "poll", "log", "wait", "kill", "write", "submit", "key"}
	input.Properties["keys"].Description = "For key, the keys to press in order: " + terminal.KeyNames + "."
	return &mcp.Tool{
		Name: "process", Title: "Manage background jobs",
		Description: `Work with the background jobs that exec has started in this session.

- list: all jobs and their status. A pending job waits for a person, and starts by itself once approved.
- poll: a job's status and its new output, at once. Output is new until poll or wait has returned it.
- wait: the same, once the job ends, or once new output holds text (such as "listening on" or a prompt) or one of exec's watch texts. Long output keeps its start and end. Prefer it to polling or sleeping.
- log: read any part of the output, by offset or tail.
- Input needs a job that was started with background. write: send text as it is. submit: send text and Enter. key: press keys, such as ctrl_c. Then wait or poll for the response.
- kill: end the job and all that it has started, or withdraw a pending one. Jobs outlive you, so kill those you no longer need.`,
		InputSchema: input, OutputSchema: schema.Output[processOutput](),
	}
}

func (s *server) process(ctx context.Context, call *mcp.CallToolRequest, in processInput) (_ *mcp.CallToolResult, out processOutput, err error) {
	table, err := s.guard.Jobs()
	if err != nil {
		return nil, out, err
	}
	if in.Action == "list" {
		jobs, err := table.List(ctx)
		return nil, processOutput{Jobs: append([]guardexec.Job{}, jobs...)}, err
	}
	if in.JobID == "" {
		return nil, out, fmt.Errorf("%s needs a jobId; the action list shows them", in.Action)
	}
	job, err := table.Get(ctx, in.JobID)
	if errors.Is(err, jobs.ErrNoJob) {
		return nil, out, fmt.Errorf("%w %.40q; the action list shows its jobs", jobs.ErrNoJob, in.JobID)
	} else if err != nil {
		return nil, out, err
	}
	switch in.JobID = job.ID; in.Action {
	case "poll":
		out, err = s.poll(ctx, table, job.ID)
	case "log":
		out, err = readLog(ctx, table, in)
	case "wait":
		defer reportProgress(ctx, call, "waiting for job "+job.ID).stop()
		out, err = s.wait(ctx, table, in)
	case "kill":
		job, err = table.Kill(ctx, job.ID)
		out.Job = &job
	default:
		out.Job, err = &job, send(ctx, table, in)
	}
	return nil, out, err
}

func readLog(ctx context.Context, table *guardexec.Jobs, in processInput) (_ processOutput, err error) {
	switch {
	case in.Offset < 0 || in.Tail < 0 || in.Offset > 0 && in.Tail > 0:
		return processOutput{}, errors.New("give a positive offset or a positive tail, not both")
	case in.Tail > 0:
		if in.Offset, err = table.TailOffset(ctx, in.JobID, in.Tail); err != nil {
			return processOutput{}, err
		}
	}
	page, err := table.Read(ctx, in.JobID, in.Offset)
	return processOutput{Job: &page.Job, Output: &page.Text, NextOffset: page.Next, More: page.More, Dropped: page.Dropped}, err
}

// unread returns the offset of a job's new output.
func (s *server) unread(id string) int64 {
	stored, _ := s.read.Load(id)
	offset, _ := stored.(int64)
	return offset
}

func (s *server) poll(ctx context.Context, table *guardexec.Jobs, id string) (processOutput, error) {
	out, err := readLog(ctx, table, processInput{JobID: id, Offset: s.unread(id)})
	if err == nil {
		s.read.Store(id, out.NextOffset)
		out.Match = firstLineWith(*out.Output, s.watched(id))
	}
	return out, err
}

func (s *server) watched(id string) []string {
	stored, _ := s.watches.Load(id)
	texts, _ := stored.([]string)
	return slices.Clone(texts)
}

func firstLineWith(output string, texts []string) string {
	for line := range strings.Lines(output) {
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(line, text) }) {
			return strings.TrimSuffix(line, "\n")
		}
	}
	return ""
}

// startAndEnd is poll that leaves out the middle of long output, since a failure comes last.
func (s *server) startAndEnd(ctx context.Context, table *guardexec.Jobs, id string) (processOutput, error) {
	from := s.unread(id)
	first, err := s.poll(ctx, table, id)
	if err != nil || !first.More {
		return first, err
	}
	end, err := table.TailOffset(ctx, id, 0)
	if err != nil {
		return first, err
	}
	s.read.Store(id, max(from, end-(jobs.PageSize-headBytes)))
	last, err := s.poll(ctx, table, id)
	if err != nil {
		return first, err
	}
	head := (*first.Output)[:min(len(*first.Output), headBytes)]
	joined := fmt.Sprintf("%s\n[output left out; the action log reads all of it, from offset %d]\n%s", head, from, *last.Output)
	last.Output, last.Dropped = new(strings.ToValidUTF8(joined, "")), first.Dropped
	return last, nil
}

func (s *server) wait(ctx context.Context, table *guardexec.Jobs, in processInput) (_ processOutput, err error) {
	limit := time.Duration(min(in.TimeoutMs, maxJobWait.Milliseconds())) * time.Millisecond
	patience, cancel := context.WithTimeout(ctx, cmp.Or(limit, defaultJobWait))
	defer cancel()
	var match string
	texts := s.watched(in.JobID)
	if in.Text != "" {
		texts = append(texts, in.Text)
	}
	if len(texts) == 0 {
		_, err = table.Wait(patience, in.JobID)
	} else {
		_, match, err = table.WaitFor(patience, in.JobID, s.unread(in.JobID), texts...)
	}
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return processOutput{}, err
	}
	out, err := s.startAndEnd(ctx, table, in.JobID)
	out.Match = cmp.Or(match, out.Match)
	return out, err
}

func send(ctx context.Context, table *guardexec.Jobs, in processInput) error {
	switch {
	case in.Action == "key" && len(in.Keys) == 0:
		return errors.New("key needs keys: " + terminal.KeyNames)
	case in.Action == "write" && in.Text == "" && !in.EOF:
		return errors.New("write needs text or eof")
	}
	return table.Send(ctx, in.JobID, guardexec.JobInput{Text: in.Text, Newline: in.Action == "submit", Keys: in.Keys, EOF: in.EOF})
}
