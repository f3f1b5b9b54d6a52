package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/undo"
	"github.com/guardexec/guardexec/policy"
)

// exitNotUndone is for an undo that was refused, or left something as it was.
const exitNotUndone = 1

func undoCommands(a *app) []*cobra.Command {
	return []*cobra.Command{changesCommand(a), undoCommand(a)}
}

// withChanges completes a command that works on what requests have changed.
func (a *app) withChanges(cmd *cobra.Command, work func(context.Context, scope.View, undo.Query) error) *cobra.Command {
	a.addOperatorFlags(cmd)
	paths := cmd.Flags().StringArray("path", nil, "only this `file` or directory (repeatable)")
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.operator.Env = a.env
		s, err := scope.New(scope.Options(a.operator))
		if err != nil {
			return err
		}
		view, err := s.Operator.View(cmd.Context(), func(_ context.Context, dirs config.Dirs) (*config.Config, error) { return config.Load(dirs) })
		if err != nil {
			return err
		}
		query := undo.Query{
			ID: strings.Join(args, ""), Workspace: view.Workspace.Root, Agent: s.Operator.Agent, Session: s.Operator.Session,
			Confined: s.Guarded || s.Operator.Session != "",
		}
		if len(args) == 1 && query.ID == "" {
			return errors.New("the id is empty; guardexec changes lists what there is to name")
		}
		for _, path := range *paths {
			if path == "" {
				return errors.New("--path is empty; name a file or directory")
			} else if !filepath.IsAbs(path) {
				path = filepath.Join(s.Dir, path)
			}
			query.Paths = append(query.Paths, filepath.Clean(path), withRealParent(filepath.Clean(path)))
		}
		return work(cmd.Context(), view, query)
	}
	return cmd
}

// withRealParent follows the links above a path, as far as it exists.
func withRealParent(path string) string {
	dir := filepath.Dir(path)
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return filepath.Join(resolved, filepath.Base(path))
	}
	return filepath.Join(withRealParent(dir), filepath.Base(path))
}

func changesCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "changes [ID]", Short: "List what commands changed or removed, newest first",
		Long: `List this workspace's requests that changed files, newest first. ID may be the start of a request's.

Diffs are masked for everybody. Stored secrets and well-known tokens are hidden in any file. Only the
names of variables are shown of .env and key files, of files outside the workspace or written by a
command with secrets, and of any file that the policy would not let cat print.`,
	}
	asJSON := cmd.Flags().Bool("json", false, "print an array of requests")
	withDiffs := cmd.Flags().Bool("diff", false, "show how each file changed, with secrets masked")
	limit := cmd.Flags().Int("limit", 100, "list at most this `number` of requests; 0 is all")
	return a.withChanges(cmd, func(ctx context.Context, view scope.View, query undo.Query) error {
		options := undo.ListOptions{Limit: *limit}
		if *withDiffs {
			guard, err := a.guard()
			if err != nil {
				return err
			}
			options.Diffs = &undo.Diffs{Masker: secretconf.Masks(view.Config, a.env, nil)(), MayRead: func(path string) bool {
				decision, err := guard.Check(ctx, guardexec.Request{Argv: []string{"cat", path}}, guardexec.CheckOptions{})
				return err == nil && (decision.Verdict == policy.Allow || decision.Verdict == policy.Ask && view.Config.Ask == "always")
			}}
		}
		entries, warning, err := undo.Open(view.Config).List(ctx, query, options)
		if warning != nil {
			a.sayWarning(warning.Error())
		}
		switch {
		case err != nil:
			return err
		case *asJSON:
			return a.printJSON(entries)
		case len(entries) == 0 && !view.Config.Undo.Enabled:
			a.say("no changes are kept, since undo.enabled is false")
		case len(entries) == 0:
			a.say("no changes are kept for this workspace")
		}
		for _, entry := range entries {
			a.printChanges(entry, query.ID != "" || *withDiffs)
		}
		return nil
	})
}

