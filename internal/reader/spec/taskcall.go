package spec

import (
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/tasks"
)

// The scripts that a package manager runs for a command of its own, beside
// their pre and post scripts.
var lifecycleScripts = map[string]string{
	"test": "test", "start": "start", "stop": "stop", "restart": "restart stop start", "version": "version",
	"pack": "pack prepare", "publish": "prepublishOnly pack prepare publish", "rebuild": "install prepare",
	"install": "install prepublish prepare", "ci": "install prepublish prepare",
	"install-test": "install prepublish prepare test", "install-ci-test": "install prepublish prepare test",
}

// readTasks says which of the project's tasks a runner is asked for, so that
// the caller can read their bodies.
func (r *run) readTasks() {
	program, subcommand := r.call.Program, r.Subcommand
	if program == "corepack" && len(subcommand) > 0 {
		program, subcommand = subcommand[0], subcommand[1:]
	}
	switch command := strings.Join(subcommand, " "); program {
	case "make", "gmake":
		r.readMakeCall()
	case "just":
		r.readJustCall()
	case "npm", "pnpm", "yarn", "bun":
		r.readPackageManagerCall(program, command)
	case "composer", "composer.phar":
		r.readComposerCall(command)
	case "run-s", "run-p", "npm-run-all", "npm-run-all2":
		r.runScripts(texts(r.Operands))
	case "concurrently":
		r.readConcurrentlyCall()
	case "turbo", "lerna":
		if r.does(Builds) {
			r.runScripts(slices.DeleteFunc(texts(r.Operands), func(name string) bool { return name == "run" }))
			r.Tasks.Workspaces = r.selectors("--filter", "--scope")
			r.Guessed = nil // their own configuration adds tasks
		}
	case "node":
		if name, given := r.value("--run"); given {
			r.Tasks = &tasks.Call{Runner: tasks.Node, Names: []string{name.Text}, Args: texts(r.Operands), Bare: true}
		}
	}
}

func texts(args []Arg) []string {
	list := make([]string, len(args))
	for i, arg := range args {
		list[i] = arg.Text
	}
	return list
}

func (r *run) readMakeCall() {
	if !r.does(Builds) {
		return
	}
	call := &tasks.Call{
		Runner: tasks.Make, Files: texts(r.values("--file")),
		DryRun: r.has("--dry-run", "--question"), Always: r.has("-B", "--always-make"),
	}
	for _, operand := range r.Operands {
		if isAssignment(operand.Text) {
			call.Variables = append(call.Variables, operand.Text)
		} else if spanOf(operand.Text, isDigit) < len(operand.Text) { // not the count of -j
			call.Names = append(call.Names, operand.Text)
		}
	}
	r.Tasks = call
}

func (r *run) readJustCall() {
	if !r.does(Builds) || r.does(Wraps) {
		return
	}
	call := &tasks.Call{Runner: tasks.Just, Files: texts(r.values("--justfile")), Names: texts(r.Operands), KeepsDir: len(r.Dirs) > 0}
	for pair := range slices.Chunk(texts(r.values("--set")), 2) {
		call.Variables = append(call.Variables, strings.Join(pair, "="))
	}
	for len(call.Names) > 0 && isAssignment(call.Names[0]) {
		call.Variables, call.Names = append(call.Variables, call.Names[0]), call.Names[1:]
	}
	r.Tasks = call
}

func (r *run) readPackageManagerCall(program, command string) {
	call := &tasks.Call{Runner: tasks.Node, Bare: r.has("--ignore-scripts")}
	operands := texts(r.Operands)
	command, recursive := strings.CutPrefix(command, "recursive")
	if command = strings.TrimSpace(command); command == "run-script" {
		command = "run"
	}
	if command == "" && r.does(InstallsDeclared) {
		command = "install"
	}
	switch {
	case command == "workspace" && len(operands) > 0:
		r.Workspaces = operands[:1]
		return
	case strings.HasPrefix(command, "workspaces "):
		r.Workspaces = []string{"*"}
		return
	case r.does(Wraps), r.does(ReadOnly), r.has("--global"), program == "bun" && (command == "test" || command == "build"):
		return
	case command == "build":
		call.Names, call.Args = []string{command}, r.argumentsAfter(command)
	case command == "test", command == "start":
		call.Names, call.Args = []string{command}, operands
	case (command == "run" || command == "") && len(operands) > 0:
		call.Names, call.Args = operands[:1], operands[1:]
		if program != "npm" && len(call.Args) > 0 && call.Args[0] == "--" {
			call.Args = call.Args[1:]
		}
	case lifecycleScripts[command] != "" && !call.Bare:
		call.Names = strings.Fields(lifecycleScripts[command])
	default:
		return
	}
	call.Workspaces = texts(r.values("--workspace", "--filter"))
	switch {
	case len(call.Workspaces) > 0:
	case r.does(InstallsDeclared):
		call.Workspaces, call.WithRoot = []string{"*"}, true
	case recursive, r.has("--workspaces", "--recursive"):
		call.Workspaces = []string{"*"}
	case r.has("--workspace-root"):
		call.Workspaces, call.WithRoot = []string{""}, true
	}
	call.WithRoot = call.WithRoot || r.has("--include-workspace-root")
	r.Tasks = call
}

// argumentsAfter returns all that follows a word, flags too.
func (r *run) argumentsAfter(word string) []string {
	all := texts(r.call.Args)
	return all[slices.Index(all, word)+1:]
}

func (r *run) readComposerCall(command string) {
	names := texts(r.Operands)
	switch {
	case command == "install":
		if r.has("--no-scripts") {
			return
		}
		names = []string{"pre-install-cmd", "post-install-cmd", "pre-autoload-dump", "post-autoload-dump"}
	case !r.does(Builds):
		return
	case command == "run-script":
		names = names[:min(1, len(names))]
	default:
		names = slices.DeleteFunc(texts(r.call.Args), func(word string) bool { return matchWord(command, word) == 0 })
	}
	r.Tasks = &tasks.Call{Runner: tasks.Composer, Names: names}
}

// runScripts takes names of package scripts, which arguments may follow in the same word.
func (r *run) runScripts(words []string) {
	r.Tasks = &tasks.Call{Runner: tasks.Node}
	for _, word := range words {
		name, _, _ := strings.Cut(word, " ")
		r.Tasks.Names = append(r.Tasks.Names, name[strings.LastIndexByte(name, '#')+1:])
	}
}

func (r *run) readConcurrentlyCall() {
	var names []string
	for _, operand := range r.Operands {
		if runner, name, found := strings.Cut(operand.Text, ":"); found && matchWord("npm,pnpm,yarn,bun,node", runner) > 0 {
			names = append(names, strings.ReplaceAll(name, "*", "**"))
		}
	}
	if names != nil {
		r.runScripts(names)
	}
}

// selectors returns the packages that some flags pick, which is all of them if none is given.
func (r *run) selectors(flags ...string) []string {
	if values := r.values(flags...); len(values) > 0 {
		return texts(values)
	}
	return []string{"*"}
}
