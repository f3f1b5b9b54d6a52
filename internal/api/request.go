package api

import (
	"cmp"
	"time"

	"github.com/guardexec/guardexec/internal/text/shellquote"
)

// Request is guardexec.Request.
type Request struct {
	Command          string            `json:"command,omitempty"`
	Argv             []string          `json:"argv,omitempty"`
	Cwd              string            `json:"cwd,omitempty"`
	Workspace        string            `json:"workspace,omitempty"`
	Env              map[string]string `json:"env,omitempty"`
	Stdin            string            `json:"stdin,omitempty"`
	SecretRefs       []string          `json:"secretRefs,omitempty"`
	TimeoutMs        int64             `json:"timeoutMs,omitempty"`
	IdleTimeoutMs    int64             `json:"idleTimeoutMs,omitempty"`
	WaitMs           *int64            `json:"waitMs,omitempty"`
	Pty              bool              `json:"pty,omitempty"`
	Background       bool              `json:"background,omitempty"`
	AutoBackgroundMs *int64            `json:"autoBackgroundMs,omitempty"`
	Watch            []string          `json:"watch,omitempty"`
	Target           string            `json:"target,omitempty"`
	Node             string            `json:"node,omitempty"`
	Elevated         bool              `json:"elevated,omitempty"`
	Agent            string            `json:"agent,omitempty"`
	Session          string            `json:"session,omitempty"`
	Description      string            `json:"description,omitempty"`
	Metadata         map[string]string `json:"metadata,omitempty"`
}

// Text is the command as a person would type it.
func (r Request) Text() string { return cmp.Or(r.Command, shellquote.Join(r.Argv)) }

// Wait is how long to wait for an approval.
func (r Request) Wait(usual time.Duration) time.Duration {
	if r.WaitMs == nil {
		return usual
	}
	return Milliseconds(*r.WaitMs)
}

// BackgroundAfter is when the command becomes a job, or zero for never.
func (r Request) BackgroundAfter() time.Duration {
	return Milliseconds(*cmp.Or(r.AutoBackgroundMs, new(int64)))
}

// AsksForJob reports whether the command is to become a job, at once or after a time.
func (r Request) AsksForJob() bool { return r.Background || r.BackgroundAfter() > 0 }

// Milliseconds converts one of a request's times.
func Milliseconds(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }
