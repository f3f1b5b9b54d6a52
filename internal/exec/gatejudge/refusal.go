package gatejudge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/text/brief"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/runner"
)

// maxInterceptions bounds a result's list, which has several entries only if they
// were judged side by side. The audit log has them all.
const maxInterceptions = 5

// failureIntercepted is the Failure of a command of which the gate refused a part.
const failureIntercepted = "intercepted"

// refuse tells the process why it goes no further, and notes that for the result.
func (j *Judge) refuse(stopped *gate.Exec, judged pipeline.Judged, result api.Result) gate.Answer {
	if result.Decision != nil {
		judged.Decision = *result.Decision // it may have been judged again while a person was asked
	}
	// The caller did not type these words, and must not learn a credential from them.
	hide, argv := tokenmask.Inherited(judged.Input.Facts.Inherited).OnlyTokens().Hider(), slices.Clone(judged.Request.Argv)
	for i, word := range argv {
		argv[i] = hide(word)
	}
	refusal := api.Interception{
		Command: brief.Text(hide(judged.Request.Text())), Argv: brief.Words(argv), Dir: brief.Text(judged.Request.Cwd),
		Parents: brief.Words(judged.Input.Request.Parents), Status: result.Status, Reason: brief.Lines(result.Reason),
		Decision: brief.Decision(judged.Decision), Approval: result.Approval,
	}
	if result.Status == api.StatusError {
		refusal.Reason, refusal.Decision = brief.Text(safetext.Line(j.mask(result.Reason))), policy.Decision{Verdict: policy.Deny, Findings: []policy.Finding{}}
	}
	stopped.Tell("guardexec: " + summary(refusal) + "\n")
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if len(j.refused) < maxInterceptions {
		j.refused = append(j.refused, refusal)
	}
	return gate.Refuse
}

// summary is one line, for the process's own stderr.
func summary(i api.Interception) string {
	var rules []string
	for _, finding := range i.Decision.Findings {
		rules = append(rules, finding.Rule)
	}
	why := map[api.Status]string{api.StatusDenied: "denied", api.StatusError: "cannot be judged"}[i.Status]
	line := fmt.Sprintf("the exec gate stopped %s: %s", brief.Name(cmp.Or(i.Command, "a program")), cmp.Or(why, "needs approval"))
	if len(rules) > 0 {
		line += " [" + strings.Join(api.SortedSet(rules), ", ") + "]"
	}
	return safetext.Line(line)
}

// Conclude implements [target.Gate].
func (j *Judge) Conclude(result *api.Result) {
	if j.unprivileged != "" && *result.ExitCode != 0 {
		result.Warn(fmt.Sprintf(`%s is set-user-ID, and gains no privilege under the exec gate. If it must, name it in the command itself, or set gate = "off".`,
			safetext.Line(j.unprivileged)))
	}
	// Last, so that a request that is still unanswered is the result's own approval.
	defer func() {
		for _, approval := range j.asked.Approvals {
			result.NoteApproval(&approval)
		}
	}()
	if len(j.refused) == 0 {
		return
	}
	code := api.ExitNeedsApproval
	var reasons []string
	for _, refusal := range j.refused {
		// A denial outranks an error, which outranks a question.
		if refusal.Status == api.StatusDenied {
			code = api.ExitDenied
		} else if refusal.Status == api.StatusError && code != api.ExitDenied {
			code = api.ExitError
		}
		reason := fmt.Sprintf("%s, started by %s: %s", safetext.Line(brief.Name(cmp.Or(refusal.Command, "a program"))),
			safetext.Line(brief.Name(cmp.Or(strings.Join(refusal.Parents, " > "), "the command"))), refusal.Reason)
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
		result.Approval = cmp.Or(result.Approval, refusal.Approval)
	}
	halted := j.supervisor.Halted()
	after := "The exec gate did not let that start."
	if halted {
		after = "The exec gate ended the command there, so nothing after it ran."
	}
	reasons = append(reasons, after+" An earlier part of the command already ran: check what was done before you run it again.")
	// A timeout or cancellation came first, and is what cut the wait for an answer short.
	if cutShort := *result.ExitCode == api.ExitTimedOut && result.Failure != "" || result.Failure == string(runner.Aborted); !cutShort && (halted || *result.ExitCode == 0) {
		result.Status, result.Failure, result.ExitCode, result.Signal, result.Reason = api.StatusFailed, failureIntercepted, &code, "", ""
	}
	result.Intercepted, result.ExitCodeMeaning = j.refused, ""
	result.Reason = strings.TrimSpace(result.Reason + "\n" + strings.Join(reasons, "\n"))
}
