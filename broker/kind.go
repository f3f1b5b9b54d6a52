package broker

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// SessionTerm is the longest that a grant for one session lasts, unless the approver says otherwise.
const SessionTerm = 24 * time.Hour

// Kind is a kind of action, which allow-similar grants. A later command is
// covered if each of its kinds has the same Action, Of and On as a granted one.
type Kind struct {
	// Action is a word such as "push", "download" or "run".
	Action string `json:"action"`
	// Of narrows it, as to one repository. A token is replaced by a digest.
	Of []string `json:"of,omitempty"`
	// On names the other machine or container where it happens.
	On string `json:"on,omitempty"`
	// Says is all of that in one sentence, for a person.
	Says string `json:"says"`
}

// Same reports whether two kinds cover the same commands.
func (k Kind) Same(other Kind) bool {
	return k.Action == other.Action && k.On == other.On && slices.Equal(k.Of, other.Of)
}

// Grants reports whether a vote with this decision also makes a grant.
func (d Decision) Grants() bool { return d == AllowAlways || d == AllowSimilar }

// AllowSimilar prepares a vote that also grants the request's kinds of action for
// a term, in every session or only in the request's. It fails if none is offered.
func (e Entry) AllowSimilar(term time.Duration, inSession bool) (Vote, error) {
	scope := e.Request.Similar
	if inSession {
		scope = e.Request.SimilarInSession
	}
	switch {
	case e.Request.Similar == "":
		return Vote{}, fmt.Errorf("request %s offers no allow-similar: %s", e.Request.ID, e.Request.NoSimilar)
	case scope == "":
		return Vote{}, fmt.Errorf("request %s names no session; give a time instead", e.Request.ID)
	case term < time.Second:
		return Vote{}, errors.New("a grant must last at least 1s")
	}
	vote := e.Allow()
	vote.Decision, vote.Scope, vote.Until = AllowSimilar, scope, time.Now().Add(term).Round(time.Second).Unix()
	return vote, nil
}

// offers reports whether a vote grants nothing, or just what the request offers for its decision.
func (r *Request) offers(vote Vote) bool {
	if vote.Decision == AllowSimilar {
		return vote.Scope == r.Similar || vote.Scope == r.SimilarInSession
	}
	return vote.Decision != AllowAlways || vote.Scope == r.Scope
}

// checkScopes keeps one machine from getting a person to sign a grant or waiver
// for another, or to sign more than the answer's name says.
func (r *Request) checkScopes() error {
	var kinds []Kind
	for i, text := range []string{r.Scope, r.Similar, r.SimilarInSession} {
		if text == "" {
			continue
		}
		scope, err := ParseScope(text)
		if err != nil {
			return err
		}
		fits := len(scope.Kinds) == 0
		switch i {
		case 1:
			kinds, fits = scope.Kinds, len(scope.Commands) == 0
		case 2:
			fits = len(scope.Commands) == 0 && slices.EqualFunc(scope.Kinds, kinds, Kind.Same) && scope.Session != "" && scope.Session == r.Requester.Session
		}
		if !fits || scope.Requester != r.Requester.Key || scope.Waives != "" || scope.AnyAgent {
			return errors.New("its scope reaches beyond the request")
		}
	}
	return nil
}
