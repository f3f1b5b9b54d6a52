// Package watch is the approval queue in a terminal, answered a line at a time.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/approver"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/text/safetext"
)

// settleTime is how long the keyboard must rest before a new request can be answered.
const settleTime = 700 * time.Millisecond

var (
	errQuit = errors.New("the approver has left")
	errMoot = errors.New("the queue has moved on")
)

// screen is one person's session at the queue.
type screen struct {
	session *approver.Session
	queue   *approver.Queue
	keys    <-chan rune
	out     io.Writer
	color   bool
	// passed holds the requests that were skipped or voted on.
	passed map[string]bool
}

// Run shows each pending request in turn until ctx ends or the person quits.
// in must be a terminal.
func Run(ctx context.Context, session *approver.Session, in *os.File, out io.Writer, color bool) error {
	saved, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(int(in.Fd()), saved) }()
	leave, err := session.Client.Attend()
	if err != nil {
		return err
	}
	defer leave()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := screen{session: session, queue: approver.NewQueue(), keys: readKeys(in), out: out, color: color, passed: map[string]bool{}}
	go func() { stop(session.Client.Watch(ctx, s.queue.Apply)) }()
	s.say("Voting as %s. End each answer with Enter; q quits.", safetext.Line(session.Name()))
	for err == nil {
		var entry broker.Entry
		if entry, err = s.next(ctx); err == nil {
			err = s.present(ctx, entry)
		}
	}
	if errors.Is(err, errQuit) || errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// next waits for a request that the person has not dealt with.
func (s *screen) next(ctx context.Context) (broker.Entry, error) {
	said := ""
	for {
		snapshot := s.queue.Snapshot()
		for _, entry := range snapshot.Entries {
			if !s.passed[entry.Request.ID] {
				return entry, nil
			}
		}
		if state := idleState(snapshot); state != said {
			s.say("\n%s", state)
			said = state
		}
		switch typed, err := s.line(ctx, "", func(now approver.Snapshot, _ bool) bool { return now.Changed != snapshot.Changed }); {
		case errors.Is(err, errMoot):
		case err != nil:
			return broker.Entry{}, err
		case typed == "q":
			return broker.Entry{}, errQuit
		case typed == "r":
			clear(s.passed)
		}
	}
}

func idleState(snapshot approver.Snapshot) string {
	switch {
	case errors.Is(snapshot.Problem, approver.ErrConnecting):
		return ""
	case snapshot.Problem != nil:
		return "Disconnected: " + safetext.Line(snapshot.Problem.Error()) + ". Trying again."
	case len(snapshot.Entries) > 0:
		return fmt.Sprintf("%d pending that you have skipped or voted on; r shows them again.", len(snapshot.Entries))
	}
	return "Nothing is waiting."
}

func (s *screen) present(ctx context.Context, entry broker.Entry) error {
	shown := card.New(entry, s.session.Roster())
	s.say("\n\a%s", card.Text(entry, s.session.Roster(), card.TextOptions{Color: s.color, Content: true}))
	answer, err := s.ask(ctx, shown)
	switch {
	case errors.Is(err, errMoot):
		s.say("\nRequest %s is no longer pending.", shown.ID)
		s.sayIfReviewed(ctx, shown.ID)
		return nil
	case err != nil:
		return err
	}
	s.passed[shown.ID] = true
	if answer.Decision == "" {
		return nil
	}
	status, err := s.session.Answer(ctx, entry, answer)
	switch {
	case err != nil:
		s.say("The vote was not taken: %s", safetext.Line(err.Error()))
	case status.State == broker.Pending:
		s.say("Your vote is in. Request %s waits for more.", shown.ID)
	default:
		s.say("Request %s is %s.", shown.ID, safetext.Line(string(status.State)))
		if entry.Status = status; status.State == broker.Approved {
			if caveat := card.Caveat(approval.Requests{Config: s.session.Config()}.Settled(ctx, entry)); caveat != "" {
				s.say("%s", caveat)
			}
		}
	}
	return nil
}

// sayIfReviewed tells the person that it was a machine that took a request away.
func (s *screen) sayIfReviewed(ctx context.Context, id string) {
	if entry, err := s.session.Client.Get(ctx, id); err == nil {
		if reviewed := card.Reviewed(entry, s.session.Roster()); reviewed != "" {
			s.say("%s", reviewed)
		}
	}
}

// ask returns an empty answer for a request that is skipped.
func (s *screen) ask(ctx context.Context, shown card.Card) (approver.Answer, error) {
	choices := "[a] approve once  [g] always  [d] deny  [s] skip  [q] quit"
	if len(shown.Grant) == 0 {
		choices = strings.Replace(choices, "[g] always  ", "", 1)
	}
	if len(shown.Similar) > 0 {
		choices = strings.Replace(choices, "[d]", "[m] similar  [d]", 1)
	}
	if err := s.awaitQuiet(); err != nil {
		return approver.Answer{}, err
	}
	for {
		// The command again, since a long script may have scrolled it away.
		s.say("%s: %s\n%s%s", shown.ID, shown.Title, reminder(shown), choices)
		typed, err := s.choice(ctx, "> ", shown.ID)
		switch {
		case err != nil:
			return approver.Answer{}, err
		case typed == "q":
			return approver.Answer{}, errQuit
		case typed == "s":
			return approver.Answer{}, nil
		case typed == "a":
			return approver.Answer{Decision: broker.AllowOnce}, nil
		case typed == "d":
			reason, err := s.line(ctx, "Reason, which the agent will read: ", never)
			return approver.Answer{Decision: broker.Deny, Reason: reason}, err
		case typed == "m" && len(shown.Similar) > 0:
			s.say("From now on, this would pass without asking:\n  %s", strings.Join(shown.Similar, "\n  "))
			prompt := "Grant it? [y] for 30 days  [n] no "
			if shown.InSession {
				prompt = "Grant it? [y] for 30 days  [t] for this session  [n] no "
			}
			if typed, err := s.choice(ctx, prompt, shown.ID); err != nil || typed == "y" || typed == "t" && shown.InSession {
				return approver.Answer{Decision: broker.AllowSimilar, InSession: typed == "t"}, err
			}
		case typed == "g" && len(shown.Grant) > 0:
			s.say("For 30 days, the grant would cover exactly this:\n  %s", strings.Join(shown.Grant, "\n  "))
			if typed, err := s.choice(ctx, "Create it? [y/n] ", shown.ID); err != nil || typed == "y" {
				return approver.Answer{Decision: broker.AllowAlways}, err
			}
		}
	}
}

// reminder repeats the gravest lines of a card whose scripts have pushed them off the screen.
func reminder(shown card.Card) (text string) {
	if len(shown.Excerpts) > 0 {
		text = "  " + card.ExcerptLine(shown.Excerpts[0]) + "\n"
	}
	if len(shown.Attachments) > 0 && len(shown.Stakes) > 0 {
		text += "  " + shown.Stakes[0].Summary + "\n"
	}
	return text
}

// say writes a line. A raw terminal needs a carriage return with each line feed.
func (s *screen) say(format string, args ...any) {
	fmt.Fprint(s.out, strings.ReplaceAll(fmt.Sprintf(format, args...)+"\n", "\n", "\r\n"))
}
