// Package jobs is the table of background jobs.
//
// A job is a detached process of the caller's that runs one command. It has a
// directory with its state, its log and a named pipe for orders. Others reach
// it only through that pipe, never by its pid, which could have been reused.
package jobs

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

const formatVersion = 1

// The statuses of a job that has not ended.
const (
	// Pending waits for a person, and starts by itself once approved.
	Pending = "pending"
	Running = "running"
)

// Job is a command that runs, or ran, in the background.
type Job struct {
	Version int    `json:"v"`
	ID      string `json:"id"`
	// RequestID identifies it in the audit log.
	RequestID string `json:"requestId"`
	Agent     string `json:"agent"`
	Session   string `json:"session"`
	// Command has its tokens masked. Description is the requester's own words.
	Command     string    `json:"command"`
	Description string    `json:"description"`
	Cwd         string    `json:"cwd"`
	Pty         bool      `json:"pty"`
	PID         int       `json:"pid"`
	Started     time.Time `json:"started"`
	// InputOpen is set while input can be sent.
	InputOpen bool `json:"inputOpen"`
	// Node is set if the job is on one. Its Cwd and PID are then that machine's.
	Node string `json:"node,omitempty"`
	// Approval is set if the job had to wait for a person.
	Approval *api.Approval `json:"approval,omitempty"`
	Outcome
}

// Live reports whether the job is pending or running.
func (j Job) Live() bool { return j.Status == Pending || j.Status == Running }

// Outcome is how a job ended. Its fields are those of a result.
type Outcome struct {
	// Status is "pending", "running", "completed", "failed" or "error". A job
	// that got no approval which it could use is "denied" or "expired".
	Status          string         `json:"status"`
	Ended           time.Time      `json:"ended,omitzero"`
	ExitCode        *int           `json:"exitCode"`
	ExitCodeMeaning string         `json:"exitCodeMeaning"`
	Signal          string         `json:"signal"`
	Failure         string         `json:"failure"`
	Reason          string         `json:"reason"`
	Warnings        []string       `json:"warnings,omitempty"`
	Changes         *api.Changes   `json:"changes,omitempty"`
	Intercepted     []Interception `json:"intercepted,omitempty"`
}

// Interception is an exec that the gate refused. The audit log has its findings.
type Interception struct {
	Command string `json:"command"`
	Status  string `json:"status"`
	Reason  string `json:"reason"`
}

// folder is a job's directory.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) save(job Job) error {
	data, err := json.Marshal(job)
	if err != nil {
		return err
	}
	data = append(data, '\n')
	err = statefile.Replace(f.path("job.json"), data, 0o600)
	if statefile.DiskIsFull(err) {
		return overwrite(f.path("job.json"), data)
	}
	return err
}

// overwrite uses the block that a file already has, so that a job whose log has
// filled the disk can still say how it ended.
func overwrite(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Truncate(int64(len(data)))
	}
	return errors.Join(err, file.Close())
}

func (f folder) load() (job Job, err error) {
	data, err := os.ReadFile(f.path("job.json"))
	if err != nil {
		return Job{}, err
	}
	if err := json.Unmarshal(data, &job); err != nil {
		return Job{}, fmt.Errorf("%s is damaged: %w", f.path("job.json"), err)
	}
	if job.Version != formatVersion {
		return Job{}, fmt.Errorf("%s has format version %d, and this build reads version %d", f.path("job.json"), job.Version, formatVersion)
	}
	return job, nil
}

var errNobodyListens = errors.New("the job has ended")

// dial opens the pipe for orders, which succeeds only while the job's process lives.
func (f folder) dial() (*os.File, error) {
	pipe, err := os.OpenFile(f.path("orders"), os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.ENXIO) || errors.Is(err, os.ErrNotExist) {
		return nil, errNobodyListens
	}
	return pipe, err
}

func (f folder) abandoned() bool {
	pipe, err := f.dial()
	if err == nil {
		pipe.Close()
	}
	return errors.Is(err, errNobodyListens)
}
