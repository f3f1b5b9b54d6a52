package workbench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/guardexec/guardexec/policy"
)

// shorthands are the fields of the wanted finding that may stand in the line itself.
type shorthands struct {
	Reason       json.RawMessage `json:"reason,omitempty"`
	Hint         json.RawMessage `json:"hint,omitempty"`
	Text         json.RawMessage `json:"text,omitempty"`
	Span         json.RawMessage `json:"span,omitempty"`
	Quorum       json.RawMessage `json:"quorum,omitempty"`
	Approvers    json.RawMessage `json:"approvers,omitempty"`
	NoDelegates  json.RawMessage `json:"noDelegates,omitempty"`
	SelfApproval json.RawMessage `json:"selfApproval,omitempty"`
}

// wanted returns a finding as it would be if it had the fields that the case gives.
func (c Case) wanted(actual policy.Finding) (wanted policy.Finding, err error) {
	for _, fields := range [][]byte{encode(actual), encode(c.shorthands), c.Finding} {
		decoder := json.NewDecoder(bytes.NewReader(fields))
		decoder.DisallowUnknownFields()
		if len(fields) > 0 && err == nil {
			err = decoder.Decode(&wanted)
		}
	}
	return wanted, err
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // it all came from JSON or Rego
	return text
}

// canonical is the same for two findings that mean the same.
func canonical(finding policy.Finding) string {
	finding.Quorum, finding.Approvers = max(finding.Quorum, 1), slices.Sorted(slices.Values(finding.Approvers))
	var generic any // so that 1.0 is 1
	_ = json.Unmarshal(encode(finding), &generic)
	return string(encode(generic))
}

func (c Case) findingMismatch(decision policy.Decision) string {
	if c.Finding == nil && string(encode(c.shorthands)) == "{}" {
		return ""
	}
	got := "none"
	for _, finding := range slices.Concat(decision.Findings, decision.Warnings) {
		if c.Rule != "" && finding.Rule != c.Rule {
			continue
		}
		if wanted, _ := c.wanted(finding); canonical(wanted) == canonical(finding) { // reading the line has checked it
			return ""
		}
		got = canonical(finding)
	}
	want := bytes.TrimPrefix(slices.Concat(encode(c.shorthands), c.Finding), []byte("{}"))
	return fmt.Sprintf("want a finding with %s, got %s", want, got)
}

func (c Case) groundsMismatch(decision policy.Decision) string {
	var marks, waived []string
	for _, mark := range decision.Marks {
		marks = append(marks, mark.Name)
	}
	for _, waiver := range decision.Waived {
		waived = append(waived, waiver.Rule)
	}
	slices.Sort(marks)
	slices.Sort(waived)
	switch waived = slices.Compact(waived); {
	case c.Marks != nil && !slices.Equal(marks, slices.Sorted(slices.Values(c.Marks))):
		return fmt.Sprintf("want the marks %q, got %q", c.Marks, marks)
	case c.Waived != nil && !slices.Equal(waived, slices.Sorted(slices.Values(c.Waived))):
		return fmt.Sprintf("want %q waived, got %q", c.Waived, waived)
	}
	return ""
}
