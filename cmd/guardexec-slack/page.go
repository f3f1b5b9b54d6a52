package main

import (
	"strings"

	"github.com/slack-go/slack"

	"github.com/guardexec/guardexec/internal/approval/ui/card"
)

// elementCost stands for an element's share of Slack's limit, beside its text.
const elementCost = 16

// page is a block of rich text in which every element is plain "text". Slack takes those
// literally, so that nothing in them can be a mention, a link, an emoji or markup.
type page struct {
	// room is how many more bytes fit. What does not is left out, and cut is set.
	room int
	cut  bool
	// hide, if set, masks the lines. masked says whether it had to.
	hide   func(string) string
	masked bool

	elements []slack.RichTextElement
	// lines is the last element, unless that is code.
	lines *slack.RichTextSection
}

// line adds escaped text under a label, which must be the bridge's or the card's own.
func (p *page) line(label, text string) {
	if p.cut || text == "" {
		return
	}
	if p.hide != nil {
		hidden := p.hide(text)
		text, p.masked = hidden, p.masked || hidden != text
	}
	if p.lines == nil {
		p.lines = slack.NewRichTextSection()
		p.elements = append(p.elements, p.lines)
	} else {
		label = "\n" + label
	}
	if strings.TrimSpace(label) != "" {
		label += ": "
	}
	p.lines.Elements = p.fit(p.fit(p.lines.Elements, label, true), text, false)
}

// code adds text that has been masked already, with its risky parts in bold.
func (p *page) code(segments []card.Segment) {
	var runs []slack.RichTextSectionElement
	for _, segment := range segments {
		runs = p.fit(runs, segment.Text, segment.Risky)
	}
	if len(runs) > 0 {
		p.elements, p.lines = append(p.elements, &slack.RichTextPreformatted{Type: slack.RTEPreformatted, Elements: runs}), nil
	}
}

func (p *page) fit(runs []slack.RichTextSectionElement, text string, bold bool) []slack.RichTextSectionElement {
	if p.cut || text == "" {
		return runs
	}
	if p.room -= elementCost; len(text) > p.room {
		text, p.cut = strings.ToValidUTF8(text[:max(0, p.room)], "")+"… [cut]", true
	}
	p.room -= len(text)
	var style *slack.RichTextSectionTextStyle
	if bold {
		style = &slack.RichTextSectionTextStyle{Bold: true}
	}
	return append(runs, slack.NewRichTextSectionTextElement(text, style))
}

// blocks returns nothing for an empty page, which Slack would refuse.
func (p *page) blocks() []slack.Block {
	if len(p.elements) == 0 {
		return nil
	}
	return []slack.Block{slack.NewRichTextBlock("", p.elements...)}
}

// plain is for the bridge's own words.
func plain(text string) *slack.TextBlockObject {
	return &slack.TextBlockObject{Type: slack.PlainTextType, Text: text}
}
