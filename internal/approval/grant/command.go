package grant

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/binding"
	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse"
)

// scopeCommand describes one command so closely that any command which fits
// the description does the same. That includes what it starts: a grant for
// sudo ./deploy.sh must lapse when the script changes.
func scopeCommand(subject binding.Subject, hide hider, index int) (broker.ScopedCommand, error) {
	commands := subject.Input.Facts.Commands
	command := commands[index]
	family := append([]parse.Command{command}, startedBy(commands, command)...)
	variables := exportedBy(commands[:index])
	var conditions []string
	for _, member := range family {
		// What a script does is fixed by its digest.
		if member.Indirect && member.Script != command.Script {
			continue
		}
		if err := openEnded(commands, member); err != nil {
			return broker.ScopedCommand{}, err
		}
		conditions, variables = append(conditions, conditionsOf(member, subject, hide.bound)...), append(variables, member.Env...)
		hide.masker.Part(member.Text) // it learns the tokens of a command in a script
	}
	files, err := fileConditions(commands, family, hide.bound.Files)
	if err != nil {
		return broker.ScopedCommand{}, err
	}
	switched, err := switchConditions(subject, hide.bound, index, family)
	if err != nil {
		return broker.ScopedCommand{}, err
	}
	conditions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(conditions, files, switched))))
	// These stay in order, since the last of two for one name wins.
	for _, variable := range variables {
		if !variable.Known {
			return broker.ScopedCommand{}, fmt.Errorf("the value of %s is not known before it runs", variable.Name)
		}
		conditions = append(conditions, "sets "+hide.assignment(variable.Name, variable.Value))
	}
	return hide.command(broker.ScopedCommand{
		Program: command.Program, Args: command.Args, Dir: command.Dir.Path,
		Subcommand: command.Subcommand, Flags: command.Flags, Operands: command.Operands, Conditions: conditions,
	}), checkUTF8(slices.Concat([]string{command.Program, command.Dir.Path}, command.Args, conditions))
}

// fileConditions pins the files of a family of commands, and any that cannot
// be laid at the door of another command.
func fileConditions(commands, family []parse.Command, files []broker.File) (conditions []string, err error) {
	for _, file := range files {
		usedBy := func(command parse.Command) bool { return uses(command, file.Path) }
		if !slices.ContainsFunc(family, usedBy) && slices.ContainsFunc(commands, usedBy) {
			continue
		}
		if slices.ContainsFunc(commands, func(other parse.Command) bool { return overwrites(other, file) }) {
			return nil, fmt.Errorf("the request itself writes %s, so what that will hold is not known", file.Path)
		}
		conditions = append(conditions, unchanged(file.Role+" "+file.Path, binding.State(file)))
	}
	return conditions, nil
}

// startedBy lists the commands behind a wrapper, or in a script.
func startedBy(commands []parse.Command, outer parse.Command) (inner []parse.Command) {
	for _, command := range commands {
		within := outer.Span.Start <= command.Span.Start && command.Span.End <= outer.Span.End
		wrapped := len(command.Wrappers) > len(outer.Wrappers) && slices.Contains(command.Wrappers, outer.Program)
		scripted := command.Script != "" && command.Script == outer.Code.File.Path
		if wrapped && (within || command.Script != outer.Script) || scripted {
			inner = append(inner, command)
		}
	}
	return inner
}

// bare reports whether a command is a wrapper, shell or interpreter that has
// been given nothing to run.
func bare(commands []parse.Command, command parse.Command) bool {
	if slices.Contains(command.Effects, string(spec.Wraps)) && command.Code.Source == parse.CodeNone {
		return len(startedBy(commands, command)) == 0
	}
	return command.Code.Source == parse.CodeInteractive || slices.Contains(command.Effects, string(spec.Interactive))
}

