// Package tasks finds the shell text that a task runner would execute, without
// running it: package scripts, make's recipes and just's.
//
// It reads what projects commonly write. Whatever it cannot work out becomes a
// Hole in the text, or is left out, and the Plan is then not Complete. It follows:
//
//   - in package.json, scripts with their pre and post scripts, the lifecycle scripts of
//     install, pack, publish and version, workspaces, and run-s patterns;
//   - in a Makefile, prerequisites, pattern rules, variables, conditionals, common
//     functions, included makefiles and recursive make;
//   - in a justfile, dependencies, variables, parameters, imports and modules;
//   - in composer.json, scripts.
package tasks

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// Hole stands for a part of a text that cannot be known.
const Hole = "\x00"

// Runner is a kind of task file.
type Runner string

// The runners.
const (
	Make     Runner = "make"
	Just     Runner = "just"
	Node     Runner = "node" // npm, pnpm, yarn, bun and whatever else runs package.json's scripts
	Composer Runner = "composer"
)

// Call is what a task runner is asked to do.
type Call struct {
	Runner Runner
	// Files are the task files that options name.
	Files []string
	// Names are the tasks. For just they are mixed with their arguments, and
	// for Node they may be patterns such as build:*.
	Names []string
	// Args are appended to a package script.
	Args []string
	// Variables are NAME=value settings. For Node, they are changes to
	// package.json in the form scripts.NAME=text.
	Variables []string
	// Workspaces select the packages of a monorepo, by name or directory.
	Workspaces []string
	// WithRoot adds the root package to the Workspaces.
	WithRoot bool
	// Bare leaves out the pre and post scripts.
	Bare bool
	// DryRun is make -n, and Always is make -B.
	DryRun, Always bool
	// KeepsDir is set when an option has chosen the directory of just's recipes.
	KeepsDir bool
}

// Machine answers questions about absolute paths and the environment.
type Machine interface {
	// Read returns a file's content, or false if it is missing or unknown.
	Read(name string) (string, bool)
	// Modified returns when a file last changed, or false if it may be missing.
	Modified(name string) (time.Time, bool)
	// List returns the names in a directory.
	List(dir string) []string
	// Getenv returns a variable, with a Hole for each unknown part.
	Getenv(name string) (string, bool)
}

// Step is text that runs in a shell of its own.
type Step struct {
	Text string
	// File holds the text, and Dir is where it runs.
	File, Dir string
	// Env holds NAME=value settings, and Args the positional parameters from $1 on.
	Env, Args []string
	// Bash is set when the shell is known to be bash.
	Bash bool
}

// Plan is what a Call would run.
type Plan struct {
	Steps []Step
	// Files lists the task files that decide the Steps.
	Files []string
	// Complete is set when the Steps are all that runs.
	Complete bool
	// Cut is set when a limit may have kept steps out.
	Cut bool
}

// Limits that keep a generated or hostile file from taking long.
const (
	maxSteps = 400
	maxDepth = 40
	maxText  = 64 << 10
	// maxWork is about the number of bytes looked at or produced.
	maxWork = 4 << 20
)

// A planner gathers a Plan.
type planner struct {
	Plan
	Machine
	call Call
	dir  string
	work int
}

// Read returns what a call would run from an absolute directory.
func Read(call Call, dir string, machine Machine) Plan {
	p := &planner{Plan: Plan{Complete: true}, Machine: machine, call: call, dir: dir}
	switch call.Runner {
	case Make:
		p.planMake()
	case Just:
		p.planJust()
	case Node:
		p.planNode()
	case Composer:
		p.planComposer()
	}
	p.Complete = p.Complete && len(p.Steps) > 0
	return p.Plan
}

// spend accounts for work, and reports whether reading may go on.
func (p *planner) spend(bytes int) bool {
	const perCall = 16
	if p.work += bytes + perCall; p.work > maxWork {
		p.cut()
	}
	return p.work <= maxWork
}

