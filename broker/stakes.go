package broker

import "time"

// The kinds of Stake. A UI shows one that it does not know like the others.
const (
	StakePush     = "push"
	StakeDelete   = "delete"
	StakePackages = "packages"
)

// Stake is something that a command would change, as the requester's machine
// saw it when it asked. The approval is not bound to it.
type Stake struct {
	Kind string `json:"kind"`
	// Summary is one sentence, as in "Pushes 3 commits to origin main".
	Summary string `json:"summary"`
	// Grave is set if something would be lost for good.
	Grave bool `json:"grave"`
	// Items are the first commits, files or packages, and More counts the rest.
	Items []string `json:"items"`
	More  int      `json:"more"`
}

// Earlier is a command that the same session sent before.
type Earlier struct {
	Time time.Time `json:"time"`
	// Command is its start, with tokens masked.
	Command string `json:"command"`
	// Answer is what became of it, as in "allowed" or "denied by alice".
	Answer string `json:"answer"`
}

// Refusal is a person's recent denial of something like the request.
type Refusal struct {
	// ID is that of the request which was denied.
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	// Command is the start of what was denied, with tokens masked.
	Command string `json:"command"`
}

// Excerpt is a line of a script that a rule objects to.
type Excerpt struct {
	Path string `json:"path"`
	// Line counts from 1. It is 0 if the command was not found in the text that is shown.
	Line int    `json:"line"`
	Text string `json:"text"`
}
