package approval

import (
	"context"
	"os"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/auditlog"
)

// followKilled ends the story of each approved run whose caller was killed, from the record that is written in its stead.
func (c *collector) followKilled(ctx context.Context) {
	const searched = 200
	if runs, _ := os.ReadDir(c.ledger().path("runs", "")); len(runs) == 0 {
		return
	}
	auditlog.EndKilledRuns(ctx, c.Config)
	log := auditlog.Log(c.Config)
	head, err := log.Head()
	if err != nil || head.Seq == c.followed {
		return
	}
	for entry := range (audit.Filter{}).Select(log.Lines(max(c.followed, head.Seq-min(head.Seq, searched)))) {
		if entry != nil && entry.Event == audit.ExecFinished {
			Follow(ctx, c.Config, entry.Record)
		}
	}
	c.followed = head.Seq
}
