package policy

import "github.com/guardexec/guardexec/parse"

// Verdict is the answer for a request. Anything but Allow refuses to run it
// as it stands, so the zero value is safe.
type Verdict string

// The verdicts. Warn occurs only in Decision.Warnings.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
	Warn  Verdict = "warn"
)

// Decision is the verdict on a request and the findings behind it.
type Decision struct {
	Verdict Verdict `json:"verdict"`
	// Policy is the digest of the policy that decided, as "sha256:…".
	Policy string `json:"policy"`
	// Findings holds the denials, then the asks. It is empty for Allow.
	Findings []Finding `json:"findings"`
	// Network is set when a trusted layer gives the sandbox the network.
	Network bool `json:"network,omitempty"`
	// Warnings are attached to the result and change no verdict.
	Warnings []Finding `json:"warnings,omitempty"`
	// Shadow holds the findings of layers that are audited but not enforced.
	Shadow []Finding `json:"shadow,omitempty"`
	// ShadowVerdict is what Verdict would be with those layers enforced. It is
	// empty when there are none.
	ShadowVerdict Verdict `json:"shadowVerdict,omitempty"`
	// Builtin is the start of the digest of the built-in rules, for the audit log.
	Builtin string `json:"-"`
	// Allowed says which rules let commands pass, or gave them the network.
	Allowed []Allowance `json:"allowed,omitempty"`
	// Waived holds the built-in findings that were set aside.
	Waived []Waiver `json:"waived,omitempty"`
	// Granted holds the ids of the grants that would answer the asks. Only a check sets it.
	Granted []string `json:"granted,omitempty"`
	// Marks are what the session is marked with if the request goes ahead.
	Marks []Mark `json:"marks,omitempty"`
}

// Allowance is an allow or allow_network rule that held.
type Allowance struct {
	// Rule is "allow" or "allow_network".
	Rule string `json:"rule"`
	// Reason is the comment above the rule.
	Reason string `json:"reason"`
	Source string `json:"source"`
	Layer  string `json:"layer"`
	// Commands holds indexes as in Finding.Command.
	Commands []int `json:"commands"`
}

// Waiver is a built-in finding that did not count, and what waived it.
type Waiver struct {
	Rule    string `json:"rule"`
	Reason  string `json:"reason"`
	Command int    `json:"command"`
	// Source and Layer are those of the waive rule. Both are empty for a person's `guardexec waive`.
	Source string `json:"source"`
	Layer  string `json:"layer"`
}

// Mark is one member of a layer's set mark.
type Mark struct {
	Name    string `json:"name"`
	Command int    `json:"command"`
	Source  string `json:"source"`
	Layer   string `json:"layer"`
	// Dir tells layers of one name apart, such as those of two projects.
	Dir string `json:"dir,omitempty"`
}

// Finding is one rule's objection to one part of a request.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Rule    string  `json:"rule"`
	Reason  string  `json:"reason"`
	// Hint says what to do instead.
	Hint string `json:"hint"`
	// Text is the part of the command that the rule objects to.
	Text string     `json:"text"`
	Span parse.Span `json:"span"`
	// Command is the index in Facts.Commands, or -1 for the whole request.
	Command int `json:"command"`
	// Source is the rule's place, as "git.rego:12".
	Source string `json:"source"`
	// Layer is "built-in", "system", "user" or "project".
	Layer string `json:"layer"`
	// Quorum is how many distinct people must approve; zero means one.
	Quorum int `json:"quorum,omitempty"`
	// Approvers names the people or groups who may; empty means any approver.
	Approvers []string `json:"approvers,omitempty"`
	// Grantable is set when an allow-always may cover this finding.
	Grantable bool `json:"grantable"`
	// Reviewable is set when a trusted layer lets an automatic reviewer answer this finding.
	Reviewable bool `json:"reviewable,omitempty"`
	// NoDelegates is set when a vote relayed by a delegate does not count.
	NoDelegates bool `json:"noDelegates,omitempty"`
	// SelfApproval is set when the requester's own vote counts in a quorum.
	SelfApproval bool `json:"selfApproval,omitempty"`
	// Metadata is whatever the rule put there, such as a severity. guardexec only passes it on.
	Metadata map[string]any `json:"metadata,omitempty"`
}
