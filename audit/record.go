package audit

import (
	"encoding/json"
	"time"
)

// formatVersion is the format of the records that this package writes.
const formatVersion = 1

// Event says what a record is about.
type Event string

// The events of a request, in the order in which they can happen.
const (
	// CommandAllowed means that policy, a grant or an approval lets it run.
	CommandAllowed Event = "command.allowed"
	// CommandBlocked means that it does not run; Status and Reason say why.
	CommandBlocked Event = "command.blocked"
	// CommandContinued carries more of a command too long for one record.
	CommandContinued  Event = "command.continued"
	ApprovalRequested Event = "approval.requested"
	ApprovalResolved  Event = "approval.resolved"
	SecretAccessed    Event = "secret.accessed"
	// ExecStarted is the intent, written before the process starts.
	ExecStarted     Event = "exec.started"
	ExecIntercepted Event = "exec.intercepted"
	ExecFinished    Event = "exec.finished"
	JobInput        Event = "job.input"
	JobKilled       Event = "job.killed"
)

// The events that change what later requests may do.
const (
	GrantCreated  Event = "grant.created"
	GrantRevoked  Event = "grant.revoked"
	PolicyChanged Event = "policy.changed"
	PolicyRefused Event = "policy.refused"
	SecretStored  Event = "secret.stored"
	SecretRemoved Event = "secret.removed"
	// SessionCleared means that a person has removed the marks of Session.
	SessionCleared Event = "session.cleared"
)

// DenialLifted means that a person has ended the denial of ApprovalID early.
const DenialLifted Event = "approval.lifted"

// UndoApplied is written before an undo changes any file.
const UndoApplied Event = "undo.applied"

// The events that the log writes about itself.
const (
	LogRecovered Event = "log.recovered"
	LogRotated   Event = "log.rotated"
	LogPruned    Event = "log.pruned"
	// LogForked is the first record under a new id; see [Log.Fork].
	LogForked Event = "log.forked"
)

// Record is one line of the log. An event fills only the fields that it needs.
type Record struct {
	Link
	Event     Event  `json:"event"`
	RequestID string `json:"requestId"`

	// Host and User default to those of the log's Options.
	Host    string `json:"host,omitempty"`
	User    string `json:"user,omitempty"`
	Agent   string `json:"agent,omitempty"`
	Session string `json:"session,omitempty"`

	Command string `json:"command,omitempty"`
	// Description is the requester's own words.
	Description string            `json:"description,omitempty"`
	Cwd         string            `json:"cwd,omitempty"`
	Workspace   string            `json:"workspace,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	// Withheld names the inherited variables that the command does not get.
	Withheld []string `json:"withheld,omitempty"`
	// Secrets holds names, never values.
	Secrets  []string `json:"secrets,omitempty"`
	Target   string   `json:"target,omitempty"`
	Node     string   `json:"node,omitempty"`
	Elevated bool     `json:"elevated,omitempty"`
	// Member is the one of the node's pool that took the request, and
	// NodeRequestID the request's id in that member's log.
	Member        string `json:"member,omitempty"`
	NodeRequestID string `json:"nodeRequestId,omitempty"`

	// Verdict is the policy's: "allow", "ask" or "deny".
	Verdict string `json:"verdict,omitempty"`
	// Policy is the digest of the policy that decided, or that took effect.
	Policy   string    `json:"policy,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	// Shadow holds the findings of layers that are not enforced.
	Shadow []Finding `json:"shadow,omitempty"`
	// ShadowVerdict is what Verdict would be if they were.
	ShadowVerdict string `json:"shadowVerdict,omitempty"`
	// Builtin is the start of the digest of the built-in rules alone.
	Builtin string `json:"builtin,omitempty"`
	// Allowed holds the rules that let commands pass, and Waived the built-in findings that were set aside.
	Allowed []Allowance `json:"allowed,omitempty"`
	Waived  []Waiver    `json:"waived,omitempty"`
	// Marks are what the session is marked with if the request goes ahead.
	Marks []Mark `json:"marks,omitempty"`
	// Input is what the policy was given, so that it can judge again.
	Input json.RawMessage `json:"input,omitempty"`
	// Status is the status of the request's result.
	Status string `json:"status,omitempty"`
	Reason string `json:"reason,omitempty"`

	ApprovalID string `json:"approvalId,omitempty"`
	// Digest is the digest of the approval request, which votes sign.
	Digest string `json:"digest,omitempty"`
	// State is "approved", "denied", "expired" or "cancelled".
	State string `json:"state,omitempty"`
	// By names the people who resolved an approval or made a change.
	By []string `json:"by,omitempty"`
	// Machine is set if an automatic reviewer approved, and no person.
	Machine bool `json:"machine,omitempty"`
	// Votes are signed, so unlike the other fields they are never masked or cut.
	Votes []json.RawMessage `json:"votes,omitempty"`
	// Requirements says whose votes the approval needed, so they can be counted again.
	Requirements []Requirement `json:"requirements,omitempty"`
	// Grants holds the ids of the grants that were used, created or revoked.
	Grants []string `json:"grants,omitempty"`
	// Scope says in words what a grant or waiver covers.
	Scope   string    `json:"scope,omitempty"`
	Expires time.Time `json:"expires,omitzero"`

	JobID string `json:"jobId,omitempty"`
	// Executables lists the paths of the programs that are to run.
	Executables []string `json:"executables,omitempty"`
	// Parents is the chain of an intercepted exec, outermost first.
	Parents    []string `json:"parents,omitempty"`
	ExitCode   *int     `json:"exitCode,omitempty"`
	Signal     string   `json:"signal,omitempty"`
	Failure    string   `json:"failure,omitempty"`
	DurationMs int64    `json:"durationMs,omitempty"`
	// Stdout and Stderr describe output that passed through guardexec, after
	// masking. Stdin describes what was given or sent to the command.
	Stdin  *Content `json:"stdin,omitempty"`
	Stdout *Content `json:"stdout,omitempty"`
	Stderr *Content `json:"stderr,omitempty"`

	// Torn describes the bytes that log.recovered replaced.
	Torn *Content `json:"torn,omitempty"`
	// Through is the last record that log.pruned removes.
	Through uint64 `json:"through,omitempty"`
	// Continues is the id that the log had before log.forked.
	Continues string `json:"continues,omitempty"`
	// Cut names the fields that were shortened or left out for their size.
	Cut []string `json:"cut,omitempty"`
	// Hash is the SHA-256 of the record's line up to this field. Append sets it.
	Hash string `json:"hash,omitempty"`
}

