package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// The bytes that the parts of a card may take. The command, what is risky in it and
// its details share wholeRoom, and it can be approved only if they fit.
const (
	wholeRoom   = 8000
	commandRoom = 3000
	briefRoom   = 400
	recentRoom  = 900
	similarRoom = 1200
	statusRoom  = 1000
)

// message is a card as Slack gets it.
type message struct {
	title  string
	blocks []slack.Block
	// obstacle says why it cannot be approved from Slack, if it cannot.
	obstacle      string
	offersSimilar bool
}

func (m message) option() slack.MsgOption { return verbatim(m.title, m.blocks...) }

// newMessage starts a card with the header by which it is found again.
func newMessage(request reference, state string) message {
	title := "Request " + request.ID + " " + state
	return message{title: title, blocks: []slack.Block{slack.NewHeaderBlock(plain(title), slack.HeaderBlockOptionBlockID(request.String()))}}
}

var titles = map[broker.State]string{
	broker.Pending: "needs approval", broker.Approved: "was approved", broker.Denied: "was denied",
	broker.Expired: "has expired", broker.Cancelled: "was cancelled",
}

const ended = "has ended"

// layOut returns the card of an opened entry. A brief one is for when Slack has refused the whole.
func layOut(entry broker.Entry, roster broker.Roster, brief bool) message {
	request, secrets := referenceOf(entry), newMask(entry.Request.Command)
	m := newMessage(request, cmp.Or(titles[entry.Status.State], ended))
	entry.Request, m.obstacle = secrets.request(entry.Request)
	c := card.New(entry, roster)
	newPage := func(room int) *page {
		if brief {
			room = min(room, briefRoom)
		}
		return &page{room: room, hide: secrets.hide}
	}

	command := newPage(commandRoom)
	command.code(c.Command)
	risks := newPage(wholeRoom - (commandRoom - command.room))
	writeRisks(risks, c, entry.Request.Command)
	details := newPage(max(risks.room, briefRoom))
	writeDetails(details, c)
	recent := newPage(recentRoom)
	for _, earlier := range c.Recent {
		recent.line("Before it", earlier.Command+" ("+earlier.Answer+")")
	}
	switch {
	case m.obstacle != "":
	case command.cut:
		m.obstacle = "the command is too long to show whole"
	case len(c.Unseen) > 0:
		m.obstacle = "a script or its input is not shown whole"
	case brief || risks.cut || details.cut:
		m.obstacle = "the card is too long to show whole"
	}
	m.blocks = slices.Concat(m.blocks, risks.blocks(), command.blocks(), details.blocks(), recent.blocks())

	status := newPage(statusRoom)
	open := entry.Status.State == broker.Pending
	answerable := open && slices.ContainsFunc(entry.Request.Requirements, func(r broker.Requirement) bool { return !r.NoDelegates })
	if open && !answerable {
		status.line("Not from Slack", "This needs a person's own key. `guardexec approvals "+c.ID+"` shows it.")
	} else if open && m.obstacle != "" {
		status.line("Deny only", "It cannot be approved here: "+m.obstacle+". `guardexec approvals "+c.ID+"` shows it.")
	}
	writeStatus(status, c, entry.Status)
	similar := newPage(similarRoom)
	writeSimilar(similar, c, entry.Request)
	m.offersSimilar = m.obstacle == "" && len(c.Similar) > 0 && !similar.cut && !similar.masked
	if answerable && m.offersSimilar {
		m.blocks = append(m.blocks, similar.blocks()...)
	}
	m.blocks = append(m.blocks, status.blocks()...)
	if answerable {
		m.blocks = append(m.blocks, m.buttons(request))
	}
	return m
}

func writeRisks(p *page, c card.Card, command string) {
	p.line("Refused", c.Refused)
	for _, stake := range c.Stakes {
		if stake.Grave {
			p.line("AT STAKE", stake.Summary)
		} else {
			p.line("At stake", stake.Summary)
		}
		for _, item := range stake.Items {
			p.line("", "    • "+item)
		}
		if stake.More > 0 {
			p.line("", fmt.Sprintf("    and %d more", stake.More))
		}
	}
	for _, excerpt := range c.Excerpts {
		p.line("Risky line", card.ExcerptLine(excerpt))
	}
	for _, warning := range c.Warnings {
		p.line("Warning", warning)
	}
	for _, reason := range c.Reasons {
		p.line("Why", reason.Rule+": "+reason.Reason)
		if reason.Part != safetext.Line(command) {
			p.line("    in", reason.Part)
		}
	}
}

func writeDetails(p *page, c card.Card) {
	for _, fact := range c.Facts {
		p.line(fact.Label, fact.Value)
	}
	p.line("Audit id", c.AuditID)
	for _, attachment := range c.Attachments {
		if attachment.Note != "" {
			attachment.Name += " (" + attachment.Note + ")"
		}
		p.line("Bound to", attachment.Name)
		p.code(attachment.Text)
	}
}

func writeSimilar(p *page, c card.Card, request *broker.Request) {
	term, inSession := similarTerm(request)
	reach := fmt.Sprintf("in every session, for %d days", term/(24*time.Hour))
	if inSession {
		reach = fmt.Sprintf("in this session alone, for %d hours", term/time.Hour)
	}
	p.line("Allow similar would also grant", reach)
	for _, line := range c.Similar {
		p.line("", "    • "+line)
	}
}

func writeStatus(p *page, c card.Card, status broker.Status) {
	if status.State != broker.Pending {
		result := string(status.State)
		if len(status.By) > 0 {
			result += " by " + strings.Join(status.By, ", ")
		}
		p.line("Answer", safetext.Line(result))
		p.line("Outcome", c.Story)
		p.line("Reviewed", c.Reviewed)
		p.line("Reason", safetext.Line(status.Reason))
		return
	}
	p.line("Note", c.Story)
	for _, need := range c.Needs {
		progress := fmt.Sprintf("%s (has %d)", need.Who, need.Have)
		if len(need.By) > 0 {
			progress = fmt.Sprintf("%s (has %d: %s)", need.Who, need.Have, strings.Join(need.By, ", "))
		}
		p.line("Needs", progress)
	}
	p.line("Expires", c.Expires.UTC().Format("2 Jan 15:04 MST"))
}

func (m message) buttons(request reference) slack.Block {
	var row []slack.BlockElement
	add := func(action, label string, style slack.Style) {
		row = append(row, slack.NewButtonBlockElement(action, request.String(), plain(label)).WithStyle(style))
	}
	if m.obstacle == "" {
		add(string(broker.AllowOnce), "Allow once", slack.StylePrimary)
	}
	if m.offersSimilar {
		add(string(broker.AllowSimilar), "Allow similar", slack.StyleDefault)
	}
	// Deny needs no dialog, so it works while Slack limits those.
	add(string(broker.Deny), "Deny", slack.StyleDanger)
	add(askReason, "Deny with a reason…", slack.StyleDefault)
	return slack.NewActionBlock("answers", row...)
}

// endedCard replaces a card whose end the bridge missed, since it keeps no text to draw it from.
func endedCard(request reference) message {
	m, body := newMessage(request, ended), page{room: statusRoom}
	body.line("", "The broker no longer has it. `guardexec audit show "+request.ID+"`, on the machine that asked, tells what came of it.")
	m.blocks = append(m.blocks, body.blocks()...)
	return m
}
