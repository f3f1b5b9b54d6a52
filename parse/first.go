package parse

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/guardexec/guardexec/internal/spec"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

type walker struct {
	opts  Options
	text  string
	facts Facts
}

// Text returns the facts about bash text.
func Text(ctx context.Context, text string, opts Options) (Facts, error) {
	if len(text) > 1<<20 {
		return Facts{}, &LimitError{What: "the command's size in bytes", Limit: 1 << 20}
	}
	if strings.Contains(text, "\x00") || !utf8.ValidString(text) {
		return Facts{}, errors.New("the command holds a NUL or invalid UTF-8")
	}
	w := walker{opts, text, Facts{[]Command{}, []Unknown{}, []File{}}}
	for s, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			w.facts.Unknowns = append(w.facts.Unknowns, Unknown{Kind: UnknownSyntax, Text: text, Reason: err.Error()})
			break
		}
		w.stmt(s)
	}
	return w.facts, ctx.Err()
}

// Argv returns the facts about a program that is started without a shell.
func Argv(ctx context.Context, argv []string, opts Options) (Facts, error) {
	w := walker{opts, "", Facts{[]Command{}, []Unknown{}, []File{}}}
	if len(argv) == 0 {
		return Facts{}, errors.New("the command is empty")
	}
	w.call(argv, Span{0, len(strings.Join(argv, " "))}, strings.Join(argv, " "), []string{}, nil)
	return w.facts, ctx.Err()
}

// Locate resolves one path and finds its zone.
func Locate(path string, opts Options) Path {
	p := Path{Text: path, Known: true, Zone: ZoneOther, Contains: []Zone{}}
	if !filepath.IsAbs(path) {
		path = filepath.Join(opts.Dir, path)
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	p.Path = filepath.Clean(path)
	if info, err := os.Stat(path); err == nil {
		p.Exists, p.IsDir = true, info.IsDir()
	}
	for _, z := range []struct {
		zone Zone
		tops []string
	}{{ZoneSystem, []string{"/etc", "/usr", "/bin", "/var"}}, {ZoneDevice, []string{"/dev"}}, {ZoneStream, []string{"/dev/null"}},
		{ZoneTemp, []string{"/tmp"}}, {ZoneHome, []string{opts.Home}}, {ZoneWorkspace, opts.Workspace}, {ZoneGuard, opts.Guard}} {
		for _, top := range z.tops {
			if rel, err := filepath.Rel(top, p.Path); err == nil && filepath.IsLocal(rel) {
				p.Zone, p.Relative = z.zone, rel
			}
		}
	}
	if p.Path == "/" {
		p.Zone = ZoneSystem
	}
	return p
}

func (w *walker) stmt(s *syntax.Stmt) {
	span := Span{int(s.Pos().Offset()), int(s.End().Offset())}
	text := w.text[span.Start:span.End]
	switch c := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		w.stmt(c.X)
		w.stmt(c.Y)
		return
	case *syntax.CallExpr:
		cfg := &expand.Config{Env: expand.ListEnviron("HOME=" + w.opts.Home), NoUnset: true}
		argv, err := expand.Fields(cfg, c.Args...)
		var writes []Path
		for _, r := range s.Redirs {
			if r.Op == syntax.RdrOut || r.Op == syntax.AppOut {
				name, nameErr := expand.Literal(cfg, r.Word)
				err, writes = errors.Join(err, nameErr), append(writes, Locate(name, w.opts))
			} else if r.Op != syntax.DplOut {
				err = errors.ErrUnsupported
			}
		}
		if err == nil && len(argv) > 0 && len(c.Assigns) == 0 {
			w.call(argv, span, text, []string{}, writes)
			return
		}
	}
	w.facts.Unknowns = append(w.facts.Unknowns, Unknown{UnknownConstruct, text, "this syntax is not followed", span})
}

func (w *walker) call(argv []string, span Span, text string, wrappers []string, writes []Path) {
	none := Path{Contains: []Zone{}}
	c := Command{Text: text, Span: span, Program: filepath.Base(argv[0]), Args: argv[1:], Executable: none,
		Flags: map[string][]string{}, Operands: []string{}, Wrappers: wrappers, Dir: Locate(".", w.opts),
		Env: []Variable{}, Expands: []string{}, Reads: []Path{}, Writes: append([]Path{}, writes...), Deletes: []Path{},
		Effects: []string{}, Stdin: StdinInherited, Inputs: []Origin{}, Code: Code{File: none, Origins: []Origin{}},
		Unknowns: []Unknown{}, Indirect: w.opts.Indirect}
	call := spec.Call{Program: c.Program, Host: w}
	for i, a := range argv[1:] {
		call.Args = append(call.Args, spec.Arg{Text: a, Index: i})
	}
	r := w.opts.Specs.specs().Read(call)
	switch c.Program {
	case "cd", "echo", "true", "false", "exit", "pwd", "printf", ":":
		r, c.Builtin = spec.Reading{Known: true, Effects: []spec.Effect{spec.ReadOnly}}, true
		if c.Program == "cd" && len(argv) > 1 {
			w.opts.Dir = Locate(argv[1], w.opts).Path
		}
	}
	c.Known, c.Family, c.Subcommand, c.Hosts = r.Known, r.Family, append([]string{}, r.Subcommand...), append([]string{}, r.Hosts...)
	for name, values := range r.Flags {
		c.Flags[name] = texts(values)
	}
	c.Operands = texts(r.Operands)
	for _, e := range r.Effects {
		c.Effects = append(c.Effects, string(e))
	}
	for _, use := range r.Paths {
		p := Locate(use.Arg.Text, w.opts)
		p.Recursive, p.Glob = use.Recursive, strings.Contains(p.Text, "*")
		switch use.Role {
		case spec.Reads, spec.Input:
			c.Reads = append(c.Reads, p)
		case spec.Writes:
			c.Writes = append(c.Writes, p)
		case spec.Deletes:
			c.Deletes = append(c.Deletes, p)
		}
	}
	if r.Code != nil && !r.Code.Understood || len(r.Unknowns) > 0 {
		c.Unknowns = append(c.Unknowns, Unknown{UnknownCode, text, "the code is not followed", span})
	}
	w.facts.Commands = append(w.facts.Commands, c)
	for _, in := range r.Inner {
		if len(in.Argv) == 0 {
			w.facts.Unknowns = append(w.facts.Unknowns, Unknown{UnknownConstruct, text, "the code is not followed", span})
			continue
		}
		w.call(texts(in.Argv), span, text, append(wrappers[:len(wrappers):len(wrappers)], c.Program), nil)
	}
}

func texts(args []spec.Arg) []string {
	out := []string{}
	for _, a := range args {
		out = append(out, a.Text)
	}
	return out
}

func (w *walker) Getenv(string) (string, bool)   { return "", false }
func (w *walker) Abs(p string) (string, bool)    { return Locate(p, w.opts).Path, true }
func (w *walker) ReadFile(string) ([]byte, bool) { return nil, false }
func (w *walker) Stdin() (string, bool)          { return "", false }
func (w *walker) Stat(p string) (exists, isDir bool) {
	found := Locate(p, w.opts)
	return found.Exists, found.IsDir
}
