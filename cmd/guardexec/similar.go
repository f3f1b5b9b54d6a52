package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/explain"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/policy"
)

// grantTerm is the value of --for: a time, or "session".
type grantTerm struct {
	config.Duration
	session bool
}

func (t *grantTerm) Set(text string) error {
	if t.session = text == "session"; t.session {
		t.Duration = config.Duration(broker.SessionTerm)
		return nil
	}
	return t.Duration.Set(text)
}

func (t *grantTerm) length() time.Duration { return time.Duration(t.Duration) }

var errSessionTerm = errors.New("--for session is for a kind of action, and needs allow-similar or --similar")

// allowKept grants what a host's prompt offered.
func (a *app) allowKept(ctx context.Context, settings *config.Config, key *keyFlags, term grantTerm, id string) error {
	offer, err := grant.Store{Config: settings}.Kept(id)
	if err != nil {
		return err
	}
	if !term.session {
		offer = offer.InSession("")
	}
	return a.issueKinds(ctx, settings, key, term, offer)
}

// allowSimilar grants the kinds of a command, both as a hook and as run would judge it, and says what is left.
func (a *app) allowSimilar(ctx context.Context, settings *config.Config, key *keyFlags, term grantTerm, request guardexec.Request) error {
	guard, err := a.guard()
	if err != nil {
		return err
	}
	var offers []grant.Offer
	var left []string
	var obstacle error
	for _, enforced := range []bool{false, true} {
		judged, err := guard.Explain(ctx, request, guardexec.CheckOptions{Enforced: enforced})
		if err != nil || judged.Decision.Verdict == policy.Allow {
			obstacle = cmp.Or(obstacle, err)
			continue
		}
		if judged.Decision.Verdict != policy.Ask {
			a.sayError(fmt.Errorf("%w: it is %s", errDeniedAnyway, explain.Refusal(judged.Decision)))
			return exitStatus(guardexec.ExitDenied)
		}
		subject := binding.Subject{Input: judged.Input, Argv: request.Argv, Stdin: request.Stdin}
		similar, err := approval.SimilarTo(ctx, approval.Case{Subject: subject, Config: settings, Decision: judged.Decision})
		if err != nil {
			return err
		}
		offer, err := similar.Offer()
		if err != nil {
			obstacle = cmp.Or(obstacle, fmt.Errorf("this command is of no kind that can be granted: %w", err))
			continue
		}
		offer.Scope.AnyAgent = offer.Scope.Agent == ""
		offers = append(offers, offer.InSession(judged.Input.Request.Session))
		for _, part := range similar.Left() {
			if line := fmt.Sprintf("%s goes on asking: %v", part.Findings[0].Rule, part.Why); !enforced && !slices.Contains(left, line) {
				left = append(left, line)
			}
		}
	}
	if len(offers) == 0 {
		if obstacle == nil {
			a.say("the policy already allows this command, so no grant was made")
		}
		return obstacle
	}
	for _, line := range left {
		a.say("%s", safetext.Line(line))
	}
	return a.issueKinds(ctx, settings, key, term, offers...)
}

// issueKinds makes a grant of each kind that is not held yet, so that each can be revoked by itself.
func (a *app) issueKinds(ctx context.Context, settings *config.Config, key *keyFlags, term grantTerm, offers ...grant.Offer) error {
	var single []grant.Offer
	for _, offer := range offers {
		if term.session && offer.Scope.Session == "" {
			return errors.New("--for session needs a session; name it with --session ID")
		}
		for _, kind := range (grant.Store{Config: settings}).Lacking(offer, time.Now().Add(term.length()/2)).Scope.Kinds {
			offer.Scope.Kinds = []broker.Kind{kind}
			if !slices.ContainsFunc(single, func(other grant.Offer) bool { return other.Text() == offer.Text() }) {
				single = append(single, offer)
			}
		}
	}
	if len(single) == 0 {
		a.say("that is granted already; `guardexec grants` lists it")
		return nil
	}
	return a.issue(ctx, settings, key, term.length(), single...)
}
