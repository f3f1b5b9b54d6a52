package approval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/stakes"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/team/follow"
	"github.com/guardexec/guardexec/policy"
)

// Options say how long and how to wait.
type Options struct {
	Wait time.Duration
	// UnwatchedWait, if set, ends the wait sooner while no approver is watching.
	UnwatchedWait time.Duration
	// CallerAsks leaves the question to a caller with a prompt of its own,
	// unless a finding names its approvers or needs a quorum.
	CallerAsks bool
	// OnPending is called once, when a request has been stored and has no answer yet.
	OnPending func(Outcome)
	// OnProgress is called after that, for each person who approves.
	OnProgress func(Outcome)
	// Env is the launch environment. Messages name the directories that it would not find.
	Env environ.List
	// Rejudge judges the command afresh, once it has been approved.
	Rejudge func(context.Context) (Case, error)
}

// Kind is what came of asking. Only Granted and Approved let a command run.
type Kind int

// The kinds. The zero value lets nothing run.
const (
	// Unanswered means that the request is still pending.
	Unanswered Kind = iota
	// Unreachable means that no broker could be asked.
	Unreachable
	// LeftToCaller means that nobody was asked, because of Options.CallerAsks.
	LeftToCaller
	// Granted means that grants cover the command.
	Granted
	// Approved means that an approval has been spent on this very call.
	Approved
	// Closed means that the request ended without approval; Entry says how.
	Closed
	// Spent means that an identical request used the approval.
	Spent
	// Stale means that what was approved is no longer what would run.
	Stale
	// Overruled means that the policy denies the command by now.
	Overruled
	// Unowned means that nobody was asked, because a rule wants an owner whom the request lacks.
	Unowned
)

// Outcome is the result of Obtain.
type Outcome struct {
	Kind Kind
	// Entry is the request and its status by this machine's count. Its Request
	// is nil if nobody was asked.
	Entry  broker.Entry
	Grants []grant.Held
	// TakesUp is the approval that came with the grant, if this is the retry that it waited for.
	TakesUp string
	// Why adds the cause to Unreachable, Stale and Unowned.
	Why string
	// Notes are things that the caller should know besides.
	Notes []string
	// Midway is set by the exec gate, whose command is part of one that has started.
	Midway bool
	// recourse ends the Reason of LeftToCaller.
	recourse string
	words    words
	// missing says how many more people each requirement of a pending request needs.
	missing []int
}

// Obtain gets leave to run a command whose verdict is ask: from grants, from an
// approval that awaits it, or by asking and waiting.
func (rs Requests) Obtain(ctx context.Context, judged Case, options Options) (Outcome, error) {
	outcome, err := rs.obtain(ctx, judged, options)
	if errors.Is(err, errGrantedMeanwhile) {
		outcome, err = rs.obtain(ctx, judged, options)
	}
	if statefile.DiskIsFull(err) {
		err = fmt.Errorf("an approval needs room on the disk; first delete logs or build output, which needs none, or have a person free space: %w", err)
	}
	return outcome, err
}

func (rs Requests) obtain(ctx context.Context, judged Case, options Options) (Outcome, error) {
	until := time.Now().Add(options.Wait)
	leftToCaller := options.CallerAsks && anyoneMayApprove(judged.Decision.Findings)
	// A grant ends when its signer is removed from the team, or this machine is.
	var err error
	if rs.Config, err = follow.Refresh(ctx, rs.Config); err != nil && leftToCaller {
		return Outcome{Kind: LeftToCaller}, nil
	} else if err != nil {
		return withoutList(err)
	}
	if judged.Config.Team != nil {
		judged.Config = rs.Config
	}
	c, err := newClaim(ctx, judged)
	if leftToCaller && statefile.DiskIsFull(err) {
		// There was no room for this home's first key, so it has no grant or ticket to look for.
		return Outcome{Kind: LeftToCaller}, nil
	} else if err != nil {
		return Outcome{}, err
	}
	if outcome, ok := rs.granted(c); ok {
		// The grant may have come with an approval of this very command, after its caller had left.
		if own, _, _ := rs.lookUp(c); own != nil && own.Status.State == broker.Approved {
			if own.Status.Outcome == nil {
				outcome.TakesUp = own.Request.ID
			}
			rs.ledger().noteStart(ctx, c, own)
		}
		return outcome, nil
	}
	if err := checkShowable(c.Input.Request.Command); err != nil && !leftToCaller {
		return Outcome{}, err
	}
	own, _, err := rs.lookUp(c)
	c.deed = c.newDeed()
	denied, near := rs.refusal(c)
	c.near = near
	switch {
	case err != nil:
		return Outcome{}, err
	// Of a denial and an approval of one act, the later stands.
	case denied != nil && (own == nil || own.open() || own.Status.Updated.Before(denied.Status.Updated)):
		return rs.conclude(ctx, denied, options, until)
	case own != nil && !own.open():
		if own.Status.State == broker.Approved {
			if err := rs.consult(ctx, own); errors.Is(err, errUnanswered) {
				return Outcome{Kind: Unreachable, Why: err.Error()}, nil
			} else if err != nil {
				return Outcome{}, err
			}
		}
		return rs.conclude(ctx, own, options, until)
	case c.addressed.unowned != nil:
		return Outcome{Kind: Unowned, Why: c.addressed.unowned.Error()}, nil //nolint:nilerr // it is the reason for a refusal
	case leftToCaller:
		operator := wordsOf(judged, options.Env)
		return Outcome{Kind: LeftToCaller, recourse: rs.similarRecourse(c, operator) + c.recourse(operator)}, nil
	}
	if own == nil {
		c.stakes, c.recent = stakes.Of(rs.Config, c.Input), stakes.Recent(rs.Config, c.Input.Request)
	}
	return rs.ask(ctx, c, options)
}

