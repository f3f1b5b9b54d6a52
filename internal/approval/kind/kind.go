// Package kind names the kind of action that a command takes, for allow-similar.
//
// A kind comes from the facts, never from the text. Two commands are of one kind
// if the names that are worked out for them are equal, so a grant is matched by
// comparing names. Whatever is not recognised here has no kind, and goes on asking.
package kind

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// LogIn is the action whose terms, after the host, are credentials.
const LogIn = "log-in"

// maxCommands bounds the work, since each command is compared with the others.
const maxCommands = 1000

// Part is one command that asks, or the request as a whole.
type Part struct {
	Findings []policy.Finding
	// Kinds must all be granted for it to pass. If there are none, Why says why.
	Kinds []broker.Kind
	Why   error
}

// Of sorts the findings of a request that asks by command, and names the kinds of each.
func Of(input policy.Input, findings []policy.Finding) []Part {
	byCommand := map[int][]policy.Finding{}
	for _, finding := range findings {
		byCommand[finding.Command] = append(byCommand[finding.Command], finding)
	}
	var parts []Part
	for _, index := range slices.Sorted(maps.Keys(byCommand)) {
		part := Part{Findings: byCommand[index]}
		switch {
		case input.Request.Ask == "always":
			part.Why = errors.New(`ask = "always" is set`)
		case len(input.Facts.Commands) > maxCommands:
			part.Why = errors.New("it has too many commands")
		case index < 0 || index >= len(input.Facts.Commands):
			part.Why = noKindFor(part.Findings[0])
		default:
			part.Kinds, part.Why = at(&input, index).kinds(part.Findings)
		}
		parts = append(parts, part)
	}
	return parts
}

// command is one command of a request, while its kinds are worked out.
type command struct {
	*parse.Command
	input *policy.Input
	index int
	// place names the other machine or container that runs it.
	place string
	found []broker.Kind
	// explained is set once its unknown values are shown not to change its kind.
	explained bool
}

func at(input *policy.Input, index int) *command {
	return &command{Command: &input.Facts.Commands[index], input: input, index: index}
}

var (
	errUnknown     = errors.New("a value in it is not known before it runs")
	errDestructive = errors.New("it may force or delete")
	errUnsettled   = errors.New("the repository, cluster or account that it acts on is not known before it runs")
	errSecret      = errors.New("it may touch a secret")
)

// Reconfigured reports whether an earlier command changes the settings of a command's program, as az account set does.
func Reconfigured(commands []parse.Command, index int) bool {
	return slices.ContainsFunc(commands[:index], func(earlier parse.Command) bool {
		return earlier.Program == commands[index].Program && slices.Contains(earlier.Effects, string(spec.ChangesSettings))
	})
}

func (c *command) isReconfigured() bool { return Reconfigured(c.input.Facts.Commands, c.index) }

func noKindFor(finding policy.Finding) error {
	return fmt.Errorf("the rule %s is answered one command at a time", finding.Rule)
}

func (c *command) kinds(findings []policy.Finding) (_ []broker.Kind, err error) {
	if c.place, err = c.placeOf(); err != nil {
		return nil, err
	}
	for _, finding := range findings {
		if err := c.answer(finding, findings); err != nil {
			return nil, err
		}
	}
	// The policy calls a program unknown only if it has no other objection.
	if err := c.nameProgram(); err != nil {
		return nil, err
	}
	if !c.explained && slices.ContainsFunc(findings, func(f policy.Finding) bool { return f.Rule == "value.unknown" }) {
		return nil, errUnknown
	}
	if len(c.found) == 0 {
		return nil, noKindFor(findings[0])
	}
	const longest = 400
	if !every(c.found, func(k broker.Kind) bool { return len(k.Says) <= longest && utf8.ValidString(k.Says) }) {
		return nil, errors.New("it cannot be put in one plain sentence")
	}
	return c.found, nil
}

// answer adds the kinds that answer one finding. They are taken from all of the
// command's facts, since the policy lists only a few findings of each rule.
func (c *command) answer(finding policy.Finding, all []policy.Finding) error {
	if finding.Verdict != policy.Ask || finding.Quorum > 1 {
		return noKindFor(finding)
	}
	if finding.Layer != "built-in" {
		return c.despite(finding)
	}
	switch finding.Rule {
	case "value.unknown":
		c.readsListed()
		return nil
	case "git.push":
		return c.push()
	case "network.publish", "network.upload", "network.access":
		return c.network()
	case "build.outside", "write.outside", "code.outside", "program.outside", "delete.outside":
		return c.outside()
	case "program.unknown":
		return c.unknownProgram()
	case "infrastructure.change", "system.change", "system.settings", "database.change", "network.listen", "profile.strict":
		return c.operation()
	case "packages.add":
		return c.packages()
	case "system.signal":
		return c.signal()
	case "system.privilege":
		return c.privilege()
	case "read.credentials":
		return c.withSecrets()
	case "code.inline":
		return c.unreadCode()
	case "code.interactive":
		return c.multiplexer()
	case "env.path", "env.risky":
		return c.variables(finding, all)
	}
	return noKindFor(finding)
}

