package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// verifyFlags are the flags of audit verify.
type verifyFlags struct {
	*historyFlags
	checkpoints, keys, accepted  []string
	partial, strictVotes, asJSON bool
}

// verification is the outcome of audit verify.
type verification struct {
	OK bool `json:"ok"`
	// Problem and Seq repeat the first of Problems.
	Problem  string             `json:"problem,omitempty"`
	Seq      uint64             `json:"seq,omitempty"`
	Problems []*audit.BadRecord `json:"problems,omitempty"`
	Accepted []*audit.BadRecord `json:"accepted,omitempty"`
	Logs     []*audit.Chain     `json:"logs,omitempty"`
	// Warnings are about valid votes that do not count by this machine's approvers.
	Warnings []string `json:"warnings,omitempty"`

	// checked is set if there were checkpoints to agree with.
	checked bool
}

func auditVerifyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [flags]",
		Short: "Check the log's hash chain and signed votes, and name what is bad",
		Long: `Check that no record was altered, dropped or moved, that each vote is validly signed, and that
each approval has its quorum. In a fleet or a file it goes on past a fault, and names each one's host.
A cut tail shows in this machine's log and in the fleet's. In a copy, or against someone who also
rewrites the notes beside the log, only a checkpoint that was kept elsewhere can show it.

The exit status is 0 if the log is sound and 1 if it is not.

Votes that do not count by the listed approvers only get a warning, unless --strict-votes is
given. A former approver counts in the records from before their removal. A fleet's log fails if
it branches without log.forked, or contradicts its machine's note of what was shipped. A fleet or
a file takes 16 bytes of memory a record. If the stream was pruned since the checkpoints were
collected, also give a collection that was made with the export.`,
		Example: "  guardexec audit verify --checkpoint monday.checkpoint",
		Args:    cobra.NoArgs,
	}
	v, flags := verifyFlags{historyFlags: a.addSourceFlags(cmd)}, cmd.Flags()
	flags.StringArrayVar(&v.checkpoints, "checkpoint", nil, "a `file` from audit checkpoint that the log must agree with; repeatable")
	flags.StringArrayVar(&v.keys, "key", nil, "the checkpoints' public `key`, or its file (default: this machine's, or those in a fleet's file); repeatable")
	flags.StringSliceVar(&v.accepted, "accept", nil, "the `id` of a fault in a fleet or file that has been looked into, and no longer fails; repeatable")
	flags.BoolVar(&v.partial, "partial", false, "accept a log whose beginning is missing, such as one rotated file")
	flags.BoolVar(&v.strictVotes, "strict-votes", false, "fail on a vote or a quorum that does not count by this machine's list of approvers")
	flags.BoolVar(&v.asJSON, "json", false, "print the outcome as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !v.several() && (v.filter.Host != "" || len(v.accepted) > 0) {
			return errors.New("--host and --accept need --fleet or --file, since this machine's chain is verified whole")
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

func (v verifyFlags) several() bool { return v.fleet || v.file != "" }

func (v verifyFlags) verify(ctx context.Context) (verification, error) {
	settings, err := v.auditConfig()
	if err != nil {
		return verification{}, err
	}
	votes := auditlog.VoteChecker{Roster: identity.Roster(settings), Strict: v.strictVotes}
	options := audit.VerifyOptions{CheckVotes: votes.Check, Partial: v.partial, Several: v.several(), Host: v.filter.Host, Accepted: v.accepted}
	keptFleet, problem, err := v.expectKept(&options, settings)
	if err != nil || problem != "" {
		return verification{Problem: problem}, err
	}
	var report audit.Report
	switch {
	case v.fleet:
		report, err = auditlog.VerifyFleet(ctx, settings, &options)
	case v.file != "":
		report, err = verifyFile(v.fileLines(), &options, keptFleet)
	default:
		options.Reached = auditlog.Reached(settings)
		if report, err = audit.Examine(auditlog.Log(settings).Lines(0), options); len(report.Faults) > 0 && !report.Faults[0].Outdated && !v.asJSON {
			v.app.say("%s", auditlog.DamageAdvice(settings))
		}
	}
	outcome := verification{
		OK: len(report.Faults) == 0, Problems: report.Faults, Accepted: report.Accepted, Logs: report.Chains,
		Warnings: votes.Doubts(), checked: len(options.Checkpoints) > 0,
	}
	if !outcome.OK {
		outcome.Problem, outcome.Seq = report.Faults[0].Error(), report.Faults[0].Seq
	}
	return outcome, err
}

// verifyFile also holds an export to the checkpoints that are in it. Its own word
// on what retention removed does not count against checkpoints that were kept elsewhere.
func verifyFile(lines audit.Lines, options *audit.VerifyOptions, keptFleet bool) (audit.Report, error) {
	export, err := auditlog.OpenCollection(lines)
	if err != nil {
		return audit.Report{}, err
	}
	defer export.Close()
	held := slices.DeleteFunc(export.Held, func(held auditlog.Held) bool { return keptFleet && held.Cut != nil })
	if err := auditlog.Expect(options, held, nil); err != nil {
		return audit.Report{}, err
	}
	report, err := audit.Examine(export.Records(), *options)
	if bad := export.Fault(); bad != nil {
		report.Faults = append(report.Faults, bad)
	}
	return report, err
}

// expectKept adds what --checkpoint names to the options, or returns the problem with one of those files.
func (v verifyFlags) expectKept(options *audit.VerifyOptions, settings *config.Config) (ofFleet bool, problem string, err error) {
	keys, err := v.publicKeys()
	if err != nil {
		return false, "", err
	}
	for _, path := range v.checkpoints {
		text, err := readWhole(path)
		if err != nil {
			return false, "", err
		}
		if !auditlog.IsFrame(text) {
			trusted := keys
			if own, err := auditlog.Log(settings).PublicKey(); err == nil && len(v.keys) == 0 {
				trusted = []string{own}
			}
			checkpoint, badSignature := audit.OpenCheckpoint(text, trusted...)
			if badSignature != nil {
				return false, fmt.Sprint("bad checkpoint ", path, ": ", badSignature), nil // it is the outcome
			}
			options.Checkpoints = append(options.Checkpoints, checkpoint)
			continue
		}
		if ofFleet = true; !v.several() {
			return false, "", fmt.Errorf("%s holds a fleet's checkpoints, so it needs --fleet or --file", path)
		}
		kept, err := auditlog.OpenCollection(audit.Scan(bytes.NewReader(text), path))
		if err != nil {
			return false, "", err
		}
		for range kept.Records() { // only the closing line matters
		}
		if kept.Close(); kept.Fault() != nil {
			return false, fmt.Sprint("bad checkpoints ", path, ": ", kept.Fault().Problem), nil //nolint:nilerr // a fault is a finding, not a failure
		}
		if err := auditlog.Expect(options, kept.Held, keys); err != nil {
			return false, "", err
		}
	}
	return ofFleet, "", nil
}

func (v verifyFlags) publicKeys() (keys []string, err error) {
	if len(v.keys) > 0 && len(v.checkpoints) == 0 {
		return nil, errors.New("--key needs --checkpoint")
	}
	for _, key := range v.keys {
		if text, err := readWhole(key); err == nil {
			key = string(text)
		} else if strings.Count(key, "+") < 2 {
			return nil, fmt.Errorf("--key is neither a public key nor a file: %w", err)
		}
		if len(strings.Fields(key)) == 0 {
			return nil, errors.New("a file given with --key holds no key")
		}
		keys = append(keys, strings.Fields(key)...)
	}
	return keys, nil
}

// readWhole also reads a pipe, as from <(ssh vault cat checkpoint).
func readWhole(path string) ([]byte, error) {
	const limit = 128 << 20
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is past the limit of %d bytes", path, limit)
	}
	return bytes.TrimLeft(textfile.Clean(data), " \t\n"), err
}

