package api

import (
	"errors"
	"slices"
	"time"

	"github.com/guardexec/guardexec/policy"
)

// Status is guardexec.Status.
type Status string

// The statuses.
const (
	StatusAuthorized Status = "authorized"
	StatusCompleted  Status = "completed"
	StatusFailed     Status = "failed"
	StatusRunning    Status = "running"
	StatusDenied     Status = "denied"
	StatusPending    Status = "pending"
	StatusExpired    Status = "expired"
	StatusError      Status = "error"
)

// Exit statuses of guardexec's own.
const (
	ExitNeedsApproval = 75
	ExitDenied        = 77
	ExitTimedOut      = 124
	ExitError         = 125
	ExitLost          = 255
)

// PendingJobAdvice ends the reason of a job that waits for approval. A front door with other verbs replaces it.
const PendingJobAdvice = "Follow it with logs or wait, and withdraw it with kill."

// Result is guardexec.Result.
type Result struct {
	ID              string           `json:"id"`
	Status          Status           `json:"status"`
	Decision        *policy.Decision `json:"decision,omitempty"`
	Approval        *Approval        `json:"approval,omitempty"`
	Approvals       []Approval       `json:"approvals,omitempty"`
	Cwd             string           `json:"cwd,omitempty"`
	ExitCode        *int             `json:"exitCode"`
	ExitCodeMeaning string           `json:"exitCodeMeaning"`
	Signal          string           `json:"signal"`
	Failure         string           `json:"failure"`
	Reason          string           `json:"reason"`
	Stdout          string           `json:"stdout"`
	Stderr          string           `json:"stderr"`
	Truncated       bool             `json:"truncated"`
	FullOutputPath  string           `json:"fullOutputPath"`
	DurationMs      int64            `json:"durationMs"`
	JobID           string           `json:"jobId"`
	Intercepted     []Interception   `json:"intercepted"`
	Warnings        []string         `json:"warnings"`
	Changes         *Changes         `json:"changes,omitempty"`

	// cause is the error behind StatusError, if it arose in this process.
	cause error
}

// Approval is guardexec.Approval.
type Approval struct {
	ID          string    `json:"id"`
	State       string    `json:"state"`
	By          []string  `json:"by,omitempty"`
	Machine     bool      `json:"machine,omitempty"`
	Reason      string    `json:"reason,omitempty"`
	ExpiresAt   time.Time `json:"expiresAt,omitzero"`
	Quorum      int       `json:"quorum,omitempty"`
	HowToAnswer string    `json:"howToAnswer,omitempty"`
}

// Interception is guardexec.Interception.
type Interception struct {
	Status   Status          `json:"status"`
	Reason   string          `json:"reason"`
	Command  string          `json:"command"`
	Argv     []string        `json:"argv"`
	Dir      string          `json:"cwd"`
	Parents  []string        `json:"parents"`
	Decision policy.Decision `json:"decision"`
	Approval *Approval       `json:"approval,omitempty"`
}

// NewResult returns a result whose lists are empty rather than null.
func NewResult(id string, status Status) Result {
	return Result{ID: id, Status: status, Intercepted: []Interception{}, Warnings: []string{}}
}

// ErrorResult returns the result that reports one of guardexec's own errors.
func ErrorResult(err error) Result { return Result{}.Failed(err) }

// Failed is ErrorResult for the same request and decision as r.
func (r Result) Failed(err error) Result {
	failed := NewResult(r.ID, StatusError)
	failed.Decision, failed.Reason, failed.cause = r.Decision, err.Error(), err
	failed.Approval, failed.Approvals = r.Approval, r.Approvals
	return failed
}

// Err is not nil exactly when the status is StatusError.
func (r Result) Err() error {
	switch {
	case r.Status != StatusError:
		return nil
	case r.cause != nil:
		return r.cause
	}
	return errors.New(r.Reason)
}

// maxApprovals bounds a result's list. The audit log has them all.
const maxApprovals = 100

// NoteApproval lists an approval that the request needed, or brings it up to date. Nil is none.
func (r *Result) NoteApproval(approval *Approval) {
	if approval == nil {
		return
	}
	if r.Approval == nil || r.Approval.ID == approval.ID {
		r.Approval = approval
	}
	r.Approvals = slices.Clone(r.Approvals)
	if at := slices.IndexFunc(r.Approvals, func(a Approval) bool { return a.ID == approval.ID }); at >= 0 {
		r.Approvals[at] = *approval
	} else if len(r.Approvals) < maxApprovals {
		r.Approvals = append(r.Approvals, *approval)
	}
}

// Warn adds the warnings that are new.
func (r *Result) Warn(warnings ...string) {
	for _, warning := range warnings {
		if warning != "" && !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(slices.Clip(r.Warnings), warning)
		}
	}
}

// ExitStatus returns the exit status of a process that stands for this result.
func (r Result) ExitStatus() int {
	switch r.Status {
	case StatusAuthorized, StatusRunning:
		return 0
	case StatusPending, StatusExpired:
		return ExitNeedsApproval
	case StatusDenied:
		return ExitDenied
	case StatusCompleted, StatusFailed:
		if r.ExitCode != nil {
			return *r.ExitCode
		}
		return ExitLost
	}
	return ExitError
}
