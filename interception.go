package guardexec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/exec/gate"
	"github.com/guardexec/guardexec/internal/exec/jobs"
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
func (j *execJudge) refuse(stopped *gate.Exec, p *plan, result Result) {
	refusal := Interception{
		Command: brief.Text(p.request.text()), Argv: brief.Words(p.request.Argv), Dir: brief.Text(p.dir), Parents: brief.Words(p.input.Request.Parents),
		Status: result.Status, Reason: brief.Lines(result.Reason), Decision: brief.Decision(p.decision), Approval: result.Approval,
	}
	if result.Status == StatusError {
		refusal.Reason, refusal.Decision = brief.Text(safetext.Line(j.mask(result.Reason))), Decision{Verdict: policy.Deny, Findings: []policy.Finding{}}
	}
	stopped.Tell("guardexec: " + refusal.summary() + "\n")
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if len(j.refused) < maxInterceptions {
		j.refused = append(j.refused, refusal)
	}
}

// summary is one line, for the process's own stderr.
func (i Interception) summary() string {
	var rules []string
	for _, finding := range i.Decision.Findings {
		rules = append(rules, finding.Rule)
	}
	why := map[Status]string{StatusDenied: "denied", StatusError: "cannot be judged"}[i.Status]
	line := fmt.Sprintf("the exec gate stopped %s: %s", brief.Name(cmp.Or(i.Command, "a program")), cmp.Or(why, "needs approval"))
	if len(rules) > 0 {
		line += " [" + strings.Join(withoutRepeats(rules), ", ") + "]"
	}
	return safetext.Line(line)
}

// conclude adds the gate's part to the result of a run that has ended. halted is
// set if a refusal ended it.
func (j *execJudge) conclude(result *Result, halted bool) {
	if j.unprivileged != "" && *result.ExitCode != 0 {
		result.warn(fmt.Sprintf(`%s is set-user-ID, and gains no privilege under the exec gate. If it must, name it in the command itself, or set gate = "off".`,
			safetext.Line(j.unprivileged)))
	}
	if len(j.refused) == 0 {
		return
	}
	code := ExitNeedsApproval
	var reasons []string
	for _, refusal := range j.refused {
		// A denial outranks an error, which outranks a question.
		if refusal.Status == StatusDenied {
			code = ExitDenied
		} else if refusal.Status == StatusError && code != ExitDenied {
			code = ExitError
		}
		reason := fmt.Sprintf("%s, started by %s: %s", safetext.Line(brief.Name(cmp.Or(refusal.Command, "a program"))),
			safetext.Line(brief.Name(cmp.Or(strings.Join(refusal.Parents, " > "), "the command"))), refusal.Reason)
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
		result.Approval = cmp.Or(result.Approval, refusal.Approval)
	}
	after := "The exec gate did not let that start."
	if halted {
		after = "The exec gate ended the command there, so nothing after it ran."
	}
	reasons = append(reasons, after+" An earlier part of the command already ran: check what was done before you run it again.")
	// A timeout or cancellation came first, and is what cut the wait for an answer short.
	if cutShort := *result.ExitCode == ExitTimedOut && result.Failure != "" || result.Failure == string(runner.Aborted); !cutShort && (halted || *result.ExitCode == 0) {
		result.Status, result.Failure, result.ExitCode, result.Signal, result.Reason = StatusFailed, failureIntercepted, &code, "", ""
	}
	result.Intercepted, result.ExitCodeMeaning = j.refused, ""
	result.Reason = strings.TrimSpace(result.Reason + "\n" + strings.Join(reasons, "\n"))
}

// shorten bounds the fields that grow with the command. A reason that is not
// captured stays whole, since it may be the prompt that a person answers.
func (r *Result) shorten(captured bool) {
	if r.Decision != nil {
		decision := brief.Decision(*r.Decision)
		r.Decision = &decision
	}
	if captured {
		r.Reason = brief.Lines(r.Reason)
	}
	r.Warnings = brief.List(r.Warnings)
}

// jobInterceptions is the part of a result's refusals that a job keeps on disk.
func jobInterceptions(result Result) (kept []jobs.Interception) {
	for _, refusal := range result.Intercepted {
		masker := tokenmask.New(refusal.Command)
		kept = append(kept, jobs.Interception{Command: masker.Command(), Status: string(refusal.Status), Reason: masker.Value(refusal.Reason)})
	}
	return kept
}

// handOver closes the supervisor, leaving any detached processes to a keeper.
// It returns a warning if that fails.
func (j *execJudge) handOver(supervisor *gate.Supervisor, detached bool) string {
	var state []byte
	if detached {
		state, _ = json.Marshal(j.guard.orderFor(j.plan, j.secrets, j.plan.result(StatusAuthorized))) // plain data always encodes
	}
	if err := supervisor.Close(state); err != nil {
		return "the processes that were left running have been ended: handing over the exec gate: " + err.Error()
	}
	return ""
}

func restoreExecJudge(state []byte) (gate.Judge, error) {
	var order jobOrder
	if err := json.Unmarshal(state, &order); err != nil {
		return nil, err
	}
	g, p, err := order.restore()
	if err != nil {
		return nil, err
	}
	if p.site.sandbox != nil {
		p.site.sandbox.Network = !p.input.Request.Enforced.Offline
	}
	return g.newExecJudge(p, order.secretValues(), func(Event) {}), nil
}
