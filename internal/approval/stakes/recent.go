package stakes

import (
	"cmp"
	"strings"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/policy"
)

// Recent returns the session's last few commands, from the end of the audit log, which has masked them.
func Recent(settings *config.Config, request policy.Request) (recent []broker.Earlier) {
	const searched, shown, commandRunes = 200, 5, 120
	log := auditlog.Log(settings)
	head, err := log.Head()
	if err != nil {
		return nil
	}
	var calls []audit.Record
	for entry := range (audit.Filter{Agent: request.Agent, Session: request.Session}).Select(log.Lines(head.Seq - min(head.Seq, searched))) {
		switch {
		case entry == nil || entry.Agent != request.Agent || entry.Session != request.Session:
		case entry.Event == audit.ApprovalResolved:
			for i := range calls {
				if calls[i].ApprovalID == entry.ApprovalID {
					calls[i].State, calls[i].By = entry.State, entry.By
				}
			}
		case entry.Event != audit.CommandAllowed && entry.Event != audit.CommandBlocked || entry.Command == "":
		case request.Session != "" || entry.Workspace == request.Workspace:
			calls = append(calls, entry.Record)
		}
	}
	for _, call := range calls[max(0, len(calls)-shown):] {
		recent = append(recent, broker.Earlier{Time: call.Time, Command: shorten(call.Command, commandRunes), Answer: answerTo(call)})
	}
	return recent
}

func answerTo(call audit.Record) string {
	switch {
	case call.State != "" && len(call.By) > 0:
		return call.State + " by " + strings.Join(call.By, ", ")
	case call.Event == audit.CommandAllowed:
		return "allowed"
	case call.Verdict == string(policy.Deny):
		return "denied by policy"
	case call.State == "" && call.Verdict == string(policy.Ask) && call.Status == "pending":
		return "asked, with no answer here"
	}
	return cmp.Or(call.State, call.Status)
}
