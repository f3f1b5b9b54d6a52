package approval

import (
	"fmt"
	"strings"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/text/shellquote"
)

// words say how a person answers the requests of one operator.
type words struct {
	// sentence is approvals.how_to_answer.
	sentence string
	// flags end a guardexec line, so that it finds the operator's directories.
	flags string
	// resumes is set if a job waits for the answer, so that nobody should send the command again.
	resumes bool
}

func wordsOf(judged Case, launch environ.List) words {
	settings := judged.Config
	w := words{sentence: settings.Approvals.HowToAnswer, resumes: judged.Input.Request.Background && !judged.Input.Request.Intercepted}
	usual, err := config.FindDirs(launch, config.Dirs{})
	// A node's approvers sit at other machines, with directories of their own.
	if launch == nil || err != nil || len(identity.RequestersOf(settings, judged.Input.Request.Agent)) > 0 {
		return w
	}
	if settings.Dirs.User != usual.User {
		w.flags += " " + shellquote.Join([]string{"--config-dir", settings.Dirs.User})
	}
	if settings.Dirs.State != usual.State {
		w.flags += " " + shellquote.Join([]string{"--state-dir", settings.Dirs.State})
	}
	w.flags = safetext.Line(w.flags)
	return w
}

// HowToAnswer says how a request is approved, for a notice from the service. The
// directories are named unless the approvers may be at other machines.
func HowToAnswer(settings *config.Config, id string) string {
	var launch environ.List
	if !settings.NATS.External() {
		launch = environ.List{"HOME=" + settings.Dirs.Home}
	}
	return wordsOf(Case{Config: settings}, launch).approve(id)
}

// approve is the shortest way to say how a request is approved.
func (w words) approve(id string) string {
	if w.sentence != "" {
		return safetext.Block(strings.ReplaceAll(w.sentence, "{id}", id), "")
	}
	return "guardexec approve " + id + w.flags
}

// News says in a line where a request stands after a vote, or at its end.
func (o Outcome) News() string {
	summary := o.Summary()
	news := fmt.Sprintf("request %s is %s", summary.ID, summary.State)
	if o.Entry.Status.State == broker.Pending {
		news = fmt.Sprintf("request %s has %d of %d approvals,", summary.ID, len(summary.By), summary.Quorum)
	}
	if len(summary.By) > 0 && summary.State == string(o.Entry.Status.State) {
		news += " by " + strings.Join(summary.By, ", ")
	}
	if summary.Reason != "" {
		news += ": " + summary.Reason
	}
	return safetext.Line(news)
}

// Resolved reports whether somebody was asked, and the request has ended.
func (o Outcome) Resolved() bool {
	return o.Entry.Request != nil && o.Entry.Status.State != broker.Pending
}
