package join

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team"
)

const flushDeadline = 3 * time.Second

// Leave puts the machine back on its own settings. Its keys, grants and log stay.
// The admin can leave only a team that has nobody else, and so ends it.
func Leave(ctx context.Context, dirs config.Dirs) error {
	alone, err := config.WithoutTeam(dirs)
	if err != nil {
		return err
	}
	dir := dirs.TeamDir()
	membership, damaged := dir.Read()
	_, noKey := os.Stat(dir.SigningKey())
	switch {
	case damaged != nil && noKey == nil:
		return errors.Join(damaged, errors.New("this machine has the team's key, so to give the team up, delete "+string(dir)))
	case damaged != nil:
	case membership == nil:
		return errors.New("this machine is in no team")
	case membership.Admin() && slices.ContainsFunc(membership.Document.Members[1:], team.Member.Active):
		return errors.New("the admin leaves last, since nobody else could remove a member; `guardexec team remove` the others first")
	}
	cfg, err := config.Load(dirs)
	if err != nil {
		cfg = alone
	}
	if err := record(ctx, cfg, "leaves its team"); err != nil {
		return err
	}
	if cfg.Team != nil && cfg.NATS.External() && service.Requester.Configured(cfg.NATS) {
		brief, cancel := context.WithTimeout(ctx, flushDeadline)
		defer cancel()
		_, _ = auditlog.Flush(brief, cfg) // one who was removed cannot, and must still be able to leave
	}
	unlock, err := dir.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	// The membership goes first, so that a crash leaves none without its keys.
	if err := os.Remove(dir.File()); err != nil {
		return err
	}
	return os.RemoveAll(string(dir))
}
