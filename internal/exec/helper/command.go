package helper

import (
	"strconv"
	"time"
)

// Command is the command that a helper starts.
type Command struct {
	Path, Dir string
	Argv, Env []string
	// Files become the command's descriptors 0, 1, 2 and so on.
	Files []int
	// Gate is a socket to the exec gate's supervisor, or NoGate.
	Gate int
	// Grace is the time between TERM and KILL.
	Grace time.Duration
	// ShareGroup keeps the command in the caller's process group.
	ShareGroup bool
	// Terminal makes Files[0] the command's controlling terminal.
	Terminal bool
	// KeepInherited passes on the descriptors that the caller itself inherited.
	KeepInherited bool
}

// NoGate is Command.Gate for a command whose execs are not judged.
const NoGate = -1

// Positions in a Run message's text. Argv and then Env follow them.
const (
	fieldPath = iota
	fieldDir
	fieldGrace
	fieldGate
	fieldShareGroup
	fieldTerminal
	fieldKeepInherited
	fixedFields
)

// Message returns the Run message for s.
func (s Command) Message() Message {
	text := []string{
		fieldPath:          s.Path,
		fieldDir:           s.Dir,
		fieldGrace:         s.Grace.String(),
		fieldGate:          strconv.FormatBool(s.Gate != NoGate),
		fieldShareGroup:    strconv.FormatBool(s.ShareGroup),
		fieldTerminal:      strconv.FormatBool(s.Terminal),
		fieldKeepInherited: strconv.FormatBool(s.KeepInherited),
	}
	files := s.Files
	if s.Gate != NoGate {
		files = append([]int{s.Gate}, files...)
	}
	return Message{Kind: Run, Number: len(s.Argv), Text: append(append(text, s.Argv...), s.Env...), Files: files}
}

func commandFrom(m Message) (Command, error) {
	if m.Kind != Run || m.Number < 1 || len(m.Text) < fixedFields+m.Number || len(m.Files) < 3 {
		return Command{}, errBadMessage
	}
	set := func(field int) bool { return m.Text[field] == "true" }
	grace, err := time.ParseDuration(m.Text[fieldGrace])
	rest := m.Text[fixedFields:]
	s := Command{
		Path: m.Text[fieldPath], Dir: m.Text[fieldDir], Argv: rest[:m.Number], Env: rest[m.Number:],
		Files: m.Files, Gate: NoGate, Grace: grace,
		ShareGroup: set(fieldShareGroup), Terminal: set(fieldTerminal), KeepInherited: set(fieldKeepInherited),
	}
	if set(fieldGate) {
		s.Gate, s.Files = m.Files[0], m.Files[1:]
	}
	return s, err
}
