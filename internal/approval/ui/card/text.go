package card

import (
	"fmt"
	"strings"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/text/explain"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/policy"
)

const labelWidth = 11

// TextOptions adjust Text.
type TextOptions struct {
	Color bool
	// Content adds the text of scripts and stdin.
	Content bool
}

// Text returns the card of an opened entry for a terminal.
func Text(entry broker.Entry, roster broker.Roster, options TextOptions) string {
	card, request := New(entry, roster), entry.Request
	var out sheet
	fmt.Fprintf(&out, "%s  %s\n%s\n", card.ID, stateOf(entry), explain.Marked(request.Command, spansOf(request), policy.Ask, options.Color))
	out.stakes(card)
	// A finding's text has its tokens masked.
	command := safetext.Line(tokenmask.Text(request.Command))
	for _, reason := range card.Reasons {
		out.field("why", reason.Rule+": "+reason.Reason)
		if !strings.Contains(command, reason.Part) {
			out.field("", "in: "+reason.Part)
		}
	}
	for _, warning := range card.Warnings {
		out.field("warning", warning)
	}
	for _, fact := range card.Facts {
		out.field(strings.ToLower(fact.Label), fact.Value)
	}
	label := "before it"
	for _, earlier := range card.Recent {
		out.field(label, earlier.Command+" ("+earlier.Answer+")")
		label = ""
	}
	if card.AuditID != "" {
		out.field("audit id", card.AuditID)
	}
	for _, attachment := range card.Attachments {
		out.attachment(card.ID, attachment, options.Content)
	}
	out.answers(card)
	return out.String()
}

func stateOf(entry broker.Entry) string {
	status := entry.Status
	if status.State == broker.Pending {
		return "expires in " + explain.TimeLeft(entry.Request.Expires)
	}
	state := string(status.State)
	if len(status.By) > 0 {
		state += " by " + strings.Join(status.By, ", ")
	}
	return safetext.Line(strings.TrimSpace(state + " " + inBrackets(status.Reason)))
}

// sheet takes text that a Card has already escaped.
type sheet struct{ strings.Builder }

func (s *sheet) field(label, text string) {
	fmt.Fprintf(s, "  %-*s %s\n", labelWidth, label, strings.TrimRight(text, " "))
}

func (s *sheet) stakes(card Card) {
	if card.Refused != "" {
		s.field("REFUSED", card.Refused)
	}
	for _, stake := range card.Stakes {
		if stake.Grave {
			s.field("AT STAKE", stake.Summary)
		} else {
			s.field("at stake", stake.Summary)
		}
		for _, item := range stake.Items {
			s.field("", "  "+item)
		}
		if stake.More > 0 {
			s.field("", fmt.Sprintf("  and %d more", stake.More))
		}
	}
	for _, excerpt := range card.Excerpts {
		s.field("risky line", ExcerptLine(excerpt))
	}
	if card.Story != "" {
		s.field("note", card.Story)
	}
}

func (s *sheet) attachment(id string, attachment Attachment, whole bool) {
	s.field("bound to", attachment.Name+" "+inBrackets(attachment.Note))
	var text strings.Builder
	risky, number := map[int]bool{}, 0
	for _, segment := range attachment.Text {
		risky[number] = risky[number] || segment.Risky
		number += strings.Count(segment.Text, "\n")
		text.WriteString(segment.Text)
	}
	if text.Len() > 0 && !whole {
		s.field("", "`guardexec approvals "+id+"` shows it")
		return
	}
	number = 0
	for line := range strings.Lines(text.String()) {
		label := ""
		if risky[number] {
			label = "risky line"
		}
		s.field(label, "| "+strings.TrimSuffix(line, "\n"))
		number++
	}
}

func (s *sheet) answers(card Card) {
	for _, need := range card.Needs {
		s.field("needs", fmt.Sprintf("%s (has %d)", need.Who, need.Have))
	}
	if card.Reviewed != "" {
		s.field("reviewed", card.Reviewed)
	} else if len(card.ApprovedBy) > 0 {
		s.field("approved by", strings.Join(card.ApprovedBy, ", "))
	}
	label := "similar"
	for _, line := range card.Similar {
		s.field(label, line)
		label = ""
	}
	if len(card.Grant) == 0 {
		s.field("always", "is not offered: "+card.NoGrant)
		return
	}
	s.field("always", "would allow only:")
	for _, line := range card.Grant {
		s.field("", "  "+line)
	}
}
