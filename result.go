package guardexec

import (
	"time"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/policy"
)

// Decision is the verdict on a request and the findings behind it.
type Decision = policy.Decision

// Status is the fate of a request.
type Status string

// The statuses. StatusAuthorized comes only from [Guard.Authorize].
const (
	StatusAuthorized Status = "authorized" // the caller may run the command, once
	StatusCompleted  Status = "completed"  // it ran and exited, with any code
	StatusFailed     Status = "failed"     // it could not start or was ended; see Failure
	StatusRunning    Status = "running"    // it is a job; see JobID
	StatusDenied     Status = "denied"     // by policy or by a person
	StatusPending    Status = "pending"    // it needs an approval and has none yet; with a JobID, it starts once it has one
	StatusExpired    Status = "expired"    // its approval request ended unanswered
	StatusError      Status = "error"      // guardexec's own error; nothing ran
)

// Exit statuses of guardexec's own. Any other is the command's.
const (
	ExitNeedsApproval = 75
	ExitDenied        = 77
	ExitTimedOut      = 124
	ExitError         = 125
	// ExitLost is for a command that may have run on a node or through a launcher,
	// where ExitError would invite a caller to run it again.
	ExitLost = 255
)

// Result is what became of a request.
type Result struct {
	// ID identifies the request in the audit log.
	ID     string `json:"id"`
	Status Status `json:"status"`
	// Decision is nil if the request was never judged.
	Decision *Decision `json:"decision,omitempty"`
	// Approval is nil if no person was needed.
	Approval *Approval `json:"approval,omitempty"`
	// Approvals lists every approval and grant that it needed, those at the exec gate too.
	Approvals []Approval `json:"approvals,omitempty"`
	// Cwd is where the command ended, and is fit to be the next request's Cwd: in place of a
	// directory that is gone or outside the workspace, it names one inside. Only Run sets it.
	Cwd string `json:"cwd,omitempty"`
	// ExitCode is nil unless the command ran to an end.
	ExitCode *int `json:"exitCode"`
	// ExitCodeMeaning explains a code that is no error, such as grep's 1.
	ExitCodeMeaning string `json:"exitCodeMeaning"`
	Signal          string `json:"signal"`
	// Failure is the kind of StatusFailed.
	Failure string `json:"failure"`
	// Reason says why the command did not run or finish, and what to do next.
	Reason         string `json:"reason"`
	Stdout         string `json:"stdout"`
	Stderr         string `json:"stderr"`
	Truncated      bool   `json:"truncated"`
	FullOutputPath string `json:"fullOutputPath"`
	DurationMs     int64  `json:"durationMs"`
	JobID          string `json:"jobId"`
	// Intercepted lists the programs that the exec gate refused to start.
	Intercepted []Interception `json:"intercepted"`
	Warnings    []string       `json:"warnings"`
	// Changes is nil unless the command removed or overwrote a file.
	Changes *Changes `json:"changes,omitempty"`
}

// Changes says what a command removed or overwrote, and how to get it back.
type Changes struct {
	// Removed, Overwritten and NotKept hold up to ten paths each, relative to the workspace if they lie in it.
	Removed     []string `json:"removed"`
	Overwritten []string `json:"overwritten"`
	// NotKept lists those of either kind that cannot be put back.
	NotKept []string `json:"notKept"`
	// More counts the paths that are left out.
	More int `json:"more"`
	// Undo is the command that puts the files back.
	Undo string `json:"undo"`
}

// Approval is the state of a request for a person's approval.
type Approval struct {
	ID string `json:"id"`
	// State is "pending", "approved", "denied", "expired" or "cancelled". An
	// approval that could not be used is "spent" (by an identical request),
	// "stale" (something changed) or "unverified" (its votes do not count here).
	// With "granted", a grant covered the command, and ID is the grant's.
	State string `json:"state"`
	// By names the people who decided.
	By []string `json:"by,omitempty"`
	// Machine is set if it was an automatic reviewer, and no person, that approved.
	Machine bool `json:"machine,omitempty"`
	// Reason is what they said.
	Reason    string    `json:"reason,omitempty"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// Quorum is how many people must approve, counting those in By.
	Quorum int `json:"quorum,omitempty"`
	// HowToAnswer, while it is pending, is the line that approves it, or the operator's approvals.how_to_answer.
	HowToAnswer string `json:"howToAnswer,omitempty"`
}

// Interception is an exec that the gate refused. Long fields are cut, and say so.
type Interception struct {
	// Status is StatusDenied, StatusPending, StatusExpired or StatusError.
	Status Status `json:"status"`
	Reason string `json:"reason"`
	// Command is Argv as a shell would need it. Secrets are masked in both.
	Command string   `json:"command"`
	Argv    []string `json:"argv"`
	Dir     string   `json:"cwd"`
	// Parents names the programs that led to it, outermost first.
	Parents  []string  `json:"parents"`
	Decision Decision  `json:"decision"`
	Approval *Approval `json:"approval,omitempty"`
}

// ExitStatus returns the exit status of a process that stands for this result.
func (r Result) ExitStatus() int {
	return api.Result{Status: api.Status(r.Status), ExitCode: r.ExitCode}.ExitStatus()
}

// ErrorResult returns the result that reports one of guardexec's own errors.
func ErrorResult(err error) Result { return resultOf(api.ErrorResult(err)) }

func resultOf(r api.Result) Result {
	result := Result{
		ID: r.ID, Status: Status(r.Status), Decision: r.Decision, Approval: (*Approval)(r.Approval),
		ExitCode: r.ExitCode, ExitCodeMeaning: r.ExitCodeMeaning, Signal: r.Signal, Failure: r.Failure, Reason: r.Reason,
		Stdout: r.Stdout, Stderr: r.Stderr, Truncated: r.Truncated, FullOutputPath: r.FullOutputPath,
		DurationMs: r.DurationMs, JobID: r.JobID, Intercepted: []Interception{}, Warnings: r.Warnings,
		Changes: (*Changes)(r.Changes),
	}
	result.Cwd = r.Cwd
	for _, approval := range r.Approvals {
		result.Approvals = append(result.Approvals, Approval(approval))
	}
	for _, i := range r.Intercepted {
		result.Intercepted = append(result.Intercepted, Interception{
			Status: Status(i.Status), Reason: i.Reason, Command: i.Command, Argv: i.Argv, Dir: i.Dir, Parents: i.Parents,
			Decision: i.Decision, Approval: (*Approval)(i.Approval),
		})
	}
	return result
}
