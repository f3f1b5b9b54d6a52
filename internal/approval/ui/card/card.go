// Package card lays out an approval request for a person: as data for a
// graphical UI, and from that as text for a terminal.
//
// All text in a Card is escaped: no control, bidi or invisible character is
// left, apart from the line breaks in code.
package card

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/parse"
)

// Summary is a request as a line in a queue.
type Summary struct {
	ID     string `json:"id"`
	Digest string `json:"digest"`
	// Title is the start of the command. Nobody should approve by it alone.
	Title   string    `json:"title"`
	Rules   []string  `json:"rules"`
	Asker   string    `json:"asker"`
	Votes   int       `json:"votes"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`
	// Left is set if nobody waits for the answer any more.
	Left bool `json:"left"`
}

// Card is all that an approver needs to know about a request. A UI shows Refused,
// Stakes, Excerpts and Warnings, which are short, before the rest.
type Card struct {
	Summary
	// Refused tells of a recent denial of something like it, if there was one.
	Refused string `json:"refused"`
	// Stakes has the grave ones first.
	Stakes []broker.Stake `json:"stakes"`
	// Excerpts are the lines of scripts that rules object to.
	Excerpts []broker.Excerpt `json:"excerpts"`
	// Unseen names each script or input that is cut, masked or hidden. Warnings says so too.
	Unseen []string `json:"unseen"`
	// Story is the result of [Story].
	Story    string           `json:"story"`
	Recent   []broker.Earlier `json:"recent"`
	AuditID  string           `json:"auditId"`
	Command  []Segment        `json:"command"`
	Reasons  []Reason         `json:"reasons"`
	Warnings []string         `json:"warnings"`
	Facts    []Fact           `json:"facts"`
	// Attachments are the scripts and the input that the approval is bound to.
	Attachments []Attachment `json:"attachments"`
	Needs       []Need       `json:"needs"`
	// ApprovedBy names those whose votes count on this machine.
	ApprovedBy []string `json:"approvedBy"`
	// Reviewed is the result of [Reviewed].
	Reviewed string `json:"reviewed"`
	// Grant says what allow-always would cover. If it is empty, NoGrant says why.
	Grant   []string `json:"grant"`
	NoGrant string   `json:"noGrant"`
	// Similar says what allow-similar would cover, and InSession whether it can be held to a session.
	Similar   []string `json:"similar"`
	InSession bool     `json:"inSession"`
}

// Reason is one rule's objection.
type Reason struct {
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
	Part   string `json:"part"`
}

// Fact is a labelled value.
type Fact struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// Attachment is bound content. Note says what Text leaves out.
type Attachment struct {
	Name string    `json:"name"`
	Note string    `json:"note"`
	Text []Segment `json:"text"`
}

// Need is one requirement and how far it is met.
type Need struct {
	Who    string `json:"who"`
	Have   int    `json:"have"`
	Quorum int    `json:"quorum"`
	// By names the people who count towards it.
	By []string `json:"by"`
}

