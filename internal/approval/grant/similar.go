package grant

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/approval/kind"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
)

// Similar is a request that asks, as the kinds of action that it takes.
type Similar struct {
	// setting is the scope without any kind. It names the request's session.
	setting broker.Scope
	parts   []kind.Part
	// plain holds each kind as it was before anything was hidden, by its encoding after.
	plain map[string]broker.Kind
	bound binding.Binding
	// forbidden, if set, is why none may be granted.
	forbidden error
}

// SimilarTo works out the kinds of a request. No token or inherited value is left in them.
func SimilarTo(input policy.Input, bound binding.Binding, findings []policy.Finding, requesterKey string) Similar {
	request := input.Request
	similar := Similar{plain: map[string]broker.Kind{}, bound: bound, parts: kind.Of(input, findings), setting: broker.Scope{
		Version: wire.Version, Requester: requesterKey, Agent: request.Agent, Session: request.Session, Workspace: request.Workspace,
		Target: request.Target, Node: request.Node, Elevated: request.Elevated, Secrets: slices.Sorted(slices.Values(request.SecretRefs)),
	}}
	masker := tokenmask.New(request.Command).With(input.Facts.Inherited)
	for name, value := range request.Env {
		masker.Variable(name, value) // it learns the tokens among them
	}
	pinned := func(word string) string {
		if masker.Value(word) != word {
			return bound.Pin(word)
		}
		return word
	}
	for i, part := range similar.parts {
		for j, plain := range part.Kinds {
			hidden := broker.Kind{Action: plain.Action, On: pinned(plain.On), Says: masker.Value(plain.Says)}
			for _, word := range plain.Of {
				if plain.Action == kind.LogIn && len(hidden.Of) > 0 {
					word = bound.Pin(word)
				}
				hidden.Of = append(hidden.Of, pinned(word))
			}
			part.Kinds[j], similar.plain[encode(hidden)] = hidden, plain
		}
		if part.Why != nil {
			similar.parts[i].Why = errors.New(masker.Value(part.Why.Error()))
		}
	}
	return similar
}

// grants returns the test for a granted kind. A host is the same whether it was
// typed, or came from the environment and is stored as a digest.
func (s Similar) grants(asked broker.Kind) func(broker.Kind) bool {
	plain := s.plain[encode(asked)]
	same := func(granted, word string) bool {
		return granted == word || strings.HasPrefix(granted, "hmac:") && granted == s.bound.Pin(word)
	}
	return func(granted broker.Kind) bool {
		return granted.Action == plain.Action && same(granted.On, plain.On) && slices.EqualFunc(granted.Of, plain.Of, same)
	}
}

// Offer is the grant of every kind in the request, for any session. The error says why there is none.
func (s Similar) Offer() (Offer, error) {
	if s.forbidden != nil {
		return Offer{}, s.forbidden
	}
	offer, why := Offer{Scope: s.setting}, error(nil)
	offer.Scope.Session = ""
	for _, part := range s.parts {
		if why = cmp.Or(why, part.Why); part.Why == nil {
			offer.findings = append(offer.findings, part.Findings)
		}
		for _, one := range part.Kinds {
			if !slices.ContainsFunc(offer.Scope.Kinds, one.Same) {
				offer.Scope.Kinds = append(offer.Scope.Kinds, one)
			}
		}
	}
	if len(offer.Scope.Kinds) == 0 {
		return Offer{}, cmp.Or(why, errors.New("nothing in it asks"))
	}
	return offer, offer.InSession(s.setting.Session).storable()
}

// Left lists the parts that no kind covers, which go on asking.
func (s Similar) Left() []kind.Part {
	return slices.DeleteFunc(slices.Clone(s.parts), func(part kind.Part) bool { return part.Why == nil })
}

// Findings lists the findings of all the parts.
func (s Similar) Findings() (findings []policy.Finding) {
	for _, part := range s.parts {
		findings = append(findings, part.Findings...)
	}
	return findings
}

// InSession narrows an offer to one session.
func (o Offer) InSession(session string) Offer {
	o.Scope.Session = session
	return o
}

// holdsFor reports whether a granted scope is for the circumstances of a request.
func holdsFor(granted *broker.Scope, asked broker.Scope) bool {
	return granted.Requester == asked.Requester && (granted.AnyAgent || granted.Agent == asked.Agent) &&
		(granted.Session == "" || granted.Session == asked.Session) &&
		granted.Workspace == asked.Workspace && granted.Target == asked.Target && granted.Node == asked.Node &&
		granted.Elevated == asked.Elevated && slices.Equal(granted.Secrets, asked.Secrets)
}

func (s Store) kindsFor(asked broker.Scope) []Held {
	// Damaged and untrusted grants cover nothing; List is where they are reported.
	found, _ := s.read("grant", func(scope *broker.Scope) bool { return len(scope.Kinds) > 0 && holdsFor(scope, asked) }, clueOf("kinds", asked.Workspace))
	held, _ := s.trusted(found)
	return held
}

// CoveringKinds returns the grants that cover whole parts of a request, and the
// rest of it. From that rest, the kinds that are granted already are left out.
func (s Store) CoveringKinds(similar Similar) (used []Held, rest Similar) {
	if !slices.ContainsFunc(similar.parts, func(part kind.Part) bool { return part.Why == nil }) {
		return nil, similar
	}
	held := s.kindsFor(similar.setting)
	rest = similar
	rest.parts = nil
	for _, part := range similar.parts {
		part.Kinds = slices.DeleteFunc(slices.Clone(part.Kinds), func(one broker.Kind) bool {
			covers := similar.grants(one)
			at := slices.IndexFunc(held, func(grant Held) bool {
				_, beyond := Offer{findings: [][]policy.Finding{part.Findings}}.Beyond(grant.By)
				return !beyond && slices.ContainsFunc(grant.Scope.Kinds, covers)
			})
			if at >= 0 && !slices.ContainsFunc(used, func(grant Held) bool { return grant.hash == held[at].hash }) {
				used = append(used, held[at])
			}
			return at >= 0
		})
		if part.Why != nil || len(part.Kinds) > 0 {
			rest.parts = append(rest.parts, part)
		}
	}
	return used, rest
}

// Lacking leaves out of an offer the kinds that are granted until some time, so
// that asking twice does not leave two grants to revoke.
func (s Store) Lacking(offer Offer, until time.Time) Offer {
	held := s.kindsFor(offer.Scope)
	offer.Scope.Kinds = slices.DeleteFunc(slices.Clone(offer.Scope.Kinds), func(one broker.Kind) bool {
		return slices.ContainsFunc(held, func(grant Held) bool {
			_, beyond := offer.Beyond(grant.By)
			return !beyond && (grant.Scope.AnyAgent || !offer.Scope.AnyAgent) && !grant.Expires().Before(until) && slices.ContainsFunc(grant.Scope.Kinds, one.Same)
		})
	})
	return offer
}

// Sentences says what each kind of a scope covers. They are not escaped.
func Sentences(scope *broker.Scope) (sentences []string) {
	for _, one := range scope.Kinds {
		sentences = append(sentences, one.Says)
	}
	return sentences
}