// Link is a record's place in its chain. Append sets it.
type Link struct {
	V int `json:"v,omitempty"`
	// Seq counts from 1.
	Seq uint64 `json:"seq,omitempty"`
	// Prev is the Hash of the record before, or all zeros in the first.
	Prev string    `json:"prev,omitempty"`
	Time time.Time `json:"time,omitzero"`
	// Log tells this chain from those of other homes and machines.
	Log string `json:"log,omitempty"`
}

// Finding is one rule's objection to a request.
type Finding struct {
	Verdict string `json:"verdict"`
	Rule    string `json:"rule"`
	Reason  string `json:"reason"`
	Text    string `json:"text,omitempty"`
	Source  string `json:"source,omitempty"`
	Layer   string `json:"layer,omitempty"`
	// Quorum is set for an ask, and says with the next three whose approval it needs.
	Quorum       int      `json:"quorum,omitempty"`
	Approvers    []string `json:"approvers,omitempty"`
	NoDelegates  bool     `json:"noDelegates,omitempty"`
	SelfApproval bool     `json:"selfApproval,omitempty"`
	// Reviewable is set if the policy let an automatic reviewer answer it.
	Reviewable bool `json:"reviewable,omitempty"`
	// Metadata is whatever the rule put there.
	Metadata map[string]any `json:"metadata,omitempty"`
}

// Allowance is an allow or allow_network rule that held for the commands at these indexes of the input.
type Allowance struct {
	Rule     string `json:"rule"`
	Reason   string `json:"reason"`
	Source   string `json:"source"`
	Layer    string `json:"layer"`
	Commands []int  `json:"commands"`
}

// Waiver is a built-in finding that did not count. Source and Layer are those
// of the rule that waived it, and empty if a person did.
type Waiver struct {
	Rule    string `json:"rule"`
	Reason  string `json:"reason"`
	Command int    `json:"command"`
	Source  string `json:"source"`
	Layer   string `json:"layer"`
}

// Mark is what a rule marks the session with.
type Mark struct {
	Name    string `json:"name"`
	Command int    `json:"command"`
	Source  string `json:"source"`
	Layer   string `json:"layer"`
	Dir     string `json:"dir,omitempty"`
}

// Requirement says whose approval some rules needed.
type Requirement struct {
	Rules  []string `json:"rules"`
	Quorum int      `json:"quorum"`
	// Approvers names people and groups; empty means any approver.
	Approvers []string `json:"approvers,omitempty"`
	// Excluded names the people behind the requester.
	Excluded    []string `json:"excluded,omitempty"`
	NoDelegates bool     `json:"noDelegates,omitempty"`
}

// Content stands for bytes that the log does not keep.
type Content struct {
	Bytes int64 `json:"bytes"`
	// SHA256 is in hex.
	SHA256 string `json:"sha256,omitempty"`
	// HashedBytes, if set, says that SHA256 covers only that many bytes from the start.
	HashedBytes int64 `json:"hashedBytes,omitempty"`
}
