package learn

import (
	"encoding/json"
	"errors"
	"iter"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/agent/transcripts"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

// AddAudited adds the audit log's commands to those of the transcripts. One
// that a hook recorded is in both, and counts once.
func AddAudited(calls *transcripts.Newest, log iter.Seq2[*audit.Entry, error]) (skipped int, err error) {
	inTranscripts := map[[2]string]int{}
	for _, call := range calls.Calls() {
		inTranscripts[[2]string{call.Session, tokenmask.Text(call.Command)}]++
	}
	seen := map[string]bool{}
	for entry, err := range log {
		if _, damaged := errors.AsType[*audit.BadRecord](err); damaged {
			skipped++
			continue
		} else if err != nil {
			return 0, err
		}
		if !isShellRequest(&entry.Record) || seen[entry.RequestID] {
			continue
		}
		seen[entry.RequestID] = true
		if key := [2]string{entry.Session, entry.Command}; inTranscripts[key] > 0 {
			inTranscripts[key]--
		} else {
			calls.Add(transcripts.Call{Command: entry.Command, Dir: entry.Cwd, Session: entry.Session, Time: entry.Time, Agent: entry.Agent})
		}
	}
	return skipped, nil
}

// isShellRequest leaves out an agent's other tools, the execs within a run, and what ran on a node.
func isShellRequest(record *audit.Record) bool {
	if record.Event != audit.CommandAllowed && record.Event != audit.CommandBlocked || record.Command == "" || record.Node != "" {
		return false
	}
	var input struct {
		Request struct {
			Tool        string
			Intercepted bool
		}
	}
	return json.Unmarshal(record.Input, &input) == nil && input.Request.Tool == "" && !input.Request.Intercepted
}
