package gatejudge

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/exec/proc"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// Case is what is left to judge of an exec.
type Case struct {
	// Facts has no commands if the exec is covered as it stands.
	Facts parse.Facts
	// Timeless is set when the facts depend on no file but the program.
	Timeless bool
	settled  []settled
	// own holds the indexes of the commands that the exec is, as against those that it will start.
	own []int
	// held is set if the exec is covered as it stands, and is judged only for the session's marks.
	held bool
}

// Examine finds the facts about an exec, given the request's options. If the
// policy remembers, a covered exec has its facts too: the marks may have changed.
func (c *Coverage) Examine(ctx context.Context, e *Exec, options parse.Options, remembers bool) (Case, error) {
	options.Dir, options.Indirect, options.Stdin = e.Dir, true, nil
	options.Env = slices.Concat(options.Env, e.Context, []string{"PWD=" + e.Dir})
	found := Case{Facts: parse.Facts{Commands: []parse.Command{}, Unknowns: []parse.Unknown{}, Files: []parse.File{}}, Timeless: true}
	for i, reading := range e.Readings {
		if e.helps(reading, options.Specs) {
			continue
		}
		options.Executable = reading.Executable
		facts, err := parse.Argv(ctx, reading.Argv, options)
		if err != nil {
			return Case{}, err
		}
		found.Facts.Dir = facts.Dir
		found.Timeless = found.Timeless && !slices.ContainsFunc(facts.Commands, func(command parse.Command) bool {
			return dependsOnFiles(command) || c.personal(e, command)
		})
		if i == 0 && len(facts.Commands) > 0 && len(facts.Unknowns) == 0 && c.holds(e, facts.Commands[0]) {
			if found.held = remembers; remembers {
				c.add(&found, e, facts)
			}
			break
		}
		c.add(&found, e, facts)
	}
	if found.Facts.Dir.Text == "" {
		found.Facts.Dir = parse.Locate(e.Dir, options)
	}
	return found, nil
}

// dependsOnFiles holds for git even where it has no branch or remote, since it may gain an alias or a setting.
func dependsOnFiles(command parse.Command) bool {
	return command.Program == "git" || len(command.Reads)+len(command.Writes)+len(command.Deletes) > 0 || command.Context != parse.Context{} ||
		command.Code.File.Path != "" && command.Code.File.Path != command.Executable.Path ||
		slices.ContainsFunc(command.Effects, func(effect string) bool { return effect != "read-only" })
}

// add takes in one reading's commands. One that is only started by a wrapper
// waits for its own exec if its values are not known yet.
func (c *Coverage) add(found *Case, e *Exec, facts parse.Facts) {
	direct := len(facts.Commands) > 0 && c.credits(e, facts.Commands[0])
	for i, command := range facts.Commands {
		matches := c.matching(e, command)
		command.Indirect = !direct || i > 0 && len(matches) > 0
		if i > 0 && command.Indirect && command.Remote == "" && len(command.Unknowns) > 0 {
			continue
		}
		for _, match := range matches {
			match.inform(&command)
			found.settled = append(found.settled, match.settledFor(command)...)
		}
		if i == 0 {
			found.own = append(found.own, len(found.Facts.Commands))
		}
		found.Facts.Commands = append(found.Facts.Commands, command)
	}
	found.Facts.Unknowns = append(found.Facts.Unknowns, facts.Unknowns...)
	for _, file := range facts.Files {
		if !slices.Contains(found.Facts.Files, file) {
			found.Facts.Files = append(found.Facts.Files, file)
		}
	}
}

// Settle drops the asks that a person or a grant has already answered.
func (c Case) Settle(decision policy.Decision) policy.Decision {
	if decision.Verdict == policy.Allow || len(decision.Findings) == 0 {
		return decision
	}
	decision.Findings = slices.DeleteFunc(slices.Clone(decision.Findings), func(finding policy.Finding) bool {
		return c.held && finding.Layer == "built-in" || slices.ContainsFunc(c.settled, func(s settled) bool { return s.answers(finding) })
	})
	if len(decision.Findings) == 0 {
		decision.Verdict = policy.Allow
	}
	return decision
}

// helps reports whether a reading is one of its parent's own helpers.
func (e *Exec) helps(reading Reading, specs *parse.Specs) bool {
	child := append([]string{path.Base(reading.Executable)}, reading.Argv[1:]...)
	if slices.Equal(child, []string{"guardexec", "serve"}) {
		return len(e.Parents) > 0 && e.Parents[0].File == e.File // a nested guardexec needs the broker
	}
	for _, parent := range e.Parents {
		name := nameOf(parent)
		if !proc.IsShell(name) {
			return specs.Helper(append([]string{name}, parent.Argv[1:]...), child)
		}
		if !isGitTransport(child) {
			break
		}
	}
	return false
}

// isGitTransport recognises the helpers that git may start through a shell or
// a wrapper script, as it does with GIT_SSH_COMMAND. A hook's ssh is not one.
func isGitTransport(argv []string) bool {
	service := func(word string) bool { return word == "git-upload-pack" || word == "git-receive-pack" }
	remote, repository, _ := strings.Cut(argv[len(argv)-1], " '")
	serves := service(remote) && strings.Index(repository, "'") == len(repository)-1
	return service(argv[0]) || argv[0] == "ssh" && (serves || slices.Contains(argv, "-G"))
}
