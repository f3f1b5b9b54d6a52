package guardexec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/gate"
	"github.com/guardexec/guardexec/internal/intercept"
	"github.com/guardexec/guardexec/internal/jobs"
	"github.com/guardexec/guardexec/internal/safetext"
	"github.com/guardexec/guardexec/internal/tokenmask"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/runner"
)

// maxInterceptions bounds a result's list; the audit log has them all.
const maxInterceptions = 100

// failureIntercepted is the Failure of a command that would pass for a success,
// or for a missing permission, although the gate refused a part of it.
const failureIntercepted = "intercepted"

// refuse tells the process why its exec fails, and notes it for the result.
func (j *execJudge) refuse(stopped *gate.Exec, p *plan, result Result) {
	refusal := Interception{
		Command: p.request.text(), Argv: append([]string{}, p.request.Argv...), Dir: p.dir, Parents: append([]string{}, p.input.Request.Parents...),
		Status: result.Status, Reason: result.Reason, Decision: p.decision, Approval: result.Approval,
	}
	if result.Status == StatusError {
		refusal.Reason, refusal.Decision = safetext.Line(j.mask(result.Reason)), Decision{Verdict: policy.Deny, Findings: []policy.Finding{}}
	}
	j.attempts.Put(intercept.AttemptKey(stopped), true)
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
	line := fmt.Sprintf("the exec gate stopped %s: %s", cmp.Or(i.Command, "a program"), cmp.Or(why, "needs approval"))
	if len(rules) > 0 {
		line += " [" + strings.Join(withoutRepeats(rules), ", ") + "]"
	}
	return safetext.Line(line)
}

// conclude adds the refusals to the result of a run that has ended.
func (j *execJudge) conclude(result *Result) {
	if len(j.refused) == 0 {
		return
	}
	code, reasons := ExitNeedsApproval, []string{"part of the command already ran, and the exec gate refused another part. Check what was done before you run it again."}
	for _, refusal := range j.refused {
		if refusal.Status == StatusDenied || refusal.Status == StatusError {
			code = ExitDenied
		}
		reason := fmt.Sprintf("%s, started by %s: %s", safetext.Line(cmp.Or(refusal.Command, "a program")),
			safetext.Line(cmp.Or(strings.Join(refusal.Parents, " > "), "the command")), refusal.Reason)
		if len(reasons) <= 5 && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
		result.Approval = cmp.Or(result.Approval, refusal.Approval)
	}
	// 126 is how a shell passes on an exec that failed.
	if *result.ExitCode == 0 || *result.ExitCode == 126 && (result.Failure == "" || result.Failure == string(runner.NotExecutable)) {
		result.Status, result.Failure, result.ExitCode, result.Reason = StatusFailed, failureIntercepted, &code, ""
	}
	result.Intercepted, result.ExitCodeMeaning = j.refused, ""
	result.Reason = strings.TrimSpace(result.Reason + "\n" + strings.Join(reasons, "\n"))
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
		return "the processes that were left running can start no programs: handing over the exec gate: " + err.Error()
	}
	return ""
}

func init() {
	if gate.IsKeeper() {
		if gate.Keep(restoreExecJudge) != nil {
			os.Exit(ExitError)
		}
		os.Exit(0)
	}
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