func (a *app) printChanges(entry undo.Entry, whole bool) {
	const few = 20
	about := []string{entry.ID, entry.Time.Local().Format(time.Stamp)}
	if who := strings.TrimSpace(entry.Agent + " " + entry.Session); who != "" {
		about = append(about, who)
	}
	if entry.State != "ended" {
		about = append(about, "("+entry.State+")")
	}
	fmt.Fprintln(a.stdout, safetext.Line(strings.Join(append(about, entry.Command), "  ")))
	for i, file := range entry.Files {
		if i == few && !whole {
			fmt.Fprintf(a.stdout, "  and %d more: guardexec changes %s\n", len(entry.Files)-few, entry.ID)
			break
		}
		if !file.Kept {
			file.Note = strings.TrimSuffix("not kept; "+file.Note, "; ")
		}
		a.printFile(file.Change, file)
		fmt.Fprint(a.stdout, safetext.Output(file.Diff))
	}
}

func (a *app) printFile(label string, file undo.File) {
	if file.Kind == "dir" {
		file.Path += "/"
	}
	if file.Note != "" {
		file.Path += "  (" + file.Note + ")"
	}
	fmt.Fprintf(a.stdout, "  %-9s%s\n", label, safetext.Line(file.Path))
}

func undoCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "undo [ID]", Short: "Put back what a command changed or removed",
		Long: `Put back what a request changed or removed. With no ID, that is this workspace's newest request that
changed something, which may be an undo. Exits 1 if it refuses, or if something cannot be put back.

Content, modes, links and directories are put back, and what the request created is removed. Nothing
changes if a file has changed since, or another request may have made the change: undo the later
requests first, choose files with --path, or add --force. For a request whose end was never reported,
a change made over ten minutes after its start, or one minute for a file tool, needs --force too.

Whatever undo replaces is saved first, and what it cannot save stays, even with --force. It is
recorded before any file changes. If it is killed, repeat it with the same ID.`,
	}
	var options undo.Options
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "only show what would be done")
	cmd.Flags().BoolVar(&options.Force, "force", false, "overwrite later work, which is saved first")
	asJSON := cmd.Flags().Bool("json", false, "print what was done as JSON")
	return a.withChanges(cmd, func(ctx context.Context, view scope.View, query undo.Query) error {
		options.Protected = view.GuardFiles()
		outcome, err := undo.Open(view.Config).Undo(ctx, query, options)
		if errors.As(err, new(*undo.ConflictError)) || errors.Is(err, undo.ErrNoRequest) {
			a.sayError(err)
			return exitStatus(exitNotUndone)
		} else if err != nil {
			return err
		}
		if *asJSON {
			err = a.printJSON(outcome)
		} else {
			a.printUndone(outcome, options.DryRun)
		}
		if err == nil && len(outcome.Left) > 0 {
			return exitStatus(exitNotUndone)
		}
		return err
	})
}

func (a *app) printUndone(outcome undo.Outcome, dryRun bool) {
	fmt.Fprintln(a.stdout, safetext.Line(outcome.Undoes+"  "+outcome.Command))
	for _, file := range outcome.Files {
		if file.Note = ""; file.Change == "created" {
			a.printFile("remove", file)
		} else {
			a.printFile("restore", file)
		}
	}
	for _, file := range outcome.Left {
		a.printFile("leave", file)
	}
	if outcome.Unconfirmed && len(outcome.Files) > 0 {
		a.say("the end of this command was never reported, so these may include changes made after it")
	}
	switch {
	case dryRun:
		a.say("this was a dry run; nothing was changed")
	case outcome.ID != "":
		a.say("undone; to take that back: guardexec undo %s", outcome.ID)
	case len(outcome.Left) == 0:
		a.say("nothing to do: there is no such change, or all is already as it was before")
	}
}

// sayChanges speaks only at a terminal: a program that reads a plain run's stderr expects the command's own.
func (a *app) sayChanges(changes *guardexec.Changes) {
	if changes != nil && term.IsTerminal(int(a.stderr.Fd())) {
		a.say("%s", api.Changes(*changes).Sentence())
	}
}
