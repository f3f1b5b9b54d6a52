package workbench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/text/shellquote"
	"github.com/guardexec/guardexec/internal/text/textfile"
	"github.com/guardexec/guardexec/policy"
)

const maxTableBytes = 64 << 20

// Case is one line of a table: a command, its circumstances and the wanted verdict.
type Case struct {
	Command string `json:"command"`
	// Argv stands in for Command.
	Argv []string `json:"argv"`
	// Want is allow, ask, deny, not-allow or not-deny. The default is allow.
	Want string `json:"want"`
	// Rule, if set, must be among the findings or warnings.
	Rule string `json:"rule"`
	// Grantable, if set, says whether an allow-always can cover every finding.
	Grantable *bool `json:"grantable"`

	// Finding holds fields that one finding or warning must have, together with Rule and the shorthands.
	Finding json.RawMessage `json:"finding,omitempty"`
	shorthands
	// Marks, if set, is exactly what the request marks its session with, and Waived the rules that were waived.
	Marks  []string `json:"marks"`
	Waived []string `json:"waived"`

	// These are for the reader.
	Kind   string `json:"kind"`
	Why    string `json:"why"`
	Source string `json:"source"`

	// These are as in a request.
	Cwd         string            `json:"cwd"`
	Env         map[string]string `json:"env"`
	Stdin       string            `json:"stdin"`
	SecretRefs  []string          `json:"secretRefs"`
	Pty         bool              `json:"pty"`
	Background  bool              `json:"background"`
	Target      string            `json:"target"`
	Elevated    bool              `json:"elevated"`
	Agent       string            `json:"agent"`
	Node        string            `json:"node"`
	Metadata    map[string]string `json:"metadata"`
	Description string            `json:"description"`
	// Session makes a sequence of the lines of a file that have the same.
	Session string `json:"session"`

	// These are as in input.request.
	Profile        string              `json:"profile"`
	Ask            string              `json:"ask"`
	SecretPrograms map[string][]string `json:"secretPrograms"`
	SecretHosts    map[string][]string `json:"secretHosts"`
	Enforced       policy.Enforced     `json:"enforced"`
	Intercepted    bool                `json:"intercepted"`
	Undo           policy.Undo         `json:"undo"`
	Time           string              `json:"time"`
	User           string              `json:"user"`
	Person         string              `json:"person"`
	Groups         []string            `json:"groups"`
	Host           string              `json:"host"`
	Parents        []string            `json:"parents"`

	// Tool makes the case a write by that tool of an agent's, to the path in Command.
	Tool string `json:"tool"`
	// Guard lists paths in the workspace that count as guardexec's own, as linked settings do.
	Guard []string `json:"guard"`
	// Branch is the git branch that is checked out. The default is main.
	Branch string `json:"branch"`
	// Files maps paths in the workspace, or below ~/, to their content.
	Files map[string]string `json:"files"`
}

// row is a case and its place. A line that is no case has an error instead.
type row struct {
	Case
	file string
	line int
	err  error
}

// readTables reads every .jsonl file below dir.
func readTables(dir string) ([]row, error) {
	var rows []row
	// The trailing slash follows a link to the directory.
	err := filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".jsonl" || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		text, err := textfile.Read(path, maxTableBytes)
		for i, line := range bytes.Split(text, []byte("\n")) {
			if len(bytes.TrimSpace(line)) > 0 {
				r := row{file: filepath.Clean(path), line: i + 1}
				r.Case, r.err = decodeCase(line)
				rows = append(rows, r)
			}
		}
		return err
	})
	return rows, err
}

func decodeCase(line []byte) (Case, error) {
	var c Case
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&c); err != nil {
		return c, fmt.Errorf("not a test case: %w", err)
	}
	if len(c.Argv) > 0 {
		if c.Command != "" {
			return c, errors.New(`the case has both "command" and "argv"`)
		}
		c.Command = shellquote.Join(c.Argv)
	}
	if _, err := c.wanted(policy.Finding{}); err != nil {
		return c, fmt.Errorf("not a test case: in the wanted finding: %w", err)
	}
	if at, err := time.Parse(time.RFC3339, c.Time); err == nil {
		c.Time = at.UTC().Format(time.RFC3339)
	} else if c.Time != "" {
		return c, fmt.Errorf(`"time" is %q; it must be like 2025-01-01T12:00:00Z`, c.Time)
	}
	switch {
	case decoder.More():
		return c, errors.New("not a test case: there is more than one on the line")
	case strings.TrimSpace(c.Command) == "":
		return c, errors.New(`the case has no "command"`)
	case c.accepted() == nil:
		return c, fmt.Errorf(`"want" is %q; it must be allow, ask, deny, not-allow or not-deny`, c.Want)
	}
	return c, nil
}

func (c Case) accepted() []policy.Verdict {
	switch want := policy.Verdict(cmp.Or(c.Want, "allow")); want {
	case policy.Allow, policy.Ask, policy.Deny:
		return []policy.Verdict{want}
	case "not-allow":
		return []policy.Verdict{policy.Ask, policy.Deny}
	case "not-deny":
		return []policy.Verdict{policy.Allow, policy.Ask}
	}
	return nil
}

// mismatch says how a decision differs from what the case wants, or is empty.
func (c Case) mismatch(decision policy.Decision) string {
	rules := ruleIDs(slices.Concat(decision.Findings, decision.Warnings))
	got := string(decision.Verdict)
	if len(rules) > 0 {
		got += " [" + strings.Join(rules, ", ") + "]"
	}
	grantable := !slices.ContainsFunc(decision.Findings, func(f policy.Finding) bool { return !f.Grantable })
	switch {
	case !slices.Contains(c.accepted(), decision.Verdict):
		return fmt.Sprintf("want %s, got %s", cmp.Or(c.Want, "allow"), got)
	case c.Rule != "" && !slices.Contains(rules, c.Rule):
		return fmt.Sprintf("want the rule %s, got %s", c.Rule, got)
	case c.Grantable != nil && *c.Grantable != grantable:
		return fmt.Sprintf("want grantable to be %t, got %s", *c.Grantable, got)
	}
	return cmp.Or(c.findingMismatch(decision), c.groundsMismatch(decision))
}

func ruleIDs(findings []policy.Finding) []string {
	var ids []string
	for _, finding := range findings {
		ids = append(ids, finding.Rule)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
