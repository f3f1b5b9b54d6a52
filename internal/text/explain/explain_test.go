package explain

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

func TestCaretsLineUpWithEscapedAndWideText(t *testing.T) {
	command := "echo 日\x1b; git push\nls"
	span := parse.Span{Start: strings.Index(command, "git"), End: strings.Index(command, "\n")}
	want := "  | echo 日\\x1b; git push\n                 ^^^^^^^^\n  | ls"
	if got := Marked(command, []parse.Span{span}, policy.Ask, false); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestARefusalNamesRulePartAndNextStepOfTheDecisiveFindings(t *testing.T) {
	got := Refusal(policy.Decision{Verdict: policy.Deny, Findings: []policy.Finding{
		{Verdict: policy.Deny, Rule: "acme.no", Reason: "is banned", Text: "a\nb"},
		{Verdict: policy.Ask, Rule: "git.push"},
	}})
	want := "denied by policy\n  acme.no: is banned\n    part: a\n        | b\n    hint: Do the task without this part, or ask the owner of the rule to change it."
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestNoHiddenCharacterReachesAReport(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		span := parse.Span{Start: rapid.IntRange(-1, 20).Draw(t, "start"), End: rapid.IntRange(-1, 40).Draw(t, "end")}
		input := policy.Input{
			Request: policy.Request{Command: text},
			Facts:   parse.Facts{Commands: []parse.Command{{Text: text, Program: text, Reads: []parse.Path{{Path: text}}}}},
		}
		finding := policy.Finding{Verdict: policy.Ask, Rule: text, Reason: text, Hint: text, Text: text, Source: text, Span: span}
		report := Report(input, policy.Decision{Verdict: policy.Ask, Findings: []policy.Finding{finding}}, false)
		if safetext.HasMisleading(report) || strings.Contains(report, "\t") {
			t.Fatalf("%q", report)
		}
	})
}

func TestFindingsThatDifferOnlyInTheirReasonAreListedOnce(t *testing.T) {
	var findings []policy.Finding
	for _, reason := range strings.Split("abcdefghijklmn", "") {
		findings = append(findings, policy.Finding{Rule: "many", Reason: reason})
	}
	got := Findings(append(findings, policy.Finding{Rule: "other", Reason: "z"}))
	if want := "  many: a; b; c; d; e; and 9 more\n  other: z"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
