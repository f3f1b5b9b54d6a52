package story

import (
	"bytes"

	"github.com/guardexec/guardexec/audit"
)

// withoutRoutine drops most of a log's records before they are decoded. It looks at
// the stories so far, so each line must be added before the next is read.
func (f *folder) withoutRoutine(lines audit.Lines) audit.Lines {
	return func(yield func(audit.Line, error) bool) {
		for line, err := range lines {
			if (err != nil || !f.isRoutine(line.Data)) && !yield(line, err) {
				return
			}
		}
	}
}

// isRoutine reports the start or the good end of a command of which nothing else is known than that it was allowed.
func (f *folder) isRoutine(line []byte) bool {
	has := func(field string) bool { return bytes.Contains(line, []byte(field)) }
	switch audit.Event(firstText(line, `"event":"`)) {
	case audit.ExecStarted:
	case audit.ExecFinished:
		if !has(`exitCode":0,`) || has(`failure":`) || has(`signal":`) || has(`nodeRequestId":`) {
			return false
		}
	default:
		return false
	}
	known := f.open[key{log: firstText(line, `"log":"`), id: firstText(line, `"requestId":"`)}]
	return known != nil && known.Records == 1 && known.Decision == Allowed
}

// firstText returns the value of one of the fields that a record starts with, before any that a requester fills.
func firstText(line []byte, opening string) string {
	_, rest, _ := bytes.Cut(line, []byte(opening))
	text, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(text)
}
