package hooks

import (
	"context"
	"slices"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/pipeline"
	"github.com/guardexec/guardexec/internal/text/shellquote"
	"github.com/guardexec/guardexec/policy"
)

// request returns what is to be judged of a call that runs a command.
func (h *hook) request(ctx context.Context) (api.Request, error) {
	request, err := requestOf(h.call, h.tool, h.project)
	if err == nil {
		request, err = h.fromWorkspace(request)
	}
	if err != nil || h.tool.Kind != hosts.PowerShell {
		return request, err
	}
	// Reading PowerShell as bash can show a reason to deny, but never one to allow.
	if judged, err := h.guard.Check(ctx, h.guard.Command(request)); err != nil || judged.Decision.Verdict == policy.Deny {
		return request, err
	}
	request.Command = shellquote.Join([]string{"pwsh", "-Command", request.Command})
	return request, nil
}

// decide answers for a call that is yet to be carried out.
func (h *hook) decide(ctx context.Context, call pipeline.Call) hosts.Reply {
	wait := min(h.Wait, h.HostTimeout-Margin)
	call.Request.WaitMs = new(h.watchdog.left(wait).Milliseconds())
	hostAsks := h.hostAsks()
	permit, result := h.guard.Decide(ctx, call, api.AuthorizeOptions{
		CallerAsks:    hostAsks,
		UnwatchedWait: max(h.watchdog.left(unwatchedWait), 1),
		OnEvent: func(event api.Event) {
			if event.Type == api.EventPending && wait+grace > stallLimit {
				h.watchdog.setDeadline(wait + grace)
			}
		},
	})
	switch {
	case result.Err() != nil:
		return hosts.Failure(result.Err())
	case permit.Valid():
		h.remember(call.Request, result.ID)
		return h.allow()
	case hostAsks && leftToCaller(result):
		h.remember(call.Request, result.ID)
		return h.Host.Ask(result.Reason)
	case result.Approval != nil && result.Approval.State == "pending":
		return h.Host.Deny(result.Reason + "\nHave the user approve it, which you must not do yourself. Then retry exactly the same " + h.noun() + ".")
	}
	return h.Host.Deny(result.Reason)
}

func (h *hook) noun() string {
	if h.tool.RunsCommands() {
		return "command"
	}
	return "call"
}

// leftToCaller tells a request that nobody was asked about from one whose
// quorum could not be asked, because the broker is out of reach.
func leftToCaller(result api.Result) bool {
	return result.Status == api.StatusPending && result.Approval == nil &&
		!slices.ContainsFunc(result.Decision.Findings, func(f policy.Finding) bool { return f.Quorum > 1 || len(f.Approvers) > 0 })
}

// allow skips the host's prompt, where a hook can.
func (h *hook) allow() hosts.Reply {
	if h.Host.Allow == nil || h.SilentAllow || !h.tool.RunsCommands() {
		return hosts.Reply{}
	}
	return h.Host.Allow(h.call)
}

// hostAsks reports whether the host's own prompt may stand in for an approver.
func (h *hook) hostAsks() bool {
	if h.Host.Ask == nil || h.Ask == AskBroker || !h.Host.AskHolds(h.call) {
		return false
	}
	settings, err := config.LoadToJudge(h.dirs) // a team's admin is always among its approvers
	// A locked system has fixed who approves, and a flag is the user's word.
	return err == nil && (len(settings.Approvers) == 0 || h.Ask == AskHost && !settings.Locked)
}