// despite answers a team's own rule, for one operation and one reason.
func (c *command) despite(finding policy.Finding) error {
	if tool := c.input.Request.Tool; tool != "" && finding.Grantable {
		use := strings.Join(append([]string{tool}, c.Hosts...), " ")
		c.add("rule", fmt.Sprintf("use the tool `%s`, although the rule %s asks", use, finding.Rule), "tool", use, finding.Layer, finding.Rule, finding.Reason)
		return nil
	}
	words, err := c.operationWords()
	if err != nil || !finding.Grantable {
		return cmp.Or(err, noKindFor(finding))
	}
	c.add("rule", fmt.Sprintf("run `%s`, although the rule %s asks", words, finding.Rule), words, finding.Layer, finding.Rule, finding.Reason)
	return nil
}

// add notes a kind, which also holds where the command runs and the variables that steer it.
func (c *command) add(action, says string, of ...string) {
	if settings := c.steering(); len(settings) > 0 {
		says, of = says+", with "+strings.Join(settings, " "), slices.Concat(of, settings)
	}
	c.addPlain(action, says, of...)
}

// addPlain is add for an action that no variable redirects.
func (c *command) addPlain(action, says string, of ...string) {
	if c.place != "" {
		says += ", on " + c.place
	}
	c.note(broker.Kind{Action: action, Of: of, On: c.place, Says: says})
}

func (c *command) note(kind broker.Kind) {
	if !slices.ContainsFunc(c.found, kind.Same) {
		c.found = append(c.found, kind)
	}
}

// exported lists the variables that the request sets for the command, in order.
func (c *command) exported() (variables []parse.Variable) {
	if env := c.input.Request.Env; c.Remote == "" {
		for _, name := range slices.Sorted(maps.Keys(env)) {
			variables = append(variables, parse.Variable{Name: name, Value: env[name], Known: true, Exported: true})
		}
	}
	// A loop can bring a later export round, and a shell hands its own on.
	for i, other := range c.input.Facts.Commands {
		if i != c.index && other.Remote == c.Remote && (other.Builtin || other.Program == "" || slices.Contains(c.Wrappers, other.Program)) {
			variables = append(variables, other.Env...)
		}
	}
	return slices.DeleteFunc(append(variables, c.Env...), func(v parse.Variable) bool { return !v.Exported })
}

// steering lists, as NAME=value, those that may choose another host or account.
func (c *command) steering() (settings []string) {
	for _, variable := range c.exported() {
		own := c.Program != "git" && strings.HasPrefix(strings.ToLower(variable.Name), c.Program+"_")
		setting := variable.Name + "=" + variable.Value
		if (own || is("steering-variables", variable.Name)) && !is("idle-variables", variable.Name) && !slices.Contains(settings, setting) {
			settings = append(settings, setting)
		}
	}
	return settings
}

func (c *command) does(effects ...spec.Effect) bool {
	return slices.ContainsFunc(effects, func(effect spec.Effect) bool { return slices.Contains(c.Effects, string(effect)) })
}

func (c *command) has(flags ...string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool { _, given := c.Flags[flag]; return given })
}

func (c *command) values(flags ...string) (values []string) {
	for _, flag := range flags {
		values = append(values, c.Flags[flag]...)
	}
	return values
}

func (c *command) flagNames() []string { return slices.Sorted(maps.Keys(c.Flags)) }

func (c *command) subcommand() string { return strings.Join(c.Subcommand, " ") }

func (c *command) name() string { return strings.TrimSpace(c.Program + " " + c.subcommand()) }

// unsure reports whether part of a word cannot be known.
func (c *command) unsure(word string) bool {
	return len(c.Unknowns) > 0 && strings.ContainsAny(word, "$`…")
}

// others returns the request's other commands that pass a test, in order.
func (c *command) others(test func(*command) bool) (found []*command) {
	for i := range c.input.Facts.Commands {
		if other := at(c.input, i); i != c.index && test(other) {
			found = append(found, other)
		}
	}
	return found
}

// leadsTo reports whether the command may be one of the wrappers of another.
func (c *command) leadsTo(inner *command) bool {
	depth := len(c.Wrappers)
	return len(inner.Wrappers) > depth && inner.Wrappers[depth] == c.Program && slices.Equal(inner.Wrappers[:depth], c.Wrappers)
}

// started returns the commands that a wrapper starts itself.
func (c *command) started() []*command {
	return c.others(func(inner *command) bool {
		return c.leadsTo(inner) && len(inner.Wrappers) == len(c.Wrappers)+1 && c.Span.Start <= inner.Span.Start && inner.Span.End <= c.Span.End
	})
}

func (c *command) fedBy(test func(program string) bool) bool {
	return every(c.Inputs, func(origin parse.Origin) bool { return test(origin.Program) })
}