// openEnded says why the same words could do something else next time.
func openEnded(commands []parse.Command, command parse.Command) error {
	unknown := func(path parse.Path) bool { return !path.Known }
	fed := command.Stdin == parse.StdinPipe || command.Stdin == parse.StdinNetwork || len(command.Inputs) > 0
	switch code := command.Code; {
	case bare(commands, command), code.Source == parse.CodeStdin:
		return fmt.Errorf("%s is a bare shell, interpreter or wrapper, which could run anything", nameOf(command))
	case code.Source == parse.CodeInline && !code.Understood:
		return fmt.Errorf("%s runs inline code; put it in a script", nameOf(command))
	case len(command.Unknowns) > 0:
		return fmt.Errorf("the value of %.60s is not known before it runs", command.Unknowns[0].Text)
	case !command.Dir.Known, slices.ContainsFunc(slices.Concat(command.Reads, command.Writes, command.Deletes), unknown):
		return errors.New("a path in the command is not known before it runs")
	case fed, command.Stdin == parse.StdinHeredoc && len(command.Expands) > 0:
		return fmt.Errorf("the input of %s is not known before it runs", nameOf(command))
	}
	return nil
}

func conditionsOf(command parse.Command, subject binding.Subject, bound binding.Binding) []string {
	conditions := append(binding.Contexts(command.Context), pathConditions(command)...)
	if command.Executable.Path != "" {
		conditions = append(conditions, command.Program+" is "+command.Executable.Path)
	}
	if command.Remote != "" {
		conditions = append(conditions, "runs on "+command.Remote)
	}
	if command.Stdin == parse.StdinRequest {
		conditions = append(conditions, unchanged("stdin", bound.Pin(subject.Stdin)))
		if request := subject.Input.Request; request.Tool != "" {
			conditions = append(conditions, "the call is "+request.Command)
		}
	}
	if text := subject.Input.Request.Command; restsOnText(command, text) {
		conditions = append(conditions, unchanged("the whole text", bound.Pin(text)))
	}
	return conditions
}

// restsOnText reports whether the facts leave out something that matters: the
// body of a here-document, or that a write appends and does not overwrite.
func restsOnText(command parse.Command, text string) bool {
	text += command.Text
	return command.Stdin == parse.StdinHeredoc ||
		slices.ContainsFunc(command.Writes, func(path parse.Path) bool { return !isScratch(path) }) &&
			(strings.Contains(text, ">>") || strings.Contains(text, "<>"))
}

func isScratch(path parse.Path) bool {
	return path.Zone == parse.ZoneStream || path.Zone == parse.ZoneTemp
}

// pathConditions leaves out /dev/null and its like, and output kept in temp.
func pathConditions(command parse.Command) (conditions []string) {
	add := func(verb string, paths []parse.Path, ignored ...parse.Zone) {
		for _, path := range paths {
			if !slices.Contains(ignored, path.Zone) {
				conditions = append(conditions, verb+" "+path.Path)
			}
		}
	}
	add("reads", command.Reads, parse.ZoneStream)
	add("deletes", command.Deletes)
	if command.Program == "" {
		add("writes", command.Writes)
	} else {
		add("writes", command.Writes, parse.ZoneStream, parse.ZoneTemp)
	}
	return conditions
}

// exportedBy lists the variables that commands leave for later ones.
func exportedBy(earlier []parse.Command) (variables []parse.Variable) {
	for _, command := range earlier {
		for _, variable := range command.Env {
			if variable.Exported && (command.Builtin || command.Program == "") {
				variables = append(variables, variable)
			}
		}
	}
	return variables
}

func uses(command parse.Command, path string) bool {
	return command.Executable.Path == path || command.Code.File.Path == path ||
		command.Script == path && restsOnText(command, "") ||
		slices.ContainsFunc(command.Reads, func(read parse.Path) bool { return read.Path == path })
}

// overwrites reports whether a command writes a bound file, something in it, or a directory above it.
func overwrites(command parse.Command, file broker.File) bool {
	info, err := os.Stat(file.Path)
	mayBeDir := err != nil && file.Role == string(parse.FileInput) || err == nil && info.IsDir()
	return slices.ContainsFunc(command.Writes, func(written parse.Path) bool { return written.MayReach(file.Path, mayBeDir) })
}
