package approval

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/approval/stakes"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// What a request shows of things that have no bound of their own.
const (
	maxFindings     = 100
	maxFindingBytes = 400
	maxValueBytes   = 1 << 10
	maxPartOfBytes  = 8 << 10
	// maxCrowdedBytes is what a long script keeps if the request cannot hold it whole.
	maxCrowdedBytes = 32 << 10
	maxParents      = 32
)

// Case is a judged command.
type Case struct {
	binding.Subject
	Config   *config.Config
	Decision policy.Decision
	// Description is the requester's own words.
	Description string
	StdinIsPipe bool
	// PartOf is the command that was typed, for an exec that the gate caught in it.
	PartOf string
	// Origin has the fields that tie an audit record to the command.
	Origin audit.Record
}

// requirements groups the findings by whose approval they need.
func requirements(findings []policy.Finding, behind []string) []broker.Requirement {
	groups := map[string]broker.Requirement{}
	for _, finding := range findings {
		needed := broker.Requirement{
			Quorum:      max(1, finding.Quorum),
			Approvers:   append([]string{}, slices.Compact(slices.Sorted(slices.Values(finding.Approvers)))...),
			Excluded:    []string{},
			NoDelegates: finding.NoDelegates,
		}
		if needed.Quorum > 1 && !finding.SelfApproval {
			needed.Excluded = behind
		}
		key := fmt.Sprintf("%#v", needed)
		if needed.Rules = groups[key].Rules; !slices.Contains(needed.Rules, finding.Rule) {
			needed.Rules = append(needed.Rules, finding.Rule)
		}
		groups[key] = needed
	}
	var list []broker.Requirement
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		slices.Sort(groups[key].Rules)
		list = append(list, groups[key])
	}
	return list
}

func randomHex(digits int) string {
	data := make([]byte, digits/2)
	_, _ = rand.Read(data) // documented never to fail
	return hex.EncodeToString(data)
}

// newRequest puts the claim before a person, with a new id and nonce.
func (c *claim) newRequest() broker.Request {
	const nonceDigits = 32
	facts, now := c.Input.Request, time.Now().UTC().Truncate(time.Microsecond)
	hideInherited := tokenmask.Inherited(c.Input.Facts.Inherited).Hider()
	request := broker.Request{
		ID: randomHex(wire.IDLength), Nonce: randomHex(nonceDigits), Binding: c.bound.Digest,
		Created: now, Expires: now.Add(time.Duration(c.Config.Approvals.Expiry)),
		Requester: broker.Requester{User: facts.User, Host: facts.Host, Agent: facts.Agent, Session: facts.Session},
		Command:   facts.Command, Description: c.Description,
		Cwd: facts.Cwd.Path, Workspace: facts.Workspace, Target: facts.Target, Node: facts.Node, Elevated: facts.Elevated,
		Contexts: c.bound.Contexts, Parents: []string{}, Env: shownEnv(facts), Secrets: append([]string{}, facts.SecretRefs...),
		StdinIsPipe: c.StdinIsPipe && c.Stdin == "", Files: slices.Clone(c.bound.Files),
		Policy: c.Decision.Policy, Requirements: c.requirements, Owner: c.addressed.owner, AuditID: c.Origin.RequestID, Refused: c.near,
		Stakes: c.stakes, Excerpts: stakes.Excerpts(c.Input, c.Decision.Findings, c.bound.Files), Recent: c.recent,
	}
	// Nobody typed what the gate has caught, and a shell has expanded its variables.
	if facts.Intercepted {
		request.Command = hideInherited(facts.Command)
		request.PartOf = cut(tokenmask.Text(c.PartOf), maxPartOfBytes)
	}
	for _, parent := range facts.Parents[max(0, len(facts.Parents)-maxParents):] {
		request.Parents = append(request.Parents, cut(tokenmask.Text(parent), maxValueBytes))
	}
	oneLine := !strings.Contains(strings.TrimSpace(c.Stdin), "\n")
	if c.Stdin != "" && oneLine && tokenmask.New(facts.Command).SecretInput() && !runsStdin(c.Input.Facts) {
		request.Stdin = &broker.Content{Size: int64(len(c.Stdin)), Note: "not shown, as the command reads a credential from it"}
	} else if c.Stdin != "" {
		request.Stdin = new(binding.Describe(c.Stdin))
	}
	request.Findings, request.MoreFindings = shownFindings(c.Decision.Findings, request.Command)
	request.Reviewable = c.reviewable() && !c.likeARefusal()
	request.Reviewable = request.NeedsPerson() == nil
	c.offerSimilar(&request)
	if c.noGrant == nil {
		request.Scope = c.offer.Text()
	} else {
		request.NoGrant = tokenmask.New(request.Command).Value(hideInherited(c.noGrant.Error()))
	}
	return request
}