// withoutList is the outcome when the team's newest list is needed and cannot be had.
func withoutList(err error) (Outcome, error) {
	if errors.Is(err, follow.ErrNoAnswer) {
		return Outcome{Kind: Unreachable, Why: err.Error()}, nil
	}
	return Outcome{}, err
}

func anyoneMayApprove(findings []policy.Finding) bool {
	return !slices.ContainsFunc(findings, func(f policy.Finding) bool { return f.Quorum > 1 || len(f.Approvers) > 0 })
}

// conclude turns a closed ticket into an outcome. For an approval this is the
// whole path to a run: judge again, verify the votes by the roster as it is now,
// check the binding, and spend the nonce. until is the end of the caller's wait.
func (rs Requests) conclude(ctx context.Context, own *ticket, options Options, until time.Time) (Outcome, error) {
	if own.Status.State != broker.Approved {
		return Outcome{Kind: Closed, Entry: own.Entry}, nil
	}
	if own.Request.Expires.Before(until) {
		until = own.Request.Expires
	}
	if err := follow.Await(ctx, rs.Config, until); err != nil {
		return withoutList(err)
	}
	judged, err := options.Rejudge(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if judged.Decision.Verdict != policy.Ask && judged.Decision.Verdict != policy.Allow {
		return Outcome{Kind: Overruled, Entry: own.Entry}, rs.void(ctx, own, "the policy denies it by now")
	}
	rs.Config = judged.Config
	c, err := newClaim(ctx, judged)
	if err != nil {
		return Outcome{}, err
	}
	if why := rs.objection(c, own); why != "" {
		return Outcome{Kind: Stale, Entry: own.Entry, Why: why}, rs.void(ctx, own, why+" after it was asked for")
	}
	if err := rs.ledger().spend(own); errors.Is(err, errSpent) {
		if outcome, ok := rs.granted(c); ok {
			return outcome, nil
		}
		return Outcome{Kind: Spent, Entry: own.Entry}, nil
	} else if err != nil {
		return Outcome{}, err
	}
	rs.ledger().noteStart(ctx, c, own)
	return Outcome{Kind: Approved, Entry: own.Entry}, nil
}

// objection says why an approved ticket does not stand for a claim, or returns "".
func (rs Requests) objection(c *claim, own *ticket) string {
	tally := identity.Roster(rs.Config).Tally(own.Entry, own.Status.Votes, time.Now())
	switch {
	case own.Request.Binding != c.bound.Digest:
		return c.bound.Difference(own.Request)
	case own.Request.Requester.Key != sshkey.Of(c.key):
		return "another key made the request"
	case !c.owns(own):
		return "another session made the request"
	case own.overdue():
		return "the approval expired"
	case tally.State != broker.Approved:
		return shortfall(tally)
	case c.Decision.Verdict == policy.Ask && !c.asksTheSame(own):
		return "the policy's reasons for asking changed"
	case rs.lapsed(own):
		return "its grant ended"
	case broker.ByMachine(tally.Votes):
		return c.needsPerson()
	}
	return ""
}

// void keeps an approval from being used should the obstacle go away again.
func (rs Requests) void(ctx context.Context, own *ticket, why string) error {
	if err := rs.ledger().spend(own); errors.Is(err, errSpent) {
		return nil
	} else if err != nil {
		return err
	}
	rs.ledger().keepOutcome(ctx, own.Request.ID, broker.Outcome{Fate: broker.NotRun, Reason: why})
	return nil
}
