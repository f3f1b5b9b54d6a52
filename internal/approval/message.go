package approval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/explain"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/text/shellquote"
	"github.com/guardexec/guardexec/policy"
)

// Prompt tells the caller of a pending request what waits, why, and the exact
// line for a person to answer with. Like Reason, it is escaped.
func (o Outcome) Prompt(cfg *config.Config, decision policy.Decision) string {
	request, findings := o.Entry.Request, decision.Findings
	if o.words.resumes {
		findings = withoutHints(findings)
	}
	lines := []string{
		fmt.Sprintf("approval is required (request %s, expires in %s)", request.ID, explain.TimeLeft(request.Expires)),
		"  command:   " + safetext.Block(request.Command, "           | "),
		"  directory: " + safetext.Line(request.Cwd),
		"  host:      " + safetext.Line(request.Requester.Host),
		explain.Findings(findings),
	}
	for _, note := range slices.Concat(binding.NetworkNotes(request.Contexts), o.Notes, needs(cfg, request)) {
		lines = append(lines, "  "+safetext.Line(note))
	}
	if o.words.sentence != "" {
		return strings.Join(append(lines, o.words.approve(request.ID)), "\n")
	}
	lines = append(lines, "A person answers, in another terminal, with one of:", "  "+o.words.approve(request.ID))
	lines = append(lines, similarLines(request, o.words)...)
	if request.Scope != "" {
		lines = append(lines, "  guardexec approve "+request.ID+" allow-always"+o.words.flags)
	}
	lines = append(lines, "  guardexec deny "+request.ID+" --reason TEXT"+o.words.flags)
	if request.Scope == "" {
		lines = append(lines, "There is no allow-always: "+safetext.Line(request.NoGrant)+".")
	}
	return strings.Join(lines, "\n")
}

// needs names the requirements that are out of the ordinary, and warns of any
// that the configured approvers cannot meet.
func needs(cfg *config.Config, request *broker.Request) (notes []string) {
	roster := identity.Roster(cfg)
	if identity.Alone(cfg) {
		roster.Approvers = []broker.Member{{Name: identity.Account()}} // whose key may be yet to be made
	}
	for _, requirement := range request.Requirements {
		if requirement.Quorum > 1 || len(requirement.Approvers) > 0 {
			notes = append(notes, fmt.Sprintf("%s needs %s", strings.Join(requirement.Rules, ", "), requirement))
		}
		eligible := map[string]bool{}
		for _, member := range roster.Approvers {
			if requirement.Counts(broker.Voter{Name: member.Name, Groups: member.Groups}) {
				eligible[member.Name] = true
			}
		}
		if len(eligible) < requirement.Quorum {
			notes = append(notes, fmt.Sprintf("the configuration lists %d of the %d approvers that this needs; `guardexec key enrol` adds one",
				len(eligible), requirement.Quorum))
		}
	}
	return notes
}

// Reason says why a command did not run, and what to do next.
func (o Outcome) Reason(cfg *config.Config, decision policy.Decision) string {
	const askAgain = "Run the same command again to ask again."
	var heading, advice string
	id := o.Entry.Status.ID
	switch o.Kind {
	case Granted, Approved:
		return ""
	case Overruled, LeftToCaller:
		return explain.Refusal(decision) + o.recourse
	case Unanswered:
		return fmt.Sprintf("%s\n%s, and request %s is still pending. Once it is approved, run the same command again.", o.Prompt(cfg, decision), o.notRun(), id)
	case Unreachable:
		heading, advice = "approval is required, and "+o.Why, o.notRun()+". Try again once it is back; `guardexec status` tells."
	case Unowned:
		heading, advice = "approval is required, but "+o.Why, o.notRun()+", and nobody was asked. "+unownedAdvice(cfg)
	case Spent:
		heading, advice = fmt.Sprintf("an identical request has used approval %s, which is good for one run", id), askAgain
	case Stale:
		heading, advice = fmt.Sprintf("%s: %s after request %s was made, so its approval does not apply", strings.ToLower(o.notRun()), o.Why, id), askAgain
	case Closed:
		heading, advice = o.closing(cfg)
	}
	findings := decision.Findings
	if o.Kind == Closed || o.Kind == Unowned {
		findings = withoutHints(findings)
	}
	return safetext.Line(heading) + "\n" + explain.Findings(findings) + "\n" + cmp.Or(advice, askAgain)
}

// withoutHints drops advice that is about waiting for an answer.
func withoutHints(findings []policy.Finding) []policy.Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Verdict, findings[i].Hint = policy.Warn, ""
	}
	return findings
}

func (o Outcome) notRun() string {
	if o.Midway {
		return "This part did not run"
	}
	return "Nothing ran"
}

func (o Outcome) closing(cfg *config.Config) (heading, advice string) {
	status := o.Entry.Status
	heading = fmt.Sprintf("request %s was %s", status.ID, status.State)
	switch status.State {
	case broker.Expired:
		heading = fmt.Sprintf("request %s expired without an approval", status.ID)
	case Unverified:
		heading = fmt.Sprintf("request %s has no valid answer", status.ID)
		advice = o.notRun() + ". Check that the broker and this machine list the same approvers, then ask again."
	case broker.Denied:
		advice = "Do the task another way, or talk to the approver."
		if until := status.Updated.Add(time.Duration(cfg.Approvals.RememberDenial)); time.Now().Before(until) {
			advice += fmt.Sprintf(" The same act, however it is written, gets this answer for the next %s, unless a person lifts the denial.", explain.TimeLeft(until))
		}
	}
	if len(status.By) > 0 {
		heading += " by " + strings.Join(status.By, ", ")
	}
	if status.Reason != "" {
		heading += ": " + status.Reason
	}
	return heading, advice
}

// recourse gives the line with which a person grants the command for good, if there is one.
func (c *claim) recourse(operator words) string {
	const longest = 500
	request := c.Input.Request
	args := []string{"guardexec", "allow"}
	if request.Workspace != "" {
		args = append(args, "--workspace", request.Workspace)
	}
	line := shellquote.Join(append(args, "--cwd", request.Cwd.Path, "-c", request.Command)) + operator.flags
	plain := len(request.Env)+len(request.SecretRefs) == 0 && !request.HasStdin
	if c.noGrant != nil || c.Config.Locked || !plain || len(line) > longest || safetext.Line(line) != line {
		return ""
	}
	return "\nTo stop being asked about this, a person runs, in their own terminal:\n  " + line
}
