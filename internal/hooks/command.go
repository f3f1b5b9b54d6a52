package hooks

import (
	"context"
	"slices"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/hosts"
	"github.com/guardexec/guardexec/policy"
)

// command answers for a shell command.
func (h *hook) command(ctx context.Context, request guardexec.Request) Reply {
	wait := min(h.Wait, h.HostTimeout-Margin)
	request.WaitMs = new(h.dog.left(wait).Milliseconds())
	hostAsks := h.hostAsks()
	result, err := h.guard.Authorize(ctx, request, guardexec.AuthorizeOptions{
		CallerAsks:    hostAsks,
		UnwatchedWait: max(h.dog.left(unwatchedWait), 1),
		OnEvent: func(event guardexec.Event) {
			if event.Type == guardexec.EventPending && wait+grace > stallLimit {
				h.dog.biteAt(wait + grace)
			}
		},
	})
	switch {
	case err != nil:
		return Failure(err)
	case result.Status == guardexec.StatusAuthorized:
		h.remember(request, result.ID)
		return h.allow()
	case hostAsks && leftToCaller(result):
		h.remember(request, result.ID)
		return decide(h.Host, "ask", result.Reason)
	case result.Approval != nil && result.Approval.State == "pending":
		return deny(h.Host, result.Reason+"\nHave the user approve it, which you must not do yourself. Then retry exactly the same command.")
	}
	return deny(h.Host, result.Reason)
}

// leftToCaller tells a request that nobody was asked about from one whose
// quorum could not be asked, because the broker is out of reach.
func leftToCaller(result guardexec.Result) bool {
	return result.Status == guardexec.StatusPending && result.Approval == nil &&
		!slices.ContainsFunc(result.Decision.Findings, func(f policy.Finding) bool { return f.Quorum > 1 || len(f.Approvers) > 0 })
}

// allow skips the host's prompt, which only Claude Code lets a hook do. The
// prompt stays where it also guards something that the policy has not judged.
func (h *hook) allow() Reply {
	const escape = "dangerouslyDisableSandbox"
	leavesSandbox := h.call.input.has(escape) && string(h.call.input[escape]) != "false"
	planning := optional[string](h.call.payload, "permission_mode") == "plan"
	if h.Host.Name != hosts.ClaudeCode || h.SilentAllow || leavesSandbox || planning {
		return Reply{}
	}
	return decide(h.Host, "allow", "allowed")
}

// hostAsks reports whether the host's own prompt may stand in for an approver.
// Asked to prompt, Codex runs the command and a headless Gemini CLI hangs.
func (h *hook) hostAsks() bool {
	if h.Host.Name != hosts.ClaudeCode || h.Ask == AskBroker {
		return false
	}
	settings, err := config.Load(h.dirs)
	// A locked system has fixed who approves, and a flag is the user's word.
	return err == nil && (len(settings.Approvers) == 0 || h.Ask == AskHost && !settings.Locked)
}
