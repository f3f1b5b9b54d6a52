package grant

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// Offer is the narrowest grant that would let a request through.
type Offer struct {
	Scope broker.Scope
	// findings holds those behind each of the scope's commands.
	findings [][]policy.Finding
}

// OfferFor works out the grant for a request that asks. An error says, in
// words for a prompt, why there can be none.
func OfferFor(subject binding.Subject, bound binding.Binding, findings []policy.Finding, requesterKey string) (Offer, error) {
	request, facts := subject.Input.Request, subject.Input.Facts
	if err := objection(subject.Input, findings); err != nil {
		return Offer{}, err
	}
	offer := Offer{Scope: broker.Scope{
		Version: wire.Version, Requester: requesterKey, Agent: request.Agent, Workspace: request.Workspace,
		Target: request.Target, Node: request.Node, Elevated: request.Elevated,
		Secrets: slices.Sorted(slices.Values(request.SecretRefs)),
	}}
	hide := hider{masker: tokenmask.New(request.Command).With(facts.Inherited), inherited: tokenmask.Inherited(facts.Inherited).Hider(), bound: bound}
	for _, name := range slices.Sorted(maps.Keys(request.Env)) {
		offer.Scope.Env = append(offer.Scope.Env, hide.assignment(name, request.Env[name]))
	}
	byCommand, size := findingsByCommand(facts.Commands, findings), 0
	for _, index := range slices.Sorted(maps.Keys(byCommand)) {
		command, err := scopeCommand(subject, hide, index)
		if err != nil {
			return Offer{}, err
		}
		for _, finding := range byCommand[index] {
			command.Rules = append(command.Rules, finding.Rule)
		}
		slices.Sort(command.Rules)
		command.Rules = slices.Compact(command.Rules)
		offer.Scope.Commands, offer.findings = append(offer.Scope.Commands, command), append(offer.findings, byCommand[index])
		if size += len(encode(command)); size > broker.MaxScopeBytes {
			return Offer{}, errTooLong
		}
	}
	return offer, offer.storable()
}

var errTooLong = errors.New("the grant would be too long for a person to read")

// Text is the scope as a vote signs it.
func (o Offer) Text() string { return encode(o.Scope) }

func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a scope holds only strings, lists and maps
	return strings.TrimSuffix(text.String(), "\n")
}

func objection(input policy.Input, findings []policy.Finding) error {
	switch {
	case input.Request.Ask == "always":
		return errors.New(`ask = "always" is set`)
	case slices.ContainsFunc(findings, func(f policy.Finding) bool { return f.Quorum > 1 }):
		return errors.New("it needs a quorum")
	case len(input.Facts.Unknowns) > 0 || len(input.Facts.Commands) == 0:
		return errors.New("part of the command is not understood")
	}
	for _, finding := range findings {
		if finding.Grantable && finding.Command < len(input.Facts.Commands) {
			continue
		}
		if finding.Command >= 0 && finding.Command < len(input.Facts.Commands) {
			if err := openEnded(input.Facts.Commands, input.Facts.Commands[finding.Command]); err != nil {
				return err
			}
		}
		return fmt.Errorf("the rule %s allows no grant for it", finding.Rule)
	}
	return nil
}

// findingsByCommand lays a finding about the whole request, such as the use of
// a secret, on every command that could make a difference to it.
func findingsByCommand(commands []parse.Command, findings []policy.Finding) map[int][]policy.Finding {
	var all, weighty []int
	for i, command := range commands {
		if all = append(all, i); !command.Indirect && !inert(commands, command) {
			weighty = append(weighty, i)
		}
	}
	if len(weighty) == 0 {
		weighty = all
	}
	byCommand := map[int][]policy.Finding{}
	for _, finding := range findings {
		affected := []int{finding.Command}
		if finding.Command < 0 {
			affected = weighty
		}
		for _, index := range affected {
			byCommand[index] = append(byCommand[index], finding)
		}
	}
	return byCommand
}

// inert reports whether a command is a plain filter or wrapper, like tail or
// timeout, which touches no file and uses no variable.
func inert(commands []parse.Command, command parse.Command) bool {
	harmless := func(effect string) bool {
		return effect == string(spec.ReadOnly) || effect == string(spec.Wraps) || effect == string(spec.ShellState)
	}
	return command.Known && !command.ByPath && command.Remote == "" && command.Code.Source == parse.CodeNone &&
		len(command.Effects) > 0 && !slices.ContainsFunc(command.Effects, func(effect string) bool { return !harmless(effect) }) &&
		len(command.Unknowns)+len(command.Expands)+len(command.Env)+len(pathConditions(command)) == 0 && !bare(commands, command)
}

// storable refuses a scope that cannot be stored as it is.
func (o Offer) storable() error {
	if len(o.Text()) > broker.MaxScopeBytes {
		return errTooLong
	}
	return checkUTF8(slices.Concat([]string{o.Scope.Agent, o.Scope.Workspace}, o.Scope.Env))
}

// checkUTF8 refuses what JSON would store alike for two different words.
func checkUTF8(words []string) error {
	if slices.ContainsFunc(words, func(word string) bool { return !utf8.ValidString(word) }) {
		return errors.New("part of the command is not valid UTF-8")
	}
	return nil
}

// covers reports whether a granted scope holds for one command of an offer.
func covers(granted *broker.Scope, offer broker.Scope, command broker.ScopedCommand) bool {
	sameSetting := holdsFor(granted, offer) && slices.Equal(granted.Env, offer.Env)
	return sameSetting && slices.ContainsFunc(granted.Commands, func(other broker.ScopedCommand) bool {
		// Args are compared in order: git reset --hard --soft keeps what --soft --hard discards.
		return other.Program == command.Program && slices.Equal(other.Args, command.Args) && other.Dir == command.Dir &&
			slices.Equal(other.Conditions, command.Conditions) &&
			!slices.ContainsFunc(command.Rules, func(rule string) bool { return !slices.Contains(other.Rules, rule) })
	})
}

func nameOf(command parse.Command) string { return cmp.Or(command.Program, "the command") }