// runsStdin reports whether input may be more than a credential, so that a person must read it.
func runsStdin(facts parse.Facts) bool {
	return slices.ContainsFunc(facts.Commands, func(command parse.Command) bool {
		return command.Code.Source == parse.CodeStdin || command.Code.Source == parse.CodeInteractive
	})
}

func shownEnv(facts policy.Request) []broker.Variable {
	variables, masker := []broker.Variable{}, tokenmask.New(facts.Command)
	for _, name := range slices.Sorted(maps.Keys(facts.Env)) {
		value := facts.Env[name]
		content := binding.Describe(value)
		if masked := masker.Variable(name, value); masked != value {
			content = broker.Content{Size: content.Size, Text: masked, Note: "what looks like a credential is masked"}
		}
		if len(content.Text) > maxValueBytes {
			content.Text, content.Note = cut(content.Text, maxValueBytes), "only the start is shown"
		}
		variables = append(variables, broker.Variable{Name: name, Value: content})
	}
	return variables
}

// shownFindings puts the first finding of each rule before any second one, so
// that a crowd of harmless findings cannot push a grave one out of view.
func shownFindings(findings []policy.Finding, command string) (shown []broker.Finding, more int) {
	var first, repeats []policy.Finding
	seen, masker := map[string]bool{}, tokenmask.New(command)
	for _, finding := range findings {
		if seen[finding.Rule] {
			repeats = append(repeats, finding)
		} else {
			first, seen[finding.Rule] = append(first, finding), true
		}
	}
	for _, finding := range append(first, repeats...)[:min(len(findings), maxFindings)] {
		start := min(max(0, finding.Span.Start), len(command))
		shown = append(shown, broker.Finding{
			Rule: finding.Rule, Reason: cut(masker.Value(finding.Reason), maxFindingBytes), Text: cut(masker.Part(finding.Text), maxFindingBytes),
			Start: start, End: min(max(start, finding.Span.End), len(command)),
		})
	}
	return shown, len(findings) - len(shown)
}

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// seal signs a request. If it is too large, its content is cut short, and then goes
// as digest and size alone, the longest first.
func seal(request broker.Request, key ed25519.PrivateKey) (broker.Signed, error) {
	var contents []*broker.Content
	for i := range request.Files {
		contents = append(contents, &request.Files[i].Content)
	}
	for i := range request.Env {
		contents = append(contents, &request.Env[i].Value)
	}
	if request.Stdin != nil {
		contents = append(contents, request.Stdin)
	}
	slices.SortStableFunc(contents, func(a, b *broker.Content) int { return len(b.Text) - len(a.Text) })
	for _, content := range contents {
		if len(content.Text) <= maxCrowdedBytes {
			break
		}
		if signed, err := request.Sign(key); err != nil || len(signed.Bytes) <= broker.MaxRequestBytes {
			return signed, err
		}
		content.Text = cut(content.Text, maxCrowdedBytes)
		content.Note = strings.TrimPrefix(content.Note+"; only the start is shown, as the request would be too large", "; ")
	}
	for {
		signed, err := request.Sign(key)
		excess := len(signed.Bytes) - broker.MaxRequestBytes
		if err != nil || excess <= 0 || len(contents) == 0 || contents[0].Text == "" {
			return signed, err
		}
		// JSON spends up to six bytes on one, so this never drops more than it must.
		for ; excess > 0 && len(contents) > 0 && contents[0].Text != ""; contents = contents[1:] {
			excess -= 6 * len(contents[0].Text)
			contents[0].Text, contents[0].Note = "", "not shown, as the request would be too large"
		}
	}
}

// checkShowable refuses a command that a person could not be shown as it is.
func checkShowable(command string) error {
	if len(command) > broker.MaxCommandBytes {
		return fmt.Errorf("the command needs approval and is %d bytes, past the limit of 64 KiB for what a person must read; "+
			"split it, or write the long part to a file first", len(command))
	}
	if !utf8.ValidString(command) {
		return errors.New("the command needs approval, and cannot be shown because it has invalid UTF-8")
	}
	return nil
}