// Summarize returns the queue line of an opened entry.
func Summarize(entry broker.Entry, roster broker.Roster) Summary {
	const titleLength = 160
	request := entry.Request
	title, _, cut := strings.Cut(strings.TrimSpace(request.Command), "\n")
	if runes := []rune(title); len(runes) > titleLength {
		title, cut = string(runes[:titleLength]), true
	}
	if cut {
		title += " …"
	}
	rules := []string{}
	for _, finding := range request.Findings {
		if rule := safetext.Line(finding.Rule); !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	asker, enrolled := roster.Requester(request)
	if !enrolled {
		asker = "unverified"
	}
	if request.Requester.Agent != "" {
		asker = request.Requester.Agent + " via " + asker
	}
	return Summary{
		ID: request.ID, Digest: entry.Signed.Digest(), Title: safetext.Line(title), Rules: rules, Asker: safetext.Line(asker),
		Votes: len(entry.Status.Votes), Created: request.Created, Expires: request.Expires, Left: CallerLeft(entry),
	}
}

// New returns the card of an opened entry. Who asked and who has voted are
// checked against the roster, not taken from the broker.
func New(entry broker.Entry, roster broker.Roster) Card {
	request := entry.Request
	card := Card{
		Summary:     Summarize(entry, roster),
		Refused:     refusedOf(request),
		Stakes:      stakesOf(request),
		Excerpts:    excerptsOf(request),
		Unseen:      unseenOf(request),
		Story:       Story(entry),
		Reviewed:    Reviewed(entry, roster),
		Recent:      recentOf(request),
		AuditID:     safetext.Line(request.AuditID),
		Command:     Segments(request.Command, spansOf(request)),
		Reasons:     reasonsOf(request),
		Warnings:    warningsOf(request, roster),
		Facts:       factsOf(request, roster),
		Attachments: attachmentsOf(request),
		Needs:       []Need{},
		ApprovedBy:  []string{},
		Grant:       []string{},
		Similar:     []string{},
		NoGrant:     safetext.Line(request.NoGrant),
	}
	tally := roster.Tally(entry, entry.Status.Votes, time.Now())
	if tally.State != broker.Denied {
		card.ApprovedBy = escaped(tally.By)
	}
	if entry.Status.State == broker.Pending {
		for _, why := range tally.Rejected {
			card.Warnings = append(card.Warnings, "The broker reports a vote that does not count here: "+safetext.Line(why.Error())+".")
		}
	}
	for i, requirement := range request.Requirements {
		need := Need{Who: safetext.Line(requirement.String()), Quorum: requirement.Quorum, By: []string{}}
		if i < len(tally.Progress) {
			need.Have, need.By = requirement.Quorum-tally.Missing[i], escaped(tally.Progress[i].By)
		}
		card.Needs = append(card.Needs, need)
	}
	if scope, err := broker.ParseScope(request.Similar); err == nil {
		card.Similar, card.InSession = grant.Describe(scope), request.SimilarInSession != ""
	}
	if request.Scope != "" {
		if scope, err := broker.ParseScope(request.Scope); err != nil {
			card.NoGrant = safetext.Line(err.Error())
		} else {
			card.Grant = grant.Describe(scope)
		}
	}
	return card
}

func reasonsOf(request *broker.Request) []Reason {
	reasons := []Reason{}
	for _, finding := range request.Findings {
		reasons = append(reasons, Reason{safetext.Line(finding.Rule), safetext.Line(finding.Reason), safetext.Line(finding.Text)})
	}
	if request.MoreFindings > 0 {
		reasons = append(reasons, Reason{Rule: "…", Reason: fmt.Sprintf("and %d more, which the approval covers too", request.MoreFindings)})
	}
	return reasons
}

func warningsOf(request *broker.Request, roster broker.Roster) []string {
	warnings := []string{}
	add := func(applies bool, warning string) {
		if applies {
			warnings = append(warnings, warning)
		}
	}
	_, enrolled := roster.Requester(request)
	add(!enrolled, "The requester's key is not enrolled here, so who asks and from where are only claims.")
	add(request.Elevated, "It asks to run outside the sandbox.")
	add(request.StdinIsPipe, "It reads from a pipe, whose content the approval does not cover.")
	add(len(request.Parents) > 0, "The exec gate paused this program inside a command that is already running.")
	add(safetext.HasMisleading(request.Command), "The command holds control or invisible characters, shown here as escapes.")
	for _, unseen := range unseenOf(request) {
		add(true, "You cannot see all of "+unseen+".")
	}
	return warnings
}

func factsOf(request *broker.Request, roster broker.Roster) []Fact {
	facts := []Fact{}
	add := func(label, value string) {
		if value != "" {
			facts = append(facts, Fact{label, safetext.Line(value)})
		}
	}
	who := request.Requester
	name, enrolled := roster.Requester(request)
	if enrolled {
		add("Requester", name+" (verified)")
	} else {
		add("Requester", "UNVERIFIED key "+sshkey.Fingerprint(who.Key))
	}
	add("Account", who.User+" on "+who.Host)
	add("Agent", who.Agent)
	add("Session", who.Session)
	add("Directory", request.Cwd)
	if request.Workspace != request.Cwd {
		add("Workspace", cmp.Or(request.Workspace, "none"))
	}
	if request.Target != "host" {
		add("Target", strings.TrimSpace(request.Target+" "+request.Node))
	}
	add("Context", strings.Join(request.Contexts, "; "))
	add("Part of", request.PartOf)
	add("Started by", strings.Join(request.Parents, " → "))
	add("Secrets", strings.Join(request.Secrets, ", "))
	for _, variable := range request.Env {
		add("Sets", strings.TrimSpace(variable.Name+"="+variable.Value.Text+" "+inBrackets(variable.Value.Note)))
	}
	if request.Description != "" {
		add("Description", `"`+request.Description+`" (the requester's own words)`)
	}
	return facts
}

func attachmentsOf(request *broker.Request) []Attachment {
	attachments := []Attachment{}
	add := func(name string, content broker.Content, risky []parse.Span) {
		note := content.Note
		if note != "" && content.SHA256 != "" {
			note += fmt.Sprintf("; %d bytes, SHA-256 %.12s…", content.Size, content.SHA256)
		}
		attachments = append(attachments, Attachment{safetext.Line(name), safetext.Line(note), Segments(content.Text, risky)})
	}
	if request.Stdin != nil {
		add("standard input", *request.Stdin, nil)
	}
	for _, file := range request.Files {
		add(file.Role+" "+file.Path, file.Content, riskyLines(request, file))
	}
	return attachments
}

func inBrackets(note string) string {
	if note == "" {
		return ""
	}
	return "(" + note + ")"
}

func escaped(texts []string) []string {
	list := make([]string, len(texts))
	for i, text := range texts {
		list[i] = safetext.Line(text)
	}
	return list
}
