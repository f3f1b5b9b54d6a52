package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// verifyFlags are the flags of audit verify.
type verifyFlags struct {
	*historyFlags
	checkpoints, keys            []string
	partial, strictVotes, asJSON bool
}

// verification is the outcome of audit verify.
type verification struct {
	OK      bool           `json:"ok"`
	Problem string         `json:"problem,omitempty"`
	Seq     uint64         `json:"seq,omitempty"`
	Logs    []*audit.Chain `json:"logs,omitempty"`
	// Warnings are about valid votes that do not count by this machine's approvers.
	Warnings []string `json:"warnings,omitempty"`
}

func auditVerifyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [flags]",
		Short: "Check the chain and the votes, and name the first bad record",
		Long: `Check that no record was altered, dropped or moved, that each vote is validly signed, and that
each approval has its quorum.
A cut tail shows in this machine's log. In a copy, or against someone who also rewrites the
notes beside the log, only a checkpoint that was kept elsewhere can show it.

The exit status is 0 if the log is sound and 1 if it is not.`,
		Example: "  guardexec audit verify --checkpoint monday.checkpoint",
		Args:    cobra.NoArgs,
	}
	v, flags := verifyFlags{historyFlags: a.addSourceFlags(cmd)}, cmd.Flags()
	flags.StringArrayVar(&v.checkpoints, "checkpoint", nil, "a `file` from audit checkpoint that the log must agree with; repeatable")
	flags.StringArrayVar(&v.keys, "key", nil, "the checkpoints' public `key`, or its file (default: this machine's); repeatable")
	flags.BoolVar(&v.partial, "partial", false, "accept a log whose beginning is missing, such as one rotated file")
	flags.BoolVar(&v.strictVotes, "strict-votes", false, "fail on a vote or a quorum that does not count by the approvers listed now")
	flags.BoolVar(&v.asJSON, "json", false, "print the outcome as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if v.filter.Host != "" && !v.fleet {
			return errors.New("--host needs --fleet, since a chain is verified whole")
		}
		outcome, err := v.verify(cmd.Context())
		if err == nil {
			err = v.report(outcome)
		}
		if err == nil && !outcome.OK {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

func (v verifyFlags) verify(ctx context.Context) (verification, error) {
	settings, err := v.auditConfig()
	if err != nil {
		return verification{}, err
	}
	keys, err := v.publicKeys(settings)
	if err != nil {
		return verification{}, err
	}
	votes := auditlog.VoteChecker{Roster: identity.Roster(settings), Strict: v.strictVotes}
	options := audit.VerifyOptions{CheckVotes: votes.Check, Partial: v.partial, Several: v.fleet || v.file != ""}
	if !options.Several {
		options.Reached = auditlog.Reached(settings)
	}
	for _, path := range v.checkpoints {
		signed, err := readSmall(path)
		if err != nil {
			return verification{}, err
		}
		checkpoint, badSignature := audit.OpenCheckpoint(signed, keys...)
		if badSignature != nil {
			return verification{Problem: fmt.Sprint("bad checkpoint ", path, ": ", badSignature)}, nil // it is the outcome
		}
		options.Checkpoints = append(options.Checkpoints, checkpoint)
	}
	chains, err := audit.Verify(v.lines(ctx, settings), options)
	if bad, ok := errors.AsType[*audit.BadRecord](err); ok {
		if !options.Several && !v.asJSON {
			v.app.say("%s", auditlog.DamageAdvice(settings))
		}
		return verification{Problem: bad.Error(), Seq: bad.Seq}, nil
	}
	return verification{OK: true, Logs: chains, Warnings: votes.Doubts()}, err
}

func (v verifyFlags) publicKeys(settings *config.Config) (keys []string, err error) {
	if len(v.keys) > 0 && len(v.checkpoints) == 0 {
		return nil, errors.New("--key needs --checkpoint")
	}
	for _, key := range v.keys {
		if text, err := readSmall(key); err == nil {
			key = string(textfile.Clean(text))
		} else if strings.Count(key, "+") < 2 {
			return nil, fmt.Errorf("--key is neither a public key nor a file: %w", err)
		}
		keys = append(keys, strings.Fields(key)...)
	}
	if own, err := auditlog.Log(settings).PublicKey(); err == nil && len(v.keys) == 0 {
		keys = []string{own}
	}
	return keys, nil
}

// readSmall also reads a pipe, as from <(ssh vault cat checkpoint).
func readSmall(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 1<<20))
}

func (v verifyFlags) report(outcome verification) error {
	if v.asJSON {
		return v.app.printJSON(outcome)
	}
	var lines []string
	for _, chain := range outcome.Logs {
		line := fmt.Sprintf("ok: records %d to %d of log %s on %s; votes checked: %d", chain.First, chain.Last, chain.Log, chain.Host, chain.Votes)
		if chain.Recovered > 0 {
			line += fmt.Sprintf("; torn lines recovered: %d", chain.Recovered)
		}
		lines = append(lines, line)
	}
	switch {
	case !outcome.OK:
		lines = []string{outcome.Problem}
	case len(v.checkpoints) > 0:
		lines = append(lines, "ok: it agrees with each checkpoint")
	case len(lines) == 0:
		lines = []string{"ok: there are no records"}
	}
	for _, warning := range outcome.Warnings {
		v.app.say("warning: %s; --strict-votes fails on that", warning)
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(v.app.stdout, safetext.Line(line)); err != nil {
			return err
		}
	}
	return nil
}

func auditCheckpointCommand(a *app) *cobra.Command {
	var keyOnly bool
	cmd := &cobra.Command{
		Use:   "checkpoint [--public-key]",
		Short: "Print a signed note of the log's present end, to keep elsewhere",
		Long: `Verify the log and print a signed checkpoint of it, in the C2SP note format.
It is also published on NATS, if that is in reach.`,
		Example: "  guardexec audit checkpoint > monday.checkpoint",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.checkpoint(cmd.Context(), keyOnly) },
	}
	cmd.Flags().BoolVar(&keyOnly, "public-key", false, "print instead the key that checks this machine's checkpoints")
	return cmd
}

func (a *app) checkpoint(ctx context.Context, keyOnly bool) error {
	settings, err := a.config()
	if err != nil {
		return err
	}
	log := auditlog.Log(settings)
	if keyOnly {
		key, err := log.EnsureKey()
		if err == nil {
			_, err = fmt.Fprintln(a.stdout, key)
		}
		return err
	}
	head, err := log.Head()
	if err != nil {
		return err
	}
	if _, err := audit.Verify(log.Lines(0), audit.VerifyOptions{Reached: auditlog.Reached(settings)}); err != nil {
		return fmt.Errorf("a log that does not verify is not signed: %w", err)
	}
	signed, err := log.Sign(head)
	if err != nil {
		return err
	}
	if _, err := a.stdout.Write(signed); err != nil {
		return err
	}
	conn, err := service.ConnectIfRunning(ctx, settings, service.Requester)
	if err == nil {
		defer conn.Close()
		_, err = auditlog.Publish(ctx, conn, settings, head)
	}
	if err != nil && !errors.Is(err, service.ErrNotRunning) {
		a.say("warning: the checkpoint was not published: %v", err)
	}
	return nil
}
