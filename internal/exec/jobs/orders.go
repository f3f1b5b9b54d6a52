package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/exec/terminal"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

const maxInput = 1 << 20

// Input is something to send to a job: its text, then its keys, then the end of input.
type Input struct {
	Text string `json:"text,omitempty"`
	// Newline ends Text as the Enter key would.
	Newline bool `json:"newline,omitempty"`
	// Keys are named like enter, up, page_down and ctrl_c.
	Keys []string `json:"keys,omitempty"`
	EOF  bool     `json:"eof,omitempty"`
}

type order struct {
	Input
	// Bytes stands for Text, in which JSON would replace what is not UTF-8.
	Bytes []byte `json:"bytes,omitempty"`
	Kill  bool   `json:"kill,omitempty"`
}

// Send gives input to a job, once that is in the audit log. The log gets the
// text's size and hash, not the text, which may be a password.
func (t *Table) Send(ctx context.Context, id string, input Input) error {
	job, err := t.running(ctx, id)
	if err != nil {
		return err
	}
	if len(input.Text) > maxInput || len(input.Keys) > maxInput>>10 {
		return errors.New("the input is past the limit of 1 MiB or 1024 keys")
	}
	onlyInterrupts := input.Text == "" && !input.Newline
	for _, name := range input.Keys {
		key, err := terminal.Key(name, false)
		if err != nil {
			return err
		}
		onlyInterrupts = onlyInterrupts && key == ctrlC
	}
	if !job.InputOpen && !onlyInterrupts {
		return fmt.Errorf("the input of job %s is closed; only a job started with background and no stdin, or with pty, keeps it open", job.ID)
	}
	record := t.orderRecord(job, audit.JobInput)
	record.Stdin, record.Reason = audit.Describe([]byte(input.Text)), input.describe()
	if err := auditlog.Append(ctx, t.config, record); err != nil {
		return err
	}
	return t.order(ctx, job, order{Input: input})
}

func (i Input) describe() string {
	var parts []string
	if len(i.Keys) > 0 {
		parts = append(parts, "keys "+strings.Join(i.Keys, ", "))
	}
	if i.EOF {
		parts = append(parts, "end of input")
	}
	return strings.Join(parts, "; ")
}

// Kill ends a job's whole tree and returns the job when it has ended. A pending
// job's request is withdrawn. A job
// that has ended already is left as it is.
func (t *Table) Kill(ctx context.Context, id string) (Job, error) {
	job, err := t.Get(ctx, id)
	if err != nil || !job.Live() {
		return job, err
	}
	// A log that cannot be written must not keep a command running.
	_ = auditlog.Append(ctx, t.config, t.orderRecord(job, audit.JobKilled))
	if err := t.order(ctx, job, order{Kill: true}); err != nil && !errors.Is(err, errNobodyListens) {
		return job, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(t.config.Run.Grace)+30*time.Second)
	defer cancel()
	return Control{t}.Wait(ctx, job.ID)
}

func (t *Table) running(ctx context.Context, id string) (Job, error) {
	job, err := t.Get(ctx, id)
	if err == nil && !job.Live() {
		err = fmt.Errorf("job %s has ended", job.ID)
	} else if err == nil && job.Status == Pending {
		err = fmt.Errorf("job %s has not started, since it waits for approval", job.ID)
	}
	return job, err
}

func (t *Table) orderRecord(job Job, event audit.Event) audit.Record {
	record := job.record(event)
	record.Agent = cmp.Or(t.agent, job.Agent)
	return record
}

func (t *Table) order(ctx context.Context, job Job, message order) error {
	dir := t.folder(job.ID)
	message.Bytes, message.Text = []byte(message.Text), ""
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	unlock, err := statefile.Lock(ctx, dir.path("lock"), lockWait)
	if err != nil {
		return err
	}
	defer unlock()
	pipe, err := dir.dial()
	if err != nil {
		return err
	}
	defer pipe.Close()
	_ = pipe.SetWriteDeadline(time.Now().Add(lockWait))
	// The first line feed ends whatever a sender that was killed left unfinished.
	_, err = fmt.Fprintf(pipe, "\n%s\n", data)
	return err
}
