// Package auditview renders audit records for people and spreadsheets.
// Whatever a record holds is escaped, so it stays text.
package auditview

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/auditlog/story"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

const timeLayout = "2006-01-02 15:04:05"

// Line is a record on one line. With host set, it says which machine wrote it.
func Line(r *audit.Record, host bool) string {
	where := ""
	if host {
		where = r.Host + "  "
	}
	line := fmt.Sprintf("%s  %s%5d  %-8.8s  %-18s  %s",
		r.Time.Local().Format(timeLayout), where, r.Seq, cmp.Or(r.RequestID, "-"), eventOf(r), summary(r))
	return safetext.Line(strings.TrimRight(line, " ")) + "\n"
}

// eventOf does not call a command blocked that the agent's own prompt may have let run.
func eventOf(r *audit.Record) string {
	if leftToHost(r) {
		return "left to the agent's prompt"
	}
	return string(r.Event)
}

func leftToHost(r *audit.Record) bool {
	return r.Event == audit.CommandBlocked && r.Verdict == "ask" && story.DecisionOf(r) == story.LeftToHost
}

// summary ends with the command, which could otherwise pose as the rest.
func summary(r *audit.Record) string {
	var notes []string
	if rules := rulesOf(r.Findings); rules != "" {
		notes = append(notes, r.Verdict+": "+rules)
	}
	if r.Event == audit.CommandBlocked && r.Verdict != "deny" && r.Status != r.State && !leftToHost(r) {
		notes = append(notes, r.Status)
	}
	scope := strings.NewReplacer("\n  ", ", ", "\n", "; ").Replace(r.Scope) // its own text has no line break: that is escaped
	notes = append(notes, approval(r), outcome(r), labelled("secret", r.Secrets...), labelled("grant", r.Grants...),
		labelled("node", r.Node), labelled("job", r.JobID), scope, r.Reason, labelled("agent", r.Agent))
	if r.Event == audit.PolicyChanged {
		notes = append(notes, r.Policy)
	}
	if r.Through > 0 {
		notes = append(notes, fmt.Sprintf("removed the records up to %d", r.Through))
	}
	text := join("; ", notes...)
	if text != "" && r.Command != "" {
		text = "[" + text + "]"
	}
	return join(" ", text, r.Command)
}

// Story is a record with every field that a person would ask about.
func Story(r *audit.Record, roster broker.Roster) string {
	var out strings.Builder
	heading := fmt.Sprintf("%s  %s  (record %d of %s)", r.Time.Local().Format(timeLayout+" MST"), eventOf(r), r.Seq, r.Host)
	out.WriteString(safetext.Line(heading) + "\n")
	for label, value := range Fields(r, roster) {
		fmt.Fprintf(&out, "  %-12s %s\n", label, safetext.Block(value, strings.Repeat(" ", 13)+"| "))
	}
	return out.String() + "\n"
}

// Fields returns the labels and values of a [Story]. The values are not yet escaped.
func Fields(r *audit.Record, roster broker.Roster) iter.Seq2[string, string] {
	return func(yield func(label, value string) bool) {
		for _, field := range slices.Concat(requestFields(r), decisionFields(r, roster.At(r.Time)), outcomeFields(r)) {
			if field.value != "" && !yield(field.label, field.value) {
				return
			}
		}
	}
}

type field struct{ label, value string }

func requestFields(r *audit.Record) []field {
	var fields []field
	if r.Command != "" && r.Event != audit.CommandContinued {
		fields = []field{{"request", r.RequestID}, {"by", join(", ", r.User, labelled("agent", r.Agent), labelled("session", r.Session))}}
	}
	fields = append(fields, field{"command", r.Command}, field{"described as", r.Description}, field{"started by", join(" > ", r.Parents...)},
		field{"directory", r.Cwd}, field{"workspace", r.Workspace}, field{"target", join(" ", r.Target, r.Node)})
	if r.Elevated {
		fields = append(fields, field{"elevated", "yes"})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		fields = append(fields, field{"env", name + "=" + r.Env[name]})
	}
	return append(fields, field{"withheld", join(", ", r.Withheld...)}, field{"secrets", join(", ", r.Secrets...)}, field{"stdin", content(r.Stdin)})
}

