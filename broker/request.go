package broker

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
)

// Limits on a request.
const (
	// MaxCommandBytes is the longest command that a person can be asked about.
	MaxCommandBytes = 64 << 10
	// MaxRequestBytes keeps a request, with its votes, inside one NATS message.
	MaxRequestBytes = 512 << 10
)

// Request is what a person is asked to approve.
type Request struct {
	Version int `json:"v"`
	// ID is eight hex digits.
	ID string `json:"id"`
	// Nonce is made and kept by the machine that will run the command, which
	// spends it on the one run.
	Nonce   string    `json:"nonce"`
	Created time.Time `json:"created"`
	// Expires ends the time for voting and for using the approval.
	Expires time.Time `json:"expires"`
	// Binding is a digest of everything that decides what would run.
	Binding   string    `json:"binding"`
	Requester Requester `json:"requester"`
	// AuditID is the requestId, in the requester's audit log, of the call that asked.
	AuditID string `json:"auditId,omitempty"`

	// Command is the whole text, or the argv as a shell would need it quoted.
	Command string `json:"command"`
	// Description is the requester's own words, which nothing has checked.
	Description string `json:"description"`
	Cwd         string `json:"cwd"`
	Workspace   string `json:"workspace"`
	// Target is "host", "sandbox" or "node".
	Target   string `json:"target"`
	Node     string `json:"node"`
	Elevated bool   `json:"elevated"`
	// Contexts says where the command would act, as in "git branch: main".
	Contexts []string `json:"contexts"`
	// Parents is the chain of programs that led to an exec which the gate
	// caught, outermost first. It is empty for any other request.
	Parents []string `json:"parents"`
	// PartOf is then the command that the requester typed, with tokens masked, and cut at 8 KiB.
	PartOf string `json:"partOf,omitempty"`
	// Env holds the variables that the request sets, not the inherited ones.
	Env []Variable `json:"env"`
	// Secrets holds names, never values.
	Secrets []string `json:"secrets"`
	// Stdin is the input that the request gives, if any.
	Stdin *Content `json:"stdin"`
	// StdinIsPipe warns that the command inherits input which no approval covers.
	StdinIsPipe bool `json:"stdinIsPipe"`
	// Files lists the files whose content the approval is bound to.
	Files []File `json:"files"`

	// Stakes says what the command would change, and Excerpts where in its scripts the findings are.
	Stakes   []Stake   `json:"stakes,omitempty"`
	Excerpts []Excerpt `json:"excerpts,omitempty"`
	// Recent holds the session's last few commands, oldest first.
	Recent []Earlier `json:"recent,omitempty"`
	// Refused is set if a person has just denied something like this.
	Refused *Refusal `json:"refused,omitempty"`

	// Policy is the digest of the policy that asks.
	Policy   string    `json:"policy"`
	Findings []Finding `json:"findings"`
	// MoreFindings counts those that are left out for their number.
	MoreFindings int `json:"moreFindings"`
	// Requirements must all be met. They cover every finding, listed or not.
	Requirements []Requirement `json:"requirements"`
	// Owner is the person behind the request, if a requirement names them for that reason.
	Owner string `json:"owner,omitempty"`
	// Reviewable is set if the policy lets an automatic reviewer answer; see [Request.NeedsPerson].
	Reviewable bool `json:"reviewable,omitempty"`
	// Scope is the JSON text of what allow-always would grant; see [ParseScope].
	// If it is empty, NoGrant says why there can be no grant.
	Scope   string `json:"scope"`
	NoGrant string `json:"noGrant"`
	// Similar is the JSON text of what allow-similar would grant, and SimilarInSession
	// the same for the request's session alone. If Similar is empty, NoSimilar says why.
	Similar          string `json:"similar,omitempty"`
	SimilarInSession string `json:"similarInSession,omitempty"`
	NoSimilar        string `json:"noSimilar,omitempty"`
}

// Requester says who asks. Only Key is proven; see [Roster.Requester].
type Requester struct {
	Key     string `json:"key"`
	User    string `json:"user"`
	Host    string `json:"host"`
	Agent   string `json:"agent"`
	Session string `json:"session"`
}

