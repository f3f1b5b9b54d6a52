package transcripts

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"time"
)

// ClaudeCode reads the transcripts in Claude Code's directory.
func ClaudeCode(dir string, since time.Time) Reading {
	return readTree(filepath.Join(dir, "projects"), since, func() format { return readClaudeRecord })
}

func readClaudeRecord(r *Reading, line []byte) bool {
	var record struct {
		Type, Cwd, SessionID, Timestamp string
		Message                         struct{ Content json.RawMessage }
	}
	if json.Unmarshal(line, &record) != nil {
		return false
	}
	if record.Type != "assistant" {
		return slices.Contains([]string{"user", "system", "summary", "call-started"}, record.Type)
	}
	var parts []struct {
		Type, ID, Name string
		Input          json.RawMessage
	}
	if json.Unmarshal(record.Message.Content, &parts) != nil {
		return json.Unmarshal(record.Message.Content, new(string)) == nil
	}
	understood := true
	for _, part := range parts {
		if part.Type != "tool_use" || part.Name != "Bash" {
			continue
		}
		var input struct{ Command string }
		if json.Unmarshal(part.Input, &input) != nil || input.Command == "" {
			understood = false
			continue
		}
		r.add(part.ID, Call{Command: input.Command, Dir: record.Cwd, Session: record.SessionID, Time: parseTime(record.Timestamp)})
	}
	return understood
}
