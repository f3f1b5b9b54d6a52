package card

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/parse"
)

// Story says in a sentence, escaped, what an answer would do or what came of it.
// It is empty for a pending request whose caller waits.
func Story(entry broker.Entry) string {
	status := entry.Status
	switch {
	case status.Outcome != nil:
		return safetext.Line("It " + strings.TrimSuffix(status.Outcome.String(), ".") + ".")
	case !CallerLeft(entry):
		return ""
	case status.State == broker.Pending:
		return "The caller has stopped waiting. If approved, it runs only when the same command is sent again."
	case status.State == broker.Approved:
		return "Nothing has run: the caller has stopped waiting. It runs if the same command is sent again before the request expires."
	}
	return ""
}

// Caveat is the story of an approved request, if its approver would be wrong to think that it runs now.
func Caveat(entry broker.Entry) string {
	if outcome := entry.Status.Outcome; entry.Status.State != broker.Approved || outcome != nil && outcome.Fate != broker.NotRun {
		return ""
	}
	return Story(entry)
}

// Reviewed says, escaped, which automatic reviewer approved a request and why. It is empty if none did.
func Reviewed(entry broker.Entry, roster broker.Roster) string {
	for _, vote := range entry.Status.Votes {
		if !vote.Machine || vote.Verify(entry.Signed.Digest()) != nil {
			continue
		}
		who := "an automatic reviewer that is not listed here"
		if voter, err := roster.Voter(vote); err == nil {
			who = voter.String()
		}
		return safetext.Line("Approved by " + who + ", and by no person: " + vote.Reason)
	}
	return ""
}

// ExcerptLine is an excerpt of a Card in one line.
func ExcerptLine(excerpt broker.Excerpt) string {
	if excerpt.Line == 0 {
		return excerpt.Path + ": " + excerpt.Text
	}
	return fmt.Sprintf("%s:%d: %s", excerpt.Path, excerpt.Line, excerpt.Text)
}

// riskyLines returns the places of a file's excerpts in its text.
func riskyLines(request *broker.Request, file broker.File) (spans []parse.Span) {
	number, at := 0, 0
	for line := range strings.Lines(file.Content.Text) {
		number++
		if slices.ContainsFunc(request.Excerpts, func(e broker.Excerpt) bool { return e.Line == number && e.Path == file.Path }) {
			spans = append(spans, parse.Span{Start: at, End: at + len(strings.TrimRight(line, "\n"))})
		}
		at += len(line)
	}
	return spans
}

// CallerLeft reports whether it is known that nobody waits. An older broker or requester does not say.
func CallerLeft(entry broker.Entry) bool {
	return !entry.Status.Waiting && len(entry.Status.Progress) > 0 && entry.Request.AuditID != ""
}

func stakesOf(request *broker.Request) []broker.Stake {
	stakes := []broker.Stake{}
	for _, grave := range []bool{true, false} {
		for _, stake := range request.Stakes {
			if stake.Grave == grave {
				stake.Kind, stake.Summary, stake.Items = safetext.Line(stake.Kind), safetext.Line(stake.Summary), escaped(stake.Items)
				stakes = append(stakes, stake)
			}
		}
	}
	return stakes
}

func excerptsOf(request *broker.Request) []broker.Excerpt {
	excerpts := []broker.Excerpt{}
	for _, excerpt := range request.Excerpts {
		excerpts = append(excerpts, broker.Excerpt{Path: safetext.Line(excerpt.Path), Line: excerpt.Line, Text: safetext.Line(excerpt.Text)})
	}
	return excerpts
}

func recentOf(request *broker.Request) []broker.Earlier {
	recent := []broker.Earlier{}
	for _, earlier := range request.Recent {
		recent = append(recent, broker.Earlier{Time: earlier.Time, Command: safetext.Line(earlier.Command), Answer: safetext.Line(earlier.Answer)})
	}
	return recent
}

func refusedOf(request *broker.Request) string {
	refusal := request.Refused
	if refusal == nil {
		return ""
	}
	text := fmt.Sprintf("%s refused something like this %s: %s", refusal.By, ago(refusal.Time), refusal.Command)
	if refusal.Reason != "" {
		text += ` ("` + refusal.Reason + `")`
	}
	return safetext.Line(text)
}

func ago(then time.Time) string {
	switch minutes := int(time.Since(then).Minutes()); {
	case minutes < 1:
		return "less than a minute ago"
	case minutes == 1:
		return "a minute ago"
	case minutes < 120:
		return fmt.Sprintf("%d minutes ago", minutes)
	default:
		return fmt.Sprintf("%d hours ago", minutes/60)
	}
}

// unseenOf names the code that would run and that the card cannot show as it is.
func unseenOf(request *broker.Request) []string {
	unseen := []string{}
	for _, file := range request.Files {
		// What has no digest does not exist yet, or cannot be read; its attachment says which.
		if content := file.Content; content.Note != "" && content.SHA256 != "" && (file.Role == "script" || content.Text != "") {
			unseen = append(unseen, safetext.Line(file.Path+": "+content.Note))
		}
	}
	if request.Stdin != nil && request.Stdin.Note != "" {
		unseen = append(unseen, safetext.Line("standard input: "+request.Stdin.Note))
	}
	return unseen
}
