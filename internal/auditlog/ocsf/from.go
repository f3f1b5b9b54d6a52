package ocsf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/buildinfo"
)

// The schema's numbers.
const (
	processActivity, entityManagement = 1007, 3004

	launch, terminate              = 1, 2
	create, read, update, deletion = 1, 2, 3, 4
	other                          = 99

	informational, low, medium, high = 1, 2, 3, 4
	success, failure                 = 1, 2
)

// control is an action_id and a disposition_id.
type control struct{ action, disposition int }

var (
	allowed  = control{1, 1}
	approved = control{1, 8}
	blocked  = control{2, 2}
	delayed  = control{2, 14}
	rejected = control{2, 25}
	failed   = control{2, 27}
	logged   = control{3, 17}
)

type kind struct{ class, activity int }

// kinds gives an event's class and activity. Only a verdict on a command is a
// launch, so that each counts once. Any other event is an "other" of an entity.
var kinds = map[audit.Event]kind{
	audit.CommandAllowed:    {processActivity, launch},
	audit.CommandBlocked:    {processActivity, launch},
	audit.ExecIntercepted:   {processActivity, launch},
	audit.ExecFinished:      {processActivity, terminate},
	audit.CommandContinued:  {processActivity, other},
	audit.ApprovalRequested: {processActivity, other},
	audit.ApprovalResolved:  {processActivity, other},
	audit.ExecStarted:       {processActivity, other},
	audit.JobInput:          {processActivity, other},
	audit.JobKilled:         {processActivity, other},
	audit.GrantCreated:      {entityManagement, create},
	audit.SecretStored:      {entityManagement, create},
	audit.SecretAccessed:    {entityManagement, read},
	audit.PolicyChanged:     {entityManagement, update},
	audit.PolicyRefused:     {entityManagement, update},
	audit.SessionCleared:    {entityManagement, update},
	audit.DenialLifted:      {entityManagement, update},
	audit.GrantRevoked:      {entityManagement, deletion},
	audit.SecretRemoved:     {entityManagement, deletion},
}

// From returns the event for a record.
func From(r *audit.Record) Event {
	kind, outcome := cmp.Or(kinds[r.Event], kind{entityManagement, other}), controlOf(r)
	event := Event{
		CategoryUID: kind.class / 1000, ClassUID: kind.class, ActivityID: kind.activity, TypeUID: kind.class*100 + kind.activity,
		Time: r.Time.UnixMilli(), Duration: r.DurationMs, SeverityID: severityOf(r, outcome), Message: string(r.Event),
		Metadata: Metadata{
			Version: Version, Product: Product{"guardexec", buildinfo.Version()}, Profiles: []string{"host", "security_control"},
			UID: r.Hash, LogName: r.Log, CorrelationUID: r.RequestID, Sequence: r.Seq, EventCode: string(r.Event), IsTruncated: len(r.Cut) > 0,
		},
		ActionID: outcome.action, DispositionID: outcome.disposition, Policy: policyOf(r),
		StatusID: statusOf(r, outcome), StatusCode: cmp.Or(r.Failure, r.State, r.Status), StatusDetail: r.Reason,
		Actor: Actor{AppName: cmp.Or(r.Agent, "guardexec")}, Device: Device{Hostname: cmp.Or(r.Host, "unknown")},
		Unmapped: *r,
	}
	if kind.activity == other {
		event.ActivityName = string(r.Event)
	}
	if r.User != "" {
		event.Actor.User = &User{r.User}
	}
	if r.Session != "" {
		event.Actor.Session = &Session{r.Session}
	}
	rest := &event.Unmapped
	if kind.class == processActivity {
		event.Process, event.ExitCode = &Process{UID: cmp.Or(r.RequestID, r.Hash), CmdLine: r.Command, WorkingDirectory: r.Cwd}, r.ExitCode
		rest.Command, rest.Cwd, rest.ExitCode = "", "", nil
	} else {
		event.Entity = entityOf(r)
	}
	rest.Link, rest.Hash, rest.Input = audit.Link{}, "", nil
	rest.Host, rest.User, rest.Agent, rest.Session, rest.Policy, rest.Reason, rest.DurationMs = "", "", "", "", "", "", 0
	return event
}

func controlOf(r *audit.Record) control {
	switch r.Event {
	case audit.CommandAllowed:
		return passed(r)
	case audit.ExecIntercepted:
		if r.Status == "authorized" || r.Status == "" && r.Verdict == "allow" {
			return passed(r)
		}
		return stopped(r)
	case audit.CommandBlocked, audit.PolicyRefused:
		return stopped(r)
	case audit.ApprovalRequested:
		return control{logged.action, delayed.disposition}
	case audit.ApprovalResolved:
		if r.State == "approved" {
			return approved
		}
		return stopped(r)
	}
	return logged
}

func passed(r *audit.Record) control {
	if r.Verdict == "ask" {
		return approved
	}
	return allowed
}

func stopped(r *audit.Record) control {
	switch {
	case r.Status == "error":
		return failed
	case r.Status == "pending":
		return delayed
	case r.State == "denied":
		return rejected
	}
	return blocked
}

func severityOf(r *audit.Record, outcome control) int {
	switch {
	case r.Event == audit.LogForked && r.Failure != "":
		return high
	case outcome == blocked, outcome == rejected:
		return medium
	case outcome != logged && outcome != allowed, r.Event == audit.LogForked, r.Event == audit.LogRecovered:
		return low
	}
	return informational
}

func statusOf(r *audit.Record, outcome control) int {
	switch {
	case outcome.disposition == delayed.disposition:
		return 0
	case outcome.action == blocked.action, r.Failure != "", r.Signal != "", r.ExitCode != nil && *r.ExitCode != 0:
		return failure
	}
	return success
}

func policyOf(r *audit.Record) *Policy {
	policy := Policy{UID: r.Policy}
	if i := slices.IndexFunc(r.Findings, func(finding audit.Finding) bool { return finding.Verdict == r.Verdict }); i >= 0 {
		policy.Name, policy.Desc = r.Findings[i].Rule, r.Findings[i].Reason
	}
	if policy.UID == "" && policy.Name == "" {
		return nil
	}
	return &policy
}

func entityOf(r *audit.Record) *Entity {
	what, _, _ := strings.Cut(string(r.Event), ".")
	names := map[string]string{
		"grant": strings.Join(r.Grants, ", "), "secret": strings.Join(r.Secrets, ", "),
		"policy": r.Policy, "session": r.Session, "approval": r.ApprovalID, "log": r.Log,
	}
	return &Entity{Type: what, Name: cmp.Or(names[what], r.RequestID, what, "unknown")}
}
