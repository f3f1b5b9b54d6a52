package approval

import (
	"fmt"
	"strings"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/explain"
	"github.com/guardexec/guardexec/internal/grant"
	"github.com/guardexec/guardexec/internal/safetext"
	"github.com/guardexec/guardexec/internal/sshkey"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// ShowOptions adjust Show.
type ShowOptions struct {
	Color bool
	// Content adds the text of scripts and stdin.
	Content bool
}

// Show puts a request before an approver in a terminal, with all of its text
// escaped. The roster says who asked and who has voted.
func Show(entry broker.Entry, roster broker.Roster, options ShowOptions) string {
	request, sheet := entry.Request, &sheet{ShowOptions: options}
	state := string(entry.Status.State)
	if entry.Status.State == broker.Pending {
		state = "expires in " + TimeLeft(request.Expires)
	}
	var spans []parse.Span
	for _, finding := range request.Findings {
		spans = append(spans, parse.Span{Start: finding.Start, End: finding.End})
	}
	sheet.lines = []string{request.ID + "  " + safetext.Line(state), explain.Marked(request.Command, spans, policy.Ask, options.Color)}
	sheet.reasons(request)
	sheet.circumstances(request, roster)
	sheet.inputs(request)
	sheet.votes(entry, roster)
	if scope, err := broker.ParseScope(request.Scope); err == nil {
		sheet.field("always", "would allow only:")
		for _, line := range grant.Describe(scope) {
			sheet.field("", "  %s", line)
		}
	} else {
		sheet.field("always", "is not offered: %s", request.NoGrant)
	}
	return strings.Join(sheet.lines, "\n") + "\n"
}

type sheet struct {
	ShowOptions
	lines []string
}

func (s *sheet) field(label, format string, args ...any) {
	s.lines = append(s.lines, fmt.Sprintf("  %-9s %s", label, safetext.Line(fmt.Sprintf(format, args...))))
}

func (s *sheet) fieldIf(label, text string) {
	if text != "" {
		s.field(label, "%s", text)
	}
}

func (s *sheet) reasons(request *broker.Request) {
	for _, finding := range request.Findings {
		s.field("why", "%s: %s", finding.Rule, finding.Reason)
		if !strings.Contains(request.Command, finding.Text) {
			s.field("", "in: %s", finding.Text)
		}
	}
	if request.MoreFindings > 0 {
		s.field("why", "and %d more", request.MoreFindings)
	}
}

// Asker says who asks, keeping what is proven apart from what is claimed.
func Asker(request *broker.Request, roster broker.Roster) string {
	who := request.Requester
	claim := who.User + "@" + who.Host
	if who.Agent != "" {
		claim += ", agent " + who.Agent
	}
	if name, enrolled := roster.Requester(request); enrolled {
		return fmt.Sprintf("%s (verified): %s", name, claim)
	}
	return fmt.Sprintf("UNVERIFIED key %s, which claims to be %s", sshkey.Fingerprint(who.Key), claim)
}

func (s *sheet) circumstances(request *broker.Request, roster broker.Roster) {
	s.field("who", "%s", Asker(request, roster))
	if request.Description != "" {
		s.field("says", "\"%s\" (the requester's own words)", request.Description)
	}
	s.field("where", "%s, target %s", request.Cwd, strings.TrimSpace(request.Target+" "+request.Node))
	if request.Elevated {
		s.field("", "outside the sandbox")
	}
	s.fieldIf("", strings.Join(request.Contexts, "; "))
	s.fieldIf("under", strings.Join(request.Parents, "  >  "))
	s.fieldIf("secrets", strings.Join(request.Secrets, ", "))
}

func (s *sheet) inputs(request *broker.Request) {
	for _, variable := range request.Env {
		s.field("env", "%s=%s%s", variable.Name, variable.Value.Text, aside(variable.Value.Note))
	}
	if request.StdinIsPipe {
		s.field("stdin", "is a pipe, whose content is neither shown nor bound")
	}
	if request.Stdin != nil {
		s.content(request.ID, "stdin", "given", *request.Stdin)
	}
	for _, file := range request.Files {
		if file.Role != string(parse.FileExecutable) || file.Content.Text != "" || s.Content {
			s.content(request.ID, "file", file.Role+" "+file.Path, file.Content)
		}
	}
}

func (s *sheet) content(id, label, name string, content broker.Content) {
	s.field(label, "%s, %d bytes%s", name, content.Size, aside(content.Note))
	switch {
	case content.Text == "":
	case s.Content:
		const gutter = "            | "
		s.lines = append(s.lines, gutter+safetext.Block(strings.TrimSuffix(content.Text, "\n"), gutter))
	default:
		s.field("", "`guardexec approvals %s` shows it", id)
	}
}

func aside(note string) string {
	if note == "" {
		return ""
	}
	return " (" + note + ")"
}

func (s *sheet) votes(entry broker.Entry, roster broker.Roster) {
	for _, requirement := range entry.Request.Requirements {
		if requirement.Quorum > 1 || len(requirement.Approvers) > 0 || requirement.NoDelegates {
			s.field("needs", "%s (%s)", requirement, strings.Join(requirement.Rules, ", "))
		}
	}
	for _, vote := range entry.Status.Votes {
		voter, err := roster.Voter(vote)
		if err == nil {
			err = vote.Verify(entry.Signed.Digest())
		}
		if err != nil {
			s.field("vote", "%s, UNVERIFIED: %v", vote.Decision, err)
		} else {
			s.field("vote", "%s by %s at %s%s", vote.Decision, voter, time.Unix(vote.Time, 0).Format(time.TimeOnly), aside(vote.Reason))
		}
	}
}
