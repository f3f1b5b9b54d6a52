package console

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// maxScriptBytes bounds a script that is read from this machine's disk.
const maxScriptBytes = 2 << 20

// ending says what became of a request. It is empty for a pending one.
type ending struct {
	// Verdict is the answer in a sentence, and Result what followed in a few words.
	Verdict string `json:"verdict"`
	Result  string `json:"result"`
	// Tone is "allow" only if the command ran, and not badly; otherwise "ask", "deny" or "muted".
	Tone string `json:"tone"`
}

func endingOf(entry broker.Entry) ending {
	status, outcome := entry.Status, entry.Status.Outcome
	who := ""
	if len(status.By) > 0 {
		who = " by " + strings.Join(status.By, ", ")
	}
	if status.Reason != "" {
		who += `: "` + status.Reason + `"`
	}
	who = safetext.Line(who) + "."
	switch {
	case status.State == broker.Pending:
		return ending{}
	case status.State == broker.Denied:
		return ending{"Denied" + who, "denied", "deny"}
	case status.State == broker.Cancelled:
		return ending{"Withdrawn" + who, "withdrawn", "muted"}
	case status.State == broker.Expired:
		return ending{"It expired.", "expired", "muted"}
	case status.State != broker.Approved:
		return ending{"It has ended, and the broker has not said how.", "ended", "muted"}
	}
	result := ending{"Approved" + who, "not run yet", "ask"}
	switch {
	case outcome == nil:
	case outcome.Fate == broker.NotRun:
		result.Result = "never ran"
	case outcome.ExitCode != nil && *outcome.ExitCode != 0:
		result.Result = fmt.Sprintf("ran, exit %d", *outcome.ExitCode)
	case outcome.Reason != "":
		result.Result = "cut short"
	default:
		result.Result, result.Tone = safetext.Line(string(outcome.Fate)), "allow"
	}
	return result
}

// requestPage is the card that every UI shows, with what only this machine can add.
type requestPage struct {
	Card card.Card `json:"card"`
	Row  queueRow  `json:"row"`
	// NoSimilar says why Card.Similar is empty, if the request does.
	NoSimilar string `json:"noSimilar"`
	// RefusedID is the request of which Card.Refused tells.
	RefusedID string `json:"refusedId"`
	// RefusesUntil is set while its denial can be lifted here.
	RefusesUntil time.Time `json:"refusesUntil,omitzero"`
	// Changed names the scripts that are no longer what the request is bound to.
	Changed []string `json:"changed"`
	// OnDisk maps an attachment that is not shown whole to the index under which showScript has it.
	OnDisk map[int]int `json:"onDisk"`
	Grants []madeGrant `json:"grants"`
}

type madeGrant struct {
	ID      string    `json:"id"`
	Expires time.Time `json:"expires"`
	// Host is the machine that keeps it, or empty for this one.
	Host string `json:"host"`
}

// request asks the broker for one that is not on the board, such as one from an old link.
func (c *Console) request(r *http.Request) (*boardItem, error) {
	if known := c.board.find(r.PathValue("id")); known != nil {
		return known, nil
	}
	ctx, cancel := context.WithTimeoutCause(r.Context(), probeDeadline, broker.ErrNoBroker)
	defer cancel()
	entry, err := c.Approver.Client.Get(ctx, r.PathValue("id"))
	return &boardItem{Entry: entry}, err
}

func (c *Console) showRequest(r *http.Request) (requestPage, error) {
	one, err := c.request(r)
	if err != nil {
		return requestPage{}, err
	}
	settings, seat, request := c.Approver.Config(), c.Approver.Seat(), one.Request
	page := requestPage{Card: card.New(one.Entry, seat.Roster), Row: queueRowOf(one, seat), Changed: []string{}, OnDisk: map[int]int{}}
	if page.NoSimilar = safetext.Line(request.NoSimilar); request.Refused != nil {
		page.RefusedID = safetext.Line(request.Refused.ID)
	}
	own := isOwn(settings, request)
	if page.Grants = c.grantsMadeBy(one.Entry, own); !own {
		return page, nil
	}
	page.RefusesUntil = approval.Requests{Config: settings}.RefusesUntil(request.ID)
	firstFile := len(page.Card.Attachments) - len(request.Files) // standard input comes before them
	for i, file := range request.Files {
		if !isScript(file) {
			continue
		}
		if _, err := readScript(file); errors.Is(err, errChanged) && one.Status.Outcome == nil {
			page.Changed = append(page.Changed, safetext.Line(file.Path))
		} else if err == nil && file.Content.Note != "" {
			page.OnDisk[firstFile+i] = i
		}
	}
	return page, nil
}

// grantsMadeBy leaves out a grant for this machine that is not in force, as after it was revoked.
func (c *Console) grantsMadeBy(entry broker.Entry, own bool) []madeGrant {
	made := []madeGrant{}
	for _, vote := range entry.Status.Votes {
		given, err := grant.From(vote)
		switch {
		case err != nil || entry.Status.State != broker.Approved:
		case own:
			held, _ := c.Approver.Grants().List() // the grants page reports damage
			if at := slices.IndexFunc(held, func(one grant.Held) bool { return one.ID() == given.ID() }); at >= 0 {
				made = append(made, madeGrant{ID: given.ID(), Expires: held[at].Expires()})
			}
		default:
			who := entry.Request.Requester
			made = append(made, madeGrant{given.ID(), given.Expires(), safetext.Line(who.User + " on " + who.Host)})
		}
	}
	return made
}

// isOwn reports whether this account signed the request, so that its paths are on this disk.
func isOwn(settings *config.Config, request *broker.Request) bool {
	key, err := identity.PublicKey(identity.RequesterKeyPath(settings))
	return err == nil && key == request.Requester.Key
}

func isScript(file broker.File) bool {
	return (file.Role == "script" || file.Content.Text != "") && file.Content.SHA256 != "" && file.Content.Size <= maxScriptBytes
}

var errChanged = errors.New("it has changed since the request was made")

// readScript returns only the very bytes that the request is bound to.
func readScript(file broker.File) (string, error) {
	info, err := os.Stat(file.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() != file.Content.Size {
		return "", errChanged
	} else if err != nil || !info.Mode().IsRegular() {
		return "", errors.New("it cannot be read as a file")
	}
	opened, err := textfile.Open(file.Path)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, maxScriptBytes))
	if sum := sha256.Sum256(data); err == nil && hex.EncodeToString(sum[:]) != file.Content.SHA256 {
		return "", errChanged
	}
	return string(data), err
}

// showScript returns a script whole and unmasked. Its text never crosses NATS: the
// approver's account asked, and could open the file anyway.
func (c *Console) showScript(r *http.Request) ([]card.Segment, error) {
	one, err := c.request(r)
	if err != nil {
		return nil, err
	}
	files := one.Request.Files
	index, err := strconv.Atoi(r.PathValue("index"))
	if err != nil || index < 0 || index >= len(files) || !isScript(files[index]) || !isOwn(c.Approver.Config(), one.Request) {
		return nil, errors.New("only a script of up to 2 MiB can be read whole, and only on the machine that asked")
	}
	text, err := readScript(files[index])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", files[index].Path, err)
	}
	return card.Segments(text, nil), nil
}
