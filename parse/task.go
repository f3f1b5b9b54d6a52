package parse

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/internal/reader/tasks"
	"github.com/guardexec/guardexec/parse/internal/disk"
	"github.com/guardexec/guardexec/parse/internal/value"
	"mvdan.cc/sh/v3/syntax"
)

// maxTaskDepth bounds tasks that start tasks.
const maxTaskDepth = 12

// runTasks follows the bodies of the tasks that a runner is asked for, as
// indirect commands. What cannot be known is left to the guess from their names.
func (in *invocation) runTasks() {
	// At the exec gate, each command of a task is judged when it starts.
	if in.reading.Tasks == nil || in.opts.Executable != "" || in.isRemote() || !in.Dir.Known || in.Dir.Glob || in.repeatsTask() {
		return
	}
	call := *in.reading.Tasks
	if in.starter != nil && len(in.starter.reading.Workspaces) > 0 {
		call.Workspaces = in.starter.reading.Workspaces
	}
	call.Variables = slices.Concat(call.Variables, in.scriptsSetEarlier(call.Runner))
	unknowns, whole := slices.Clone(in.Unknowns), true
	finished := in.onBudget(&script{indirect: true}, func() {
		for files := (&taskFiles{invocation: in, versions: 1}); files.version < files.versions; files.version++ {
			plan := tasks.Read(call, in.Dir.Path, files)
			in.bindTaskFiles(plan.Files)
			in.runSteps(plan.Steps)
			whole = whole && plan.Complete && !files.doubtful
			if plan.Cut {
				in.unread++
			}
		}
	})
	in.Unknowns, in.Unread = unknowns, in.Unread || !finished
	if whole && finished && !in.background && in.onlyPlainCommands() {
		in.Effects = slices.DeleteFunc(in.Effects, func(effect string) bool { return slices.Contains(in.reading.Guessed, spec.Effect(effect)) })
		in.plainTasks = mark(in.plainTasks, in.Command)
	}
}

// scriptsSetEarlier returns the settings of each npm pkg set in the request.
func (in *invocation) scriptsSetEarlier(runner tasks.Runner) (settings []string) {
	for _, c := range in.commands {
		if runner == tasks.Node && c != nil && slices.Equal(c.Subcommand, []string{"pkg", "set"}) {
			settings = append(settings, c.Operands...)
		}
	}
	in.spend(len(in.commands) / 16)
	return settings
}

func (in *invocation) repeatsTask() bool {
	depth := 0
	for outer := in.starter; outer != nil; outer = outer.starter {
		if outer.Program == in.Program && outer.Dir.Path == in.Dir.Path && slices.Equal(outer.Args, in.Args) {
			return true
		}
		if depth++; depth > maxTaskDepth {
			in.unread++
			return true
		}
	}
	return false
}

// onlyPlainCommands reports whether all that the request has run so far is in
// the facts. If not, a task may do what its name says through code that was not
// read, or its file may have been rewritten.
func (in *invocation) onlyPlainCommands() bool {
	return in.spend(len(in.commands)/16) && !slices.ContainsFunc(in.commands, func(c *Command) bool {
		if c == nil || in.plainTasks[c] {
			return false
		}
		changes := slices.ContainsFunc(slices.Concat(c.Writes, c.Deletes), func(p Path) bool { return p.Zone != ZoneStream })
		return !c.Known && c.Program != "" || c.ByPath || len(c.Unknowns) > 0 || c.Code.Source != CodeNone && !c.Code.Understood ||
			changes && slices.Contains(in.reading.Guessed, spec.ChangesDatabase) || !spec.Plain(c.Program, c.Subcommand, c.Effects)
	})
}

func (in *invocation) bindTaskFiles(names []string) {
	for _, name := range names {
		file := in.locate(value.Of(name), true)
		if !slices.ContainsFunc(in.Reads, func(p Path) bool { return p.Path == file.Path }) {
			in.Reads = append(in.Reads, file)
		}
		bound := File{Path: file.Path, Role: FileScript}
		if read := in.disk.Read(file.Path); read.Whole {
			sum := sha256.Sum256([]byte(read.Text))
			bound.SHA256 = hex.EncodeToString(sum[:])
		}
		in.bind(bound)
	}
}

// runSteps lets each step see the files that earlier ones wrote. The request's
// later commands do not: to them, a task is a build like any other.
func (in *invocation) runSteps(steps []tasks.Step) {
	f, st := in.nested(), in.state
	f.starter, f.call = in, nil
	for _, step := range steps {
		out := f.eachWay(st, func(r *run) outcome {
			r.dirs, r.vars = []value.Value{taskValue(step.Dir)}, r.vars.With("PWD", nil)
			for _, setting := range step.Env {
				if name, text, _ := strings.Cut(setting, "="); syntax.ValidName(name) {
					r.vars = r.vars.With(name, only(scalar(taskValue(text), exported)))
				}
			}
			args := []value.Value{value.Of("sh")}
			for _, arg := range step.Args {
				args = append(args, taskValue(arg))
			}
			code := taskValue(step.Text)
			s := &script{span: in.Span, path: in.locate(value.Of(step.File), true).Path, indirect: true, posix: !step.Bash}
			s.setText(code)
			after, _ := in.startShell(r, s, code, args, 0)
			return either(after)
		})
		if in.err != nil {
			return
		}
		st.files = in.after(out).files
	}
}

// taskValue takes each unknown part of a task for words, and not for syntax.
func taskValue(text string) value.Value {
	hole := value.Hole{Source: "…", Traits: value.Any &^ value.Odd}
	return value.Value{Text: text, Holes: slices.Repeat([]value.Hole{hole}, strings.Count(text, value.Mark))}
}

// taskFiles is the tasks.Machine of a command. A file that the request may have
// written has several versions, of which it gives one at a time.
type taskFiles struct {
	*invocation
	version, versions int
	// doubtful is set once a file was read that may hold something else by then.
	doubtful bool
}

func (t *taskFiles) Read(name string) (string, bool) {
	resolved, known := t.Abs(name)
	if !known {
		return "", false
	}
	held := t.contentOf(resolved)
	t.doubtful = t.doubtful || held.edited
	var texts []string
	for _, text := range held.texts {
		t.doubtful = t.doubtful || !text.Known()
		texts = append(texts, text.Text)
	}
	for _, file := range held.onDisk {
		if read := t.disk.Read(file); read.Whole && t.spend(len(read.Text)/bytesPerUnit/16) {
			texts = append(texts, read.Text)
			// What the request wrote may have been appended.
			for _, added := range held.texts {
				texts = append(texts, read.Text+added.Text)
			}
		} else if t.stat(file).Kind != disk.Directory {
			if t.doubtful = true; read.Text != "" && !read.Binary {
				t.unread++
			}
		}
	}
	if len(texts) == 0 {
		return "", false
	}
	t.versions = max(t.versions, len(texts))
	return texts[min(t.version, len(texts)-1)], true
}

func (t *taskFiles) Modified(name string) (time.Time, bool) {
	resolved, known := t.Abs(name)
	if !known {
		return time.Time{}, false
	}
	if changed := t.fileAt(resolved); changed != nil {
		return time.Now(), !changed.mayBeGone
	}
	info, err := os.Stat(t.opts.Root + resolved)
	if err != nil {
		return time.Time{}, false
	}
	return info.ModTime(), true
}

func (t *taskFiles) List(dir string) []string {
	resolved, known := t.Abs(dir)
	if !known {
		return nil
	}
	names, whole := t.disk.List(resolved)
	t.doubtful = t.doubtful || !whole
	return names
}
