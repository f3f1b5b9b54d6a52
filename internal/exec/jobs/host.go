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

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/exec/capture"
	"github.com/guardexec/guardexec/internal/exec/terminal"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

// Host is a job as its own process sees it. As a writer, it takes the output.
type Host struct {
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

// Create enters a job in the table. Job.InputOpen says whether it takes input.
func Create(ctx context.Context, settings *config.Config, job Job, watch []string) (*Host, error) {
	table := OpenAll(settings)
	unlock, err := statefile.Lock(ctx, filepath.Join(settings.Dirs.JobsDir(), "lock"), lockWait)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := table.makeRoom(ctx); err != nil {
		return nil, err
	}
	var id [4]byte
	_, _ = rand.Read(id[:]) // documented never to fail
	job.Version, job.ID, job.Started, job.Status = formatVersion, hex.EncodeToString(id[:]), time.Now().UTC(), Running
	h := &Host{Screen: &terminal.Headless{}, dir: table.folder(job.ID), job: job}
	if err := os.Mkdir(string(h.dir), 0o700); err != nil {
		return nil, err
	}
	if err := h.open(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(string(h.dir)))
	}
	h.log = logWriter{dir: h.dir, partSize: int64(settings.Jobs.LogSize) / 2}
	h.announcer = newAnnouncer(settings, job)
	if len(watch) > 0 {
		h.watched = capture.NewCleaner(&lineMatcher{texts: watch, found: h.announcer.match})
	}
	h.obey(bufio.NewReader(h.orders))
	return h, nil
}

func (h *Host) open() (err error) {
	if err := syscall.Mkfifo(h.dir.path("orders"), 0o600); err != nil {
		return err
	}
	// Holding both ends means that the last sender to leave does not end the pipe.
	if h.orders, err = os.OpenFile(h.dir.path("orders"), os.O_RDWR, 0); err != nil {
		return err
	}
	return h.dir.save(h.job)
}

// ID is the job's.
func (h *Host) ID() string { return filepath.Base(string(h.dir)) }

// Write never fails: a full disk must not kill a server. The outcome tells of it.
func (h *Host) Write(data []byte) (int, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if _, err := h.log.Write(data); err != nil {
		h.logErr = err
	}
	if h.watched != nil {
		_, _ = h.watched.Write(data)
		_ = h.watched.Flush()
	}
	return len(data), nil
}

// Started notes the command's process.
func (h *Host) Started(pid int) {
	h.update(func(job *Job) { job.PID = pid })
}

func (h *Host) update(change func(*Job)) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	change(&h.job)
	_ = h.dir.save(h.job) // a job that cannot say that it ended is reported as lost
}

// Finish records the outcome and announces it.
func (h *Host) Finish(outcome Outcome) {
	h.update(func(job *Job) {
		h.log.close()
		if h.logErr != nil {
			outcome.Warnings = append(outcome.Warnings, "some output is not in the log: "+h.logErr.Error())
		}
		outcome.Ended = time.Now().UTC()
		job.InputOpen, job.Outcome = false, outcome
	})
	const enough = 16 << 10
	last, _, _ := h.dir.read(max(0, h.dir.extent().end-enough), enough) // an event without output is still worth sending
	h.announcer.exit(outcome, capture.Clean(last))
}

// Drop removes a job that ended while its caller still waited, and so never was one.
func (h *Host) Drop() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.log.close()
	_ = os.Remove(h.dir.path("job.json"))
	_ = os.RemoveAll(string(h.dir))
}