func (v verifyFlags) report(outcome verification) error {
	if v.asJSON {
		return v.app.printJSON(outcome)
	}
	var lines []string
	for _, chain := range outcome.Logs {
		lines = append(lines, describeChain(chain))
	}
	for _, bad := range outcome.Accepted {
		lines = append(lines, "accepted: "+describeFault(bad))
	}
	switch {
	case v.several() && len(outcome.Problems) > 0:
		for _, bad := range outcome.Problems {
			lines = append(lines, describeFault(bad))
		}
		defer v.app.say("%s", faultAdvice)
	case !outcome.OK:
		lines = []string{outcome.Problem}
	case len(lines) == 0:
		lines = []string{"ok: there are no records"}
	case outcome.checked:
		lines = append(lines, "ok: it agrees with each checkpoint")
	case v.file != "":
		v.app.say("warning: without a checkpoint, a cut tail or a missing host cannot show; see --checkpoint, and audit export --with-checkpoints")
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

const faultAdvice = "on each machine that is named, `guardexec audit flush` ships what is still to come, and `guardexec audit verify` checks its own copy. " +
	"Once you know a fault's cause, pass its id to --accept; all else in that log is still checked"

func describeChain(chain *audit.Chain) string {
	line := fmt.Sprintf("ok: records %d to %d of log %s on %s; votes checked: %d", chain.First, chain.Last, chain.Log, chain.Host, chain.Votes)
	for _, note := range []struct {
		holds bool
		text  string
	}{
		{chain.Recovered > 0, fmt.Sprint("torn lines recovered: ", chain.Recovered)},
		{len(chain.FormerHosts) > 0, "also named " + strings.Join(chain.FormerHosts, ", ")},
		{len(chain.Senders) > 0, "shipped by " + strings.Join(chain.Senders, ", ")},
		{chain.Branch, "a branch, from a restored or cloned machine"},
		{chain.Continues != "", "goes on from log " + chain.Continues + " after a restore or a cloning"},
		{chain.Pruned, "retention removed those before"},
	} {
		if note.holds {
			line += "; " + note.text
		}
	}
	return line
}

func describeFault(bad *audit.BadRecord) string {
	var about []string
	for _, detail := range [][2]string{{"host ", bad.Host}, {"log ", bad.Log}, {"id ", bad.ID}} {
		if detail[1] != "" {
			about = append(about, detail[0]+detail[1])
		}
	}
	if len(about) == 0 {
		return bad.Error()
	}
	return fmt.Sprintf("%v (%s)", bad, strings.Join(about, ", "))
}
