package keeper

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestAnInvitedReviewerVotesAsAMachineUntilItIsRemoved(t *testing.T) {
	boss := founded(t)
	boss.want(125, "votes as a machine", "team", "invite", "both", "--role", "reviewer", "--role", "approver")
	boss.user.Write(t, "policy/review.rego", "package guardexec.command\n\nreviewable contains \"program.unknown\" if input.command.program == \"deploy\"\n")
	boss.want(0, "Published", "team", "policy", filepath.Join(boss.user.Home, "policy"))
	triage, build := boss.admit("triage", "--role", "reviewer"), boss.admit("build", "--role", "requester")

	build.ask("deploy")
	reviewing := testbin.Start(t, triage.user.Command("review", "--", "sh", "-c", `cat >/dev/null; echo '{"decision": "approve-once", "reason": "routine"}'`))
	reviewing.Await(t, "approve-once: routine")
	build.want(0, "deployed", "run", "-c", "deploy")
	build.want(0, `(?s)Prompts +0.*By a machine +1`, "audit", "report")

	vote, before := broker.Vote{Key: boss.config().Reviewers[0].Key}, time.Now()
	if voter, err := identity.Roster(boss.config()).Voter(vote); err == nil {
		t.Errorf("its key counts as the person %s", voter)
	}
	vote.Machine = true
	boss.want(0, "removed triage", "team", "remove", "triage")
	roster := identity.Roster(boss.config())
	if _, err := roster.Voter(vote); err == nil {
		t.Error("a removed reviewer still counts")
	}
	if _, err := roster.At(before).Voter(vote); err != nil {
		t.Errorf("its earlier votes no longer verify: %v", err)
	}
}
