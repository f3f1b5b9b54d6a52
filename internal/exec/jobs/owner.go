package jobs

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/capture"
	"github.com/guardexec/guardexec/internal/exec/terminal"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// Owner is a job as its own process sees it. As a writer, it takes the output.
type Owner struct {
	// Stdin carries what is sent, Signals the interrupts, and Killed the order to end.
	Stdin   io.Reader
	Signals chan os.Signal
	Killed  <-chan struct{}
	// Screen must be given the output of the job's pseudo-terminal.
	Screen *terminal.Headless

	dir       folder
	orders    *os.File
	announcer *announcer
	mutex     sync.Mutex
	job       Job
	log       logWriter
	logErr    error
	watched   *capture.Cleaner
	// suspended is set while the last input held Ctrl-Z.
	suspended bool
}

// AwaitedError says that another job already waits for the same approval, which is good for one run.
type AwaitedError struct{ JobID string }

func (e AwaitedError) Error() string { return "job " + e.JobID + " already waits for this approval" }

// Create enters a job in the table, as pending if it has an Approval. Job.InputOpen says whether it takes input.
func Create(ctx context.Context, settings *config.Config, job Job, watch []string) (*Owner, error) {
	table := OpenAll(settings)
	unlock, err := statefile.Lock(ctx, filepath.Join(settings.Dirs.JobsDir(), "lock"), lockWait)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if job.Status = Running; job.Approval != nil {
		job.Status, job.Reason = Pending, "it starts by itself once request "+job.Approval.ID+" is approved"
		if err := table.refuseTwin(ctx, job.Approval.ID); err != nil {
			return nil, err
		}
	}
	if err := table.makeRoom(ctx); err != nil {
		return nil, err
	}
	var id [4]byte
	_, _ = rand.Read(id[:]) // documented never to fail
	job.Version, job.ID, job.Started = formatVersion, hex.EncodeToString(id[:]), time.Now().UTC()
	o := &Owner{Screen: &terminal.Headless{}, dir: table.folder(job.ID), job: job}
	if err := os.Mkdir(string(o.dir), 0o700); err != nil {
		return nil, err
	}
	if err := o.open(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(string(o.dir)))
	}
	o.log = logWriter{dir: o.dir, partSize: int64(settings.Jobs.LogSize) / 2}
	o.announcer = newAnnouncer(settings, job)
	if job.Status == Pending {
		o.announcer.send(Event{Event: "pending", Status: Pending})
	}
	if len(watch) > 0 {
		o.watched = capture.NewCleaner(&lineMatcher{texts: watch, found: o.announcer.match})
	}
	o.obey(bufio.NewReader(o.orders))
	return o, nil
}

func (t *Table) refuseTwin(ctx context.Context, approvalID string) error {
	all, err := t.List(ctx)
	for _, job := range all {
		if job.Status == Pending && job.Approval != nil && job.Approval.ID == approvalID {
			return AwaitedError{job.ID}
		}
	}
	return err
}

func (o *Owner) open() (err error) {
	if err := syscall.Mkfifo(o.dir.path("orders"), 0o600); err != nil {
		return err
	}
	// Holding both ends means that the last sender to leave does not end the pipe.
	if o.orders, err = os.OpenFile(o.dir.path("orders"), os.O_RDWR, 0); err != nil {
		return err
	}
	return o.dir.save(o.job)
}

// ID is the job's.
func (o *Owner) ID() string { return filepath.Base(string(o.dir)) }

// Write never fails: a full disk must not kill a server. The outcome tells of it.
func (o *Owner) Write(data []byte) (int, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if _, err := o.log.Write(data); err != nil {
		o.logErr = err
	}
	if o.watched != nil {
		_, _ = o.watched.Write(data)
		_ = o.watched.Flush()
	}
	return len(data), nil
}

// Heard brings the job's own approval up to date, and ignores any other.
func (o *Owner) Heard(approval api.Approval) {
	o.update(func(job *Job) {
		if job.Approval != nil && job.Approval.ID == approval.ID {
			job.Approval = &approval
		}
	})
}

// Starting ends a job's wait. It comes before the command's start, so a pending job has never run.
func (o *Owner) Starting() {
	o.update(func(job *Job) {
		if job.Status == Pending {
			job.Status, job.Reason = Running, ""
			o.announcer.send(Event{Event: "started", Status: Running})
		}
	})
}

// Started notes the command's process.
func (o *Owner) Started(pid int) {
	o.update(func(job *Job) { job.PID = pid })
}

func (o *Owner) update(change func(*Job)) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	change(&o.job)
	_ = o.dir.save(o.job) // a job that cannot say that it ended is reported as lost
}

// Finish records the outcome and announces it.
func (o *Owner) Finish(outcome Outcome) {
	o.update(func(job *Job) {
		o.log.close()
		if o.logErr != nil {
			outcome.Warnings = append(outcome.Warnings, "some output is not in the log: "+o.logErr.Error())
		}
		outcome.Ended = time.Now().UTC()
		job.InputOpen, job.Outcome = false, outcome
	})
	const enough = 16 << 10
	last, _, _ := o.dir.read(max(0, o.dir.extent().end-enough), enough) // an event without output is still worth sending
	o.announcer.exit(outcome, capture.Clean(last))
}

// Drop removes a job that ended while its caller still waited, and so never was one.
func (o *Owner) Drop() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.log.close()
	_ = os.Remove(o.dir.path("job.json"))
	_ = os.RemoveAll(string(o.dir))
}
