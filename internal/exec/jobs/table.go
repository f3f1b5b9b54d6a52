package jobs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

const lockWait = 10 * time.Second

// Table is the jobs of one session. Those of others cannot be told from jobs
// that do not exist.
type Table struct {
	config         *config.Config
	agent, session string
	everySession   bool
}

// Open returns the table of an agent's session.
func Open(settings *config.Config, agent, session string) *Table {
	return &Table{config: settings, agent: agent, session: session}
}

// OpenAll returns the jobs of every session, for a person.
func OpenAll(settings *config.Config) *Table {
	return &Table{config: settings, everySession: true}
}

func (t *Table) folder(id string) folder { return folder(filepath.Join(t.config.Dirs.JobsDir(), id)) }

// List returns the jobs, oldest first.
func (t *Table) List(ctx context.Context) ([]Job, error) {
	return t.matching(ctx, "")
}

// ErrNoJob is the error for an id that none of a session's jobs has.
var ErrNoJob = errors.New("this session has no job")

// Get returns the job whose id starts with prefix.
func (t *Table) Get(ctx context.Context, prefix string) (Job, error) {
	found, err := t.matching(ctx, strings.ToLower(prefix))
	switch {
	case err != nil:
		return Job{}, err
	case len(found) == 0 || prefix == "":
		return Job{}, fmt.Errorf("%w %.40q; ps lists its jobs, and --session names another", ErrNoJob, prefix)
	case len(found) > 1:
		return Job{}, fmt.Errorf("%d jobs start with %q; give more of the id", len(found), prefix)
	}
	return found[0], nil
}

func (t *Table) matching(ctx context.Context, prefix string) ([]Job, error) {
	entries, err := os.ReadDir(t.config.Dirs.JobsDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	found := []Job{}
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		job, err := t.current(ctx, entry.Name())
		switch {
		case errors.Is(err, fs.ErrNotExist): // it is being made or dropped
		case err != nil && prefix == "": // one unreadable job must not stop every other
		case err != nil:
			return nil, err
		case t.reaches(job):
			found = append(found, job)
		}
	}
	slices.SortFunc(found, func(a, b Job) int { return a.Started.Compare(b.Started) })
	return found, nil
}

// reaches also keeps named agents apart that have no session to do it.
func (t *Table) reaches(job Job) bool {
	anotherAgent := t.agent != "" && job.Agent != "" && t.agent != job.Agent
	return t.everySession || job.Session == t.session && (t.session != "" || !anotherAgent)
}

// current reads a job, and closes the record of one whose process was killed.
func (t *Table) current(ctx context.Context, id string) (Job, error) {
	dir := t.folder(id)
	job, err := dir.load()
	if err != nil || !job.Live() || !dir.abandoned() {
		return job, err
	}
	unlock, err := statefile.Lock(ctx, dir.path("lock"), lockWait)
	if err != nil {
		return Job{}, err
	}
	defer unlock()
	if job, err = dir.load(); err != nil || !job.Live() {
		return job, err
	}
	started := job.Status == Running
	job.InputOpen, job.Outcome = false, Outcome{
		Status: "failed", Failure: "aborted", Ended: time.Now().UTC(),
		Reason: "guardexec's process for the job was killed, which ends the command. Part of its work may be done.",
	}
	record := job.record(audit.ExecFinished)
	if !started {
		record.Event, job.Reason = audit.CommandBlocked, "guardexec's process for the job was killed while it waited for approval. Nothing ran; send the command again."
	}
	record.Status, record.Failure, record.Reason = job.Status, job.Failure, job.Reason
	// If either write fails, the next reader tries again.
	if auditlog.Append(ctx, t.config, record) == nil {
		_ = dir.save(job)
	}
	return job, nil
}

func (j Job) record(event audit.Event) audit.Record {
	return audit.Record{Event: event, RequestID: j.RequestID, JobID: j.ID, Agent: j.Agent, Session: j.Session}
}

// makeRoom drops the oldest finished jobs until one more fits, with a full log.
func (t *Table) makeRoom(ctx context.Context) error {
	limits := t.config.Jobs
	all, err := OpenAll(t.config).List(ctx)
	if err != nil {
		return err
	}
	count, size := len(all)+1, int64(limits.LogSize)
	for _, job := range all {
		if job.Live() {
			size += int64(limits.LogSize)
		} else {
			size += t.folder(job.ID).logSize()
		}
	}
	fits := func() bool { return count <= limits.Max && size <= int64(limits.TotalLogSize) }
	for _, job := range all {
		if dir := t.folder(job.ID); !fits() && !job.Live() {
			count, size = count-1, size-dir.logSize()
			if err := os.RemoveAll(string(dir)); err != nil {
				return err
			}
		}
	}
	if !fits() {
		return fmt.Errorf("%d jobs are running, which is the limit that jobs.max and jobs.total_log_size set; kill one first", count-1)
	}
	return nil
}