func decisionFields(r *audit.Record, roster broker.Roster) []field {
	fields := []field{{"verdict", r.Verdict}, {"policy", r.Policy}}
	for _, finding := range r.Findings {
		fields = append(fields, field{"finding", describeFinding(finding)})
	}
	for _, finding := range r.Shadow {
		fields = append(fields, field{"in shadow", describeFinding(finding)})
	}
	for _, waiver := range r.Waived {
		by := cmp.Or(join(" ", waiver.Layer, waiver.Source), "a person")
		fields = append(fields, field{"waived", fmt.Sprintf("%s: %s (by %s)", waiver.Rule, waiver.Reason, by)})
	}
	for _, allowance := range r.Allowed {
		fields = append(fields, field{"allowed", fmt.Sprintf("%s (%s)", allowance.Reason, join(" ", allowance.Layer, allowance.Source))})
	}
	for _, mark := range r.Marks {
		fields = append(fields, field{"marks", fmt.Sprintf("%s (%s %s)", mark.Name, mark.Layer, mark.Source)})
	}
	fields = append(fields, field{"approval", approval(r)}, field{"digest", r.Digest})
	for _, requirement := range r.Requirements {
		fields = append(fields, field{"needed", broker.Requirement(requirement).String()})
	}
	for _, vote := range r.Votes {
		fields = append(fields, field{"vote", describeVote(vote, r.Digest, roster)})
	}
	fields = append(fields, field{"grants", join(", ", r.Grants...)}, field{"scope", r.Scope})
	if !r.Expires.IsZero() {
		fields = append(fields, field{"expires", r.Expires.Local().Format(timeLayout)})
	}
	return fields
}

func outcomeFields(r *audit.Record) []field {
	return []field{
		{"executables", join(", ", r.Executables...)}, {"job", r.JobID}, {"status", r.Status}, {"outcome", outcome(r)}, {"reason", r.Reason},
		{"stdout", content(r.Stdout)}, {"stderr", content(r.Stderr)}, {"torn", content(r.Torn)}, {"shortened", join(", ", r.Cut...)},
	}
}

func describeFinding(f audit.Finding) string {
	return join("\n", fmt.Sprintf("%s %s: %s (%s)", f.Verdict, f.Rule, f.Reason, join(" ", f.Layer, f.Source)), f.Text)
}

func describeVote(recorded json.RawMessage, digest string, roster broker.Roster) string {
	vote, err := auditlog.OpenVote(recorded, digest)
	if err != nil {
		return "NOT VALID: " + err.Error()
	}
	who := "a key that is not listed here"
	if voter, err := roster.Voter(vote); err == nil {
		who = voter.String()
	} else if vote.Machine {
		who = "an automatic reviewer that is not listed here"
	}
	return join("\n", fmt.Sprintf("%s by %s at %s", vote.Decision, who, time.Unix(vote.Time, 0).Format(timeLayout)), vote.Reason,
		"key "+sshkey.Fingerprint(vote.Key), "valid signature "+base64.StdEncoding.EncodeToString(vote.Signature))
}

func approval(r *audit.Record) string {
	return join(" ", r.ApprovalID, r.State, labelled("by", r.By...))
}

func outcome(r *audit.Record) string {
	took := ""
	if r.DurationMs > 0 {
		took = "after " + (time.Duration(r.DurationMs) * time.Millisecond).String()
	}
	return join(", ", labelled("exit", exitCode(r)), labelled("signal", r.Signal), r.Failure, took)
}

func exitCode(r *audit.Record) string {
	if r.ExitCode == nil {
		return ""
	}
	return strconv.Itoa(*r.ExitCode)
}

func content(c *audit.Content) string {
	if c == nil {
		return ""
	}
	return join(", ", fmt.Sprintf("%d bytes", c.Bytes), labelled("sha256", c.SHA256))
}

func rulesOf(findings []audit.Finding) string {
	var rules []string
	for _, finding := range findings {
		if !slices.Contains(rules, finding.Rule) {
			rules = append(rules, finding.Rule)
		}
	}
	return strings.Join(rules, ", ")
}

// labelled puts a label before the values, if there are any.
func labelled(label string, values ...string) string {
	if text := join(", ", values...); text != "" {
		return label + " " + text
	}
	return ""
}

// join leaves out the empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}
