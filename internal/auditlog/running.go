package auditlog

// A run that is killed cannot record its own end. So each run holds the lock of
// a small file while it lasts, and whoever finds such a file unlocked records it.

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

const runVersion = 1

// openRun is the content of such a file.
type openRun struct {
	Version   int    `json:"v"`
	RequestID string `json:"requestId"`
	Agent     string `json:"agent,omitempty"`
	Session   string `json:"session,omitempty"`
}

// ownRuns maps the path of each file that this process holds to its unlock.
var ownRuns sync.Map

func runsDir(settings *config.Config) string { return filepath.Join(settings.Dirs.State, "running") }

// trackRuns is called before records are appended, and settle after. A failure
// stops no command: it costs only the record of a kill.
func trackRuns(ctx context.Context, settings *config.Config, records []audit.Record) (settle func(written bool)) {
	var begun, ended []string
	for _, record := range records {
		path := filepath.Join(runsDir(settings), hex.EncodeToString([]byte(record.RequestID)))
		switch {
		case record.Event == audit.CommandAllowed || record.Event == audit.CommandBlocked:
			EndKilledRuns(ctx, settings)
		case record.Event == audit.ExecStarted && record.JobID == "" && record.RequestID != "": // the table of jobs ends its own
			holdRun(ctx, path, record)
			begun = append(begun, path)
		case record.Event == audit.ExecFinished:
			ended = append(ended, path)
		}
	}
	return func(written bool) {
		for _, path := range ended {
			releaseRun(path, written)
		}
		for _, path := range begun {
			if !written {
				releaseRun(path, true)
			}
		}
	}
}

func holdRun(ctx context.Context, path string, start audit.Record) {
	unlock, err := statefile.Lock(ctx, path, time.Second)
	if err != nil {
		return
	}
	ownRuns.Store(path, unlock)
	data, _ := json.Marshal(openRun{runVersion, start.RequestID, start.Agent, start.Session}) // it holds only strings and a number
	_ = os.WriteFile(path, data, 0o600)
}

// releaseRun leaves the file behind unless the log needs no more about the run.
func releaseRun(path string, settled bool) {
	if unlock, held := ownRuns.LoadAndDelete(path); held {
		if settled {
			_ = os.Remove(path)
		}
		unlock.(func())()
	}
}

// EndKilledRuns records the end of each run whose process is gone without having done so.
func EndKilledRuns(ctx context.Context, settings *config.Config) {
	entries, _ := os.ReadDir(runsDir(settings)) // it is made by the first run
	for _, entry := range entries {
		path := filepath.Join(runsDir(settings), entry.Name())
		if unlock, err := statefile.Lock(ctx, path, 0); err == nil {
			if endRun(ctx, settings, path) {
				_ = os.Remove(path)
			}
			unlock()
		}
	}
}

// endRun reports whether the file has served its purpose.
func endRun(ctx context.Context, settings *config.Config, path string) bool {
	var run openRun
	if data, _ := os.ReadFile(path); json.Unmarshal(data, &run) != nil {
		// Its run may be about to lock and fill it.
		info, err := os.Stat(path)
		return err == nil && time.Since(info.ModTime()) > time.Hour
	}
	return run.Version == runVersion && Log(settings).Append(ctx, audit.Record{
		Event: audit.ExecFinished, RequestID: run.RequestID, Agent: run.Agent, Session: run.Session, Status: "failed", Failure: "aborted",
		Reason: "guardexec's process was killed, or could not write the log, so when and how the command ended is not known",
	}) == nil
}
