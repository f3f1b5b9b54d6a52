package engine

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
	"github.com/guardexec/guardexec/runner"
)

const (
	syntaxCheckDeadline = 5 * time.Second
	// bashSyntaxError is the exit code of a bash that cannot parse its text.
	bashSyntaxError = 2
)

// checkRun is Check, except that nobody is to be asked about text that bash would
// reject. The call then becomes `bash -n` on that text, which is judged and
// recorded like any other, runs none of it, and fails with bash's complaint.
func (e *Engine) checkRun(ctx context.Context, call pipeline.Call) (pipeline.Judged, error) {
	judged, err := e.Check(ctx, call)
	if err != nil || !asksAboutSyntax(judged) {
		return judged, err
	}
	argv := slices.Insert(runner.Bash(call.Request.Command), 3, "-n")
	if !rejects(ctx, argv) {
		return judged, nil
	}
	request := call.Request
	request.Command, request.Argv, request.SecretRefs, request.Elevated = "", argv, nil, false
	complaint := e.Command(request)
	complaint.ID, complaint.Enforced, complaint.Streams = call.ID, true, call.Streams
	return e.Check(ctx, complaint)
}

func asksAboutSyntax(j pipeline.Judged) bool {
	if j.Decision.Verdict != policy.Ask || len(j.Request.Argv) > 0 ||
		!slices.ContainsFunc(j.Input.Facts.Unknowns, func(u parse.Unknown) bool { return u.Kind == parse.UnknownSyntax }) {
		return false
	}
	// Another machine has another bash, and shopt can change how later lines are read.
	return !j.Place.Delegated && j.Views[0].Options.Remote == "" && !strings.Contains(j.Request.Command, "shopt")
}

func rejects(ctx context.Context, argv []string) bool {
	ctx, cancel := context.WithTimeout(ctx, syntaxCheckDeadline)
	defer cancel()
	check := exec.CommandContext(ctx, argv[0], argv[1:]...)
	check.Env = []string{}
	return check.Run() != nil && check.ProcessState.ExitCode() == bashSyntaxError
}
