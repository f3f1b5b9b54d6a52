package transcripts

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"time"
)

// Codex reads the transcripts in Codex's directory.
func Codex(dir string, since time.Time) Reading {
	return readTree(filepath.Join(dir, "sessions"), since, func() format { return new(codexSession).read })
}

// codexSession is what the earlier records of a file have said.
type codexSession struct{ id, dir string }

func (s *codexSession) read(r *Reading, line []byte) bool {
	var record struct {
		Type, Timestamp string
		Payload         struct {
			Type, ID, Cwd, Name, Arguments string
			CallID                         string `json:"call_id"`
		}
	}
	if json.Unmarshal(line, &record) != nil {
		return false
	}
	payload := record.Payload
	switch {
	case record.Type == "session_meta":
		s.id, s.dir = payload.ID, payload.Cwd
	case record.Type == "turn_context" && payload.Cwd != "":
		s.dir = payload.Cwd
	case record.Type == "response_item" && payload.Type == "function_call" && payload.Name == "exec_command":
		var arguments struct{ Cmd, Workdir string }
		if json.Unmarshal([]byte(payload.Arguments), &arguments) != nil || arguments.Cmd == "" {
			return false
		}
		dir := arguments.Workdir
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(s.dir, dir)
		}
		r.add(payload.CallID, Call{Command: arguments.Cmd, Dir: dir, Session: s.id, Time: parseTime(record.Timestamp)})
	}
	return slices.Contains([]string{"session_meta", "turn_context", "response_item", "event_msg"}, record.Type)
}