// Content describes some bytes, and shows them as far as it may.
type Content struct {
	// SHA256 is in hex. It is empty for what does not exist or cannot be read.
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
	Text   string `json:"text"`
	// Note is empty if Text is all of the content, and otherwise says why not.
	Note string `json:"note"`
}

// Variable is an environment variable.
type Variable struct {
	Name  string  `json:"name"`
	Value Content `json:"value"`
}

// File is a file that decides what the command does.
type File struct {
	Path string `json:"path"`
	// Role is "script", "input" or "executable". Only scripts are shown.
	Role    string  `json:"role"`
	Content Content `json:"content"`
}

// Finding is one reason for asking.
type Finding struct {
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
	// Text is the command that the rule objects to, which may be in a script.
	Text string `json:"text"`
	// Start and End are the offsets, in UTF-8 bytes, of the part of
	// Request.Command that gives rise to it. They are equal if there is none.
	Start int `json:"start"`
	End   int `json:"end"`
}

// Requirement says whose approval some rules need.
type Requirement struct {
	Rules []string `json:"rules"`
	// Quorum is the number of distinct people, at least 1.
	Quorum int `json:"quorum"`
	// Approvers names people and groups; empty means any approver.
	Approvers []string `json:"approvers"`
	// Excluded names the people behind the requester, who do not count.
	Excluded    []string `json:"excluded"`
	NoDelegates bool     `json:"noDelegates"`
}

// Signed is a request as it was published, byte for byte.
type Signed struct {
	Bytes     []byte `json:"bytes"`
	Signature []byte `json:"signature"`
}

// Sign fixes the request's bytes and signs them with the requester's key.
func (r Request) Sign(key ed25519.PrivateKey) (Signed, error) {
	r.Version, r.Requester.Key = wire.Version, sshkey.Of(key)
	data, err := json.Marshal(r)
	if err != nil {
		return Signed{}, err
	}
	signed := Signed{Bytes: data}
	signed.Signature = ed25519.Sign(key, signed.message())
	return signed, nil
}

// Digest is the SHA-256 of the request's bytes, in hex. Votes name it.
func (s Signed) Digest() string { return hexDigest(s.Bytes) }

func (s Signed) message() []byte { return []byte("guardexec-request-v1\n" + s.Digest() + "\n") }

// Open reads the request, and checks that the key it names has signed it.
func (s Signed) Open() (*Request, error) {
	if len(s.Bytes) > MaxRequestBytes {
		return nil, fmt.Errorf("the request for approval is %d bytes, past the limit of 512 KiB", len(s.Bytes))
	}
	var request Request
	err := json.Unmarshal(s.Bytes, &request)
	if request.Version > wire.Version {
		err = checkVersion(request.Version)
	}
	if err == nil {
		err = request.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("the request is not valid: %w", err)
	}
	if !sshkey.Verify(request.Requester.Key, s.message(), s.Signature) {
		return nil, errors.New("the request's signature is not valid")
	}
	return &request, nil
}

func (r *Request) validate() error {
	switch {
	case r.Version != wire.Version:
		return checkVersion(r.Version)
	case len(r.ID) != wire.IDLength || !wire.IsIDPrefix(r.ID):
		return fmt.Errorf("its id is not %d hex digits", wire.IDLength)
	case r.Command == "" || len(r.Command) > MaxCommandBytes:
		return errors.New("its command is empty or past the limit of 64 KiB")
	case len(r.Requirements) == 0:
		return errors.New("it has no requirement")
	}
	for _, requirement := range r.Requirements {
		if requirement.Quorum < 1 {
			return errors.New("it has a quorum below 1")
		}
	}
	for _, finding := range r.Findings {
		if finding.Start < 0 || finding.End < finding.Start || finding.End > len(r.Command) {
			return errors.New("a finding lies outside its command")
		}
	}
	return r.checkScopes()
}

func checkVersion(version int) error {
	if version != wire.Version {
		return fmt.Errorf("it has version %d, and this build of guardexec reads version %d", version, wire.Version)
	}
	return nil
}

func hexDigest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
