package explain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/text/shellquote"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

// Report is the full account of a decision: the command with the offending
// parts marked, each rule with its source, and how the command was understood.
func Report(input policy.Input, decision policy.Decision, color bool) string {
	var spans []parse.Span
	for _, finding := range decision.Findings {
		if finding.Verdict == decision.Verdict {
			spans = append(spans, finding.Span)
		}
	}
	sections := []string{
		paint(string(decision.Verdict), decision.Verdict, color),
		Marked(input.Request.Command, spans, decision.Verdict, color),
	}
	findings := folded(slices.Concat(decision.Findings, decision.Warnings))
	for _, finding := range findings[:min(len(findings), maxListed)] {
		lines := []string{
			fmt.Sprintf("  %s %s (%s)", paint(string(finding.Verdict), finding.Verdict, color),
				safetext.Line(finding.Rule), safetext.Line(strings.TrimSpace(finding.Layer+" "+finding.Source))),
			"    " + safetext.Line(finding.Reason),
		}
		if len(finding.Metadata) > 0 {
			metadata, _ := json.Marshal(finding.Metadata) // it came from JSON
			lines = append(lines, "    metadata: "+safetext.Line(string(metadata)))
		}
		sections = append(sections, strings.Join(append(lines, details(finding)...), "\n"))
	}
	if more := len(findings) - maxListed; more > 0 {
		sections = append(sections, fmt.Sprintf("  and %d more; --json lists them all", more))
	}
	if len(input.Facts.Commands) > 0 {
		sections = append(sections, "Understood as:\n"+Understood(input, decision))
	}
	return strings.Join(sections, "\n\n") + "\n"
}

// Understood lists the request's own commands, and of those in its scripts
// only the ones that a rule objects to.
func Understood(input policy.Input, decision policy.Decision) string {
	const maxCommands = 40
	objected := map[int]bool{}
	for _, finding := range decision.Findings {
		objected[finding.Command] = true
	}
	for _, waiver := range decision.Waived {
		objected[waiver.Command] = true
	}
	var lines []string
	shown := 0
	for i, command := range input.Facts.Commands {
		if shown < maxCommands && (!command.Indirect || objected[i]) {
			lines = append(lines, describe(command, input.Request.Cwd.Path)...)
			lines = append(lines, grounds(decision, i)...)
			shown++
		}
	}
	if more := len(input.Facts.Commands) - shown; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more; guardexec policy input shows them all", more))
	}
	if whole := grounds(decision, wholeRequest); len(whole) > 0 {
		lines = append(append(lines, "  the request as a whole"), whole...)
	}
	return strings.Join(lines, "\n")
}

func describe(command parse.Command, requestDir string) []string {
	title := command.Text
	if command.Program != "" && len(command.Unknowns) == 0 {
		title = shellquote.Join(append([]string{command.Program}, command.Args...))
	}
	lines := []string{"  " + safetext.Line(title)}
	add := func(label string, values ...string) {
		if text := strings.Join(values, ", "); text != "" {
			lines = append(lines, labelled(label, text))
		}
	}
	add("in script", command.Script)
	add("through", command.Wrappers...)
	add("on", command.Remote)
	if command.Dir.Path != requestDir {
		add("directory", paths(command.Dir)...)
	}
	add("subcommand", strings.Join(command.Subcommand, " "))
	add("flags", strings.Join(slices.Sorted(maps.Keys(command.Flags)), " "))
	if command.Program != "" && !command.Known {
		add("effects", "not known: no spec describes it")
	}
	add("effects", command.Effects...)
	add("reads", paths(command.Reads...)...)
	add("writes", paths(command.Writes...)...)
	add("deletes", paths(command.Deletes...)...)
	add("hosts", command.Hosts...)
	for _, unknown := range command.Unknowns {
		add("unknown", fmt.Sprintf("%s %s: %s", unknown.Kind, unknown.Text, unknown.Reason))
	}
	return lines
}

func paths(list ...parse.Path) []string {
	const maxPaths = 5
	var texts []string
	for _, path := range list[:min(len(list), maxPaths)] {
		notes := string(path.Zone)
		if path.Recursive {
			notes += ", recursively"
		}
		texts = append(texts, fmt.Sprintf("%s (%s)", cmp.Or(path.Path, path.Text), notes))
	}
	if more := len(list) - maxPaths; more > 0 {
		texts = append(texts, fmt.Sprintf("and %d more", more))
	}
	return texts
}
