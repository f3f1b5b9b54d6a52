package notify

import (
	"time"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
)

// Notice is what notifiers are told. Its text is escaped, and tokens are masked.
type Notice struct {
	Version   int       `json:"v"`
	ID        string    `json:"id"`
	Command   string    `json:"command"`
	Cwd       string    `json:"cwd"`
	Host      string    `json:"host"`
	Requester string    `json:"requester"`
	Reasons   []string  `json:"reasons"`
	Expires   time.Time `json:"expires"`
	// HowToAnswer is the line that approves it, or the operator's own words.
	HowToAnswer string `json:"howToAnswer"`
}

func noticeOf(entry broker.Entry, roster broker.Roster) Notice {
	request := entry.Request
	masker := tokenmask.New(request.Command)
	notice := Notice{
		Version: 1, ID: request.ID, Command: safetext.Block(masker.Command(), ""), Cwd: safetext.Line(request.Cwd),
		Host: safetext.Line(request.Requester.Host), Requester: card.Summarize(entry, roster).Asker,
		Reasons: []string{}, Expires: request.Expires,
	}
	for _, finding := range request.Findings {
		notice.Reasons = append(notice.Reasons, safetext.Line(finding.Rule+": "+masker.Value(finding.Reason)))
	}
	return notice
}

// shortened says so when it cuts, since a cut command must not pass for a whole one.
func shortened(text string, length int) string {
	if runes := []rune(text); len(runes) > length {
		return string(runes[:length]) + "\n[cut: read all of it before you approve]"
	}
	return text
}