// cut notes that a limit was reached, and returns the stand-in for what lies past it.
func (p *planner) cut() string {
	p.Cut = true
	return p.unknown()
}

// unknown notes that something was not understood, and returns its stand-in.
func (p *planner) unknown() string {
	p.Complete = false
	return Hole
}

func (p *planner) add(step Step) {
	if len(p.Steps) == maxSteps {
		p.cut()
	} else if !known(step.Text) {
		p.Complete = false
	}
	same := func(other Step) bool {
		return other.Text == step.Text && other.Dir == step.Dir && slices.Equal(other.Env, step.Env) && slices.Equal(other.Args, step.Args)
	}
	if strings.Trim(step.Text, " \t\n"+Hole) != "" && len(p.Steps) < maxSteps && p.spend(len(step.Text)) && !slices.ContainsFunc(p.Steps, same) {
		p.Steps = append(p.Steps, step)
		p.use(step.File)
	}
}

func (p *planner) use(file string) {
	if !slices.Contains(p.Files, file) {
		p.Files = append(p.Files, file)
	}
}

// text returns a file's content, however an editor saved it.
func (p *planner) text(name string) (string, bool) {
	if !known(name) {
		return "", false
	}
	text, ok := p.Read(name)
	if !ok || !p.spend(len(text)) {
		return "", false
	}
	return strings.ReplaceAll(string(textfile.Clean([]byte(text))), Hole, ""), true
}

func (p *planner) exists(name string) bool {
	if !known(name) || !p.spend(len(name)) {
		return false
	}
	_, exists := p.Modified(name)
	return exists
}

// findIn returns the first of names that is in a directory.
func (p *planner) findIn(dir string, names ...string) (string, bool) {
	for _, name := range names {
		file := path.Join(dir, name)
		if _, readable := p.Read(file); readable || p.exists(file) {
			return file, true
		}
	}
	return "", false
}

// findAbove is findIn for a directory and then for each above it.
func (p *planner) findAbove(dir string, names ...string) (string, bool) {
	for {
		if file, found := p.findIn(dir, names...); found || path.Dir(dir) == dir {
			return file, found
		}
		dir = path.Dir(dir)
	}
}

// glob returns the paths that match an absolute pattern, in which ** stands
// for up to three directories.
func (p *planner) glob(pattern string) []string {
	found := []string{"/"}
	for part := range strings.FieldsFuncSeq(pattern, func(c rune) bool { return c == '/' }) {
		if part != "**" {
			found = p.children(found, part)
			continue
		}
		level := found
		for range 3 {
			level = p.children(level, "*")
			found = slices.Concat(found, level)
		}
	}
	return found
}

func (p *planner) children(dirs []string, pattern string) (found []string) {
	for _, dir := range dirs {
		if !strings.ContainsAny(pattern, "*?[") {
			found = append(found, path.Join(dir, pattern))
			continue
		}
		for _, name := range p.List(dir) {
			const perFile = 512 // the caller goes on to look at each on disk
			if glob.Match(pattern, name) && name != "node_modules" && name[0] != '.' && p.spend(perFile) {
				found = append(found, path.Join(dir, name))
			}
		}
	}
	return found
}

func known(text string) bool { return !strings.Contains(text, Hole) }

func resolve(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// quote returns shell text for one word. Holes stay Holes.
func quote(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:=@,+"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func withArgs(text string, args []string) string {
	for _, arg := range args {
		text += " " + quote(arg)
	}
	return text
}

// shellIn reports whether a command line, such as a #! line, starts a shell
// that reads bash's language, and whether that is bash.
func shellIn(line string) (isShell, isBash bool) {
	for word := range strings.FieldsSeq(line) {
		switch path.Base(word) {
		case "bash":
			return true, true
		case "sh", "dash", "ash", "ksh", "zsh":
			return true, false
		}
	}
	return false, false
}
