package kind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
)

// placeOf names where the command runs, from the wrapper that takes it there. It is empty for this machine.
func (c *command) placeOf() (place string, err error) {
	entries := c.others(func(entry *command) bool {
		return entry.leadsTo(c) && len(entry.Operands) > 0 && entry.Operands[0] == c.Remote && entry.entersAnother()
	})
	if len(entries) == 0 {
		// A launcher or a node runs the whole request, and is part of a grant's scope.
		if c.Remote != "" && c.Remote != c.input.Facts.Commands[0].Remote || c.Remote != "" && c.input.Request.Target == "host" {
			return "", errHost
		}
		return "", nil
	}
	deepest := len(slices.MaxFunc(entries, func(a, b *command) int { return len(a.Wrappers) - len(b.Wrappers) }).Wrappers)
	for _, entry := range entries {
		if len(entry.Wrappers) < deepest {
			continue
		}
		name, err := entry.destination()
		if err != nil {
			return "", err
		}
		if place != "" && place != name {
			return "", errHost
		}
		place = name
	}
	return place, nil
}

func (c *command) entersAnother() bool { return c.Program == "ssh" || c.containerVerb("exec", "run") }

func (c *command) copiesToContainer() bool { return c.containerVerb("cp") }

func (c *command) containerVerb(verbs ...string) bool {
	return len(c.Subcommand) > 0 && oneOf(c.Subcommand[len(c.Subcommand)-1], verbs...) && is("container-programs", c.Program)
}

// destination names the machine, container or pod that the command enters.
func (c *command) destination() (string, error) {
	outer, err := c.placeOf()
	if err != nil {
		return "", err
	}
	if c.Program == "ssh" {
		account, err := c.account(c.Operands[0])
		return within(account, outer), err
	}
	name, err := c.container(c.Operands[0])
	return within(name, outer), err
}

// container names a container or pod, with all that says which engine, cluster and user it is.
func (c *command) container(target string) (string, error) {
	words := c.steering()
	for _, flag := range slices.DeleteFunc(c.flagNames(), func(flag string) bool { return !is("container-flags", flag) }) {
		if c.Family != spec.KubernetesFamily || !oneOf(flag, "--context", "--namespace") || c.Context.KubeContext == "" {
			words = append(words, flag+"="+strings.Join(c.Flags[flag], ","))
		}
	}
	name := "the container " + target
	switch {
	case c.Family == spec.KubernetesFamily:
		contexts, err := c.contexts()
		if err != nil {
			return "", err
		}
		name, words = "the pod "+target, append(contexts, words...)
	case strings.Contains(c.name(), "compose"):
		name, words = "the service "+target, append(words, "of "+c.Dir.Path)
	}
	if c.Subcommand[len(c.Subcommand)-1] == "run" {
		words = append(words, "started anew")
	}
	if slices.ContainsFunc(slices.Concat(words, []string{target}, c.values("--workdir")), c.unsure) {
		return "", errHost
	}
	if len(words) > 0 {
		name += fmt.Sprintf(" (%s)", strings.Join(words, ", "))
	}
	return name, nil
}
