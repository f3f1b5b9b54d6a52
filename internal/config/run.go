package config

import (
	"path/filepath"
	"time"
)

// Run is the [run] table. Its timeouts are for JSON requests and MCP.
type Run struct {
	// Timeout applies when the request gives none.
	Timeout Duration `toml:"timeout"`
	// MinTimeout is the shortest that a request can ask for.
	MinTimeout Duration `toml:"min_timeout"`
	// MaxTimeout is the longest that a request can ask for.
	MaxTimeout Duration `toml:"max_timeout"`
	// Grace is the time between TERM and KILL.
	Grace Duration `toml:"grace"`
}

// Jobs is the [jobs] table.
type Jobs struct {
	// Max is how many jobs the table holds: pending, running or finished.
	Max int `toml:"max"`
	// LogSize bounds one job's log, which keeps between half of this and all of it, from the end.
	LogSize Size `toml:"log_size"`
	// TotalLogSize bounds all logs together. A job that has not ended counts as a full log.
	TotalLogSize Size `toml:"total_log_size"`
}

func defaultRun() Run {
	return Run{
		Timeout: Duration(2 * time.Minute), MinTimeout: Duration(100 * time.Millisecond), MaxTimeout: Duration(10 * time.Minute),
		Grace: Duration(2 * time.Second),
	}
}

func defaultJobs() Jobs { return Jobs{Max: 64, LogSize: 16 << 20, TotalLogSize: 1 << 30} }

func (r Run) validate() error {
	switch {
	case r.Timeout <= 0:
		return invalid("run.timeout", "must be longer than 0")
	case r.MaxTimeout <= 0 || r.MaxTimeout < r.MinTimeout:
		return invalid("run.max_timeout", "must be longer than 0 and at least run.min_timeout")
	case r.Grace <= 0:
		return invalid("run.grace", "must be longer than 0")
	}
	return nil
}

func (j Jobs) validate() error {
	switch {
	case j.Max < 1:
		return invalid("jobs.max", "must be at least 1")
	case j.LogSize < 1<<10:
		return invalid("jobs.log_size", "must be at least 1KB")
	case j.TotalLogSize < j.LogSize:
		return invalid("jobs.total_log_size", "must be at least jobs.log_size")
	}
	return nil
}

// OutputDir is the directory of output that was too long for a result.
func (d Dirs) OutputDir() string { return filepath.Join(d.State, "output") }

// JobsDir is the directory of the job table.
func (d Dirs) JobsDir() string { return filepath.Join(d.State, "jobs") }
