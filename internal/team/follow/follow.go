// Package follow keeps a member's copy of the team's document fresh.
package follow

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team"
)

const (
	// pollInterval makes up for an announcement that was lost.
	pollInterval = 30 * time.Second
	// quietTime keeps an outage from delaying every command.
	quietTime = 30 * time.Second
	// slowFailure is what a failure must have cost to be worth that.
	slowFailure = time.Second
	// briefDeadline is the longest that a command waits which needs nothing else of the team.
	briefDeadline = 2 * time.Second
	// firstPause and longestPause lie between the attempts of Await.
	firstPause   = 200 * time.Millisecond
	longestPause = 4 * time.Second
)

// Follows reports whether the machine gets the document from others, as all but the admin's do.
func Follows(cfg *config.Config) bool { return cfg.Team != nil && !cfg.Team.Admin() }

// Role is one that the member's login serves.
func Role(cfg *config.Config) service.Role {
	roles := service.Roles()
	return roles[max(0, slices.IndexFunc(roles, func(role service.Role) bool { return role.Configured(cfg.NATS) }))]
}

// ErrNoAnswer reports that the newest document could not be had.
var ErrNoAnswer = errors.New("the team's list cannot be had")

// Refresh asks for the newest document, and returns the configuration under it.
// In an outage the last one stays. The error is [service.ErrRefused] if the team
// no longer lets this machine in; cfg comes back with any error.
func Refresh(ctx context.Context, cfg *config.Config) (*config.Config, error) {
	if !Follows(cfg) {
		return cfg, nil
	}
	stamp := cfg.Dirs.TeamDir().Outage()
	if within(stamp, quietTime) {
		return cfg, nil
	}
	start := time.Now()
	cfg, err := ask(ctx, cfg, wire.Try[team.Packed])
	if !errors.Is(err, ErrNoAnswer) || errors.Is(err, service.ErrRefused) {
		return cfg, err
	}
	if ctx.Err() == nil && time.Since(start) > slowFailure {
		_ = statefile.Replace(stamp, nil, 0o600) // without it we only ask more often
	}
	return cfg, nil
}

// IfDue is Refresh for every command: it asks once in each policy.refresh, and never
// while the service runs, which follows by itself.
func IfDue(ctx context.Context, cfg *config.Config, haste *service.Haste) *config.Config {
	if !Follows(cfg) {
		return cfg
	}
	stamp := cfg.Dirs.TeamDir().Asked()
	if within(stamp, time.Duration(cfg.Policy.Refresh)) {
		return cfg
	}
	if _, err := service.Running(cfg); err == nil {
		return cfg
	}
	_ = statefile.Replace(stamp, nil, 0o600) // without it we only ask more often
	ctx, cancel := context.WithTimeout(ctx, briefDeadline)
	defer cancel()
	haste.Ask(ctx, cfg, func(ctx context.Context) {
		cfg, _ = Refresh(ctx, cfg) // whatever needs the team says what is wrong
	})
	return cfg
}

func within(stamp string, age time.Duration) bool {
	info, err := os.Stat(stamp)
	return err == nil && time.Since(info.ModTime()).Abs() < age
}

// Insist is Refresh for which an outage is an error, [ErrNoAnswer].
func Insist(ctx context.Context, cfg *config.Config) (*config.Config, error) {
	if !Follows(cfg) {
		return cfg, nil
	}
	return ask(ctx, cfg, wire.Call[team.Packed])
}

// Await is Insist for one who has time: after an outage it asks again, up to a deadline.
// A refused login counts as one, since a server refuses those that no broker vouches for in time.
func Await(ctx context.Context, cfg *config.Config, deadline time.Time) error {
	_, err := Insist(ctx, cfg)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for pause := firstPause; errors.Is(err, ErrNoAnswer); pause = min(2*pause, longestPause) {
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause/2 + rand.N(pause/2)): // an overload turns many away at once
		}
		// An attempt that the deadline cut short says less than the one before it.
		if _, again := Insist(ctx, cfg); ctx.Err() == nil || !errors.Is(again, ErrNoAnswer) {
			err = again
		}
	}
	return err
}

// caller is wire.Try or wire.Call.
type caller func(context.Context, *nats.Conn, *nats.Msg) (team.Packed, error)

func ask(ctx context.Context, cfg *config.Config, call caller) (*config.Config, error) {
	conn, err := service.ConnectIfRunning(ctx, cfg, Role(cfg))
	if err != nil {
		return cfg, fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	defer conn.Close()
	return fetch(ctx, conn, cfg, call)
}

// Request asks for a document newer than serial.
func Request(serial uint64) *nats.Msg {
	return &nats.Msg{Subject: team.GetSubject, Data: strconv.AppendUint(nil, serial, 10)}
}

func fetch(ctx context.Context, conn *nats.Conn, cfg *config.Config, call caller) (*config.Config, error) {
	packed, err := call(ctx, conn, Request(cfg.Team.Document.Serial))
	if err != nil {
		return cfg, fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	if len(packed) == 0 {
		return cfg, nil
	}
	// A caller's haste is for the network, and drops no list that has arrived.
	if err := Take(context.WithoutCancel(ctx), cfg, packed); err != nil {
		return cfg, err
	}
	current, err := config.Load(cfg.Dirs)
	if err != nil {
		return cfg, err
	}
	return current, nil
}

// Take keeps a document if the team's key signed it and it is newer, and records who came and went.
func Take(ctx context.Context, cfg *config.Config, packed team.Packed) error {
	signed, err := packed.Unpack()
	if err != nil {
		return err
	}
	dir := cfg.Dirs.TeamDir()
	unlock, err := dir.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	membership, err := dir.Read()
	if err != nil || membership == nil {
		return err
	}
	before := membership.Document
	if taken, err := membership.Take(signed); !taken {
		return err
	}
	if changes := changesOf(before, membership.Document); changes != "" {
		record := audit.Record{Event: audit.PolicyChanged, By: []string{before.Members[0].Name}, Reason: "team: " + changes}
		if err := auditlog.Log(cfg).Append(ctx, record); err != nil {
			return err
		}
	}
	return dir.Save(membership)
}

func changesOf(before, after *team.Document) string {
	active := map[string]bool{}
	for _, member := range before.Members {
		active[member.Login] = member.Active()
	}
	var changes []string
	for _, member := range after.Members {
		if member.Active() && !active[member.Login] {
			changes = append(changes, member.Name+" joined")
		} else if !member.Active() && active[member.Login] {
			changes = append(changes, member.Name+" was removed")
		}
	}
	return strings.Join(changes, ", ")
}

// Keep takes each new document over a connection, until ctx ends or the connection
// is closed. After each look it calls seen with the configuration, or with what went wrong.
func Keep(ctx context.Context, conn *nats.Conn, dirs config.Dirs, seen func(*config.Config, error)) error {
	announced := make(chan struct{}, 1)
	if _, err := conn.Subscribe(team.ChangedSubject, func(*nats.Msg) {
		select {
		case announced <- struct{}{}:
		default:
		}
	}); err != nil {
		return err
	}
	link := conn.StatusChanged(nats.CONNECTED, nats.CLOSED)
	for !conn.IsClosed() {
		pause := pollInterval
		cfg, err := config.Load(dirs)
		if err == nil && Follows(cfg) {
			cfg, err = fetch(ctx, conn, cfg, wire.Try[team.Packed])
		}
		if errors.Is(err, ErrNoAnswer) {
			pause = 2 * time.Second
		} else {
			seen(cfg, err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-announced:
		case <-link:
		case <-time.After(pause):
		}
	}
	return nats.ErrConnectionClosed
}

// Along keeps the document fresh for as long as a UI's connection lasts, since its machine may run no service.
func Along(ctx context.Context, conn *nats.Conn, cfg *config.Config) {
	if Follows(cfg) {
		go func() { _ = Keep(ctx, conn, cfg.Dirs, func(*config.Config, error) {}) }() // nothing runs on a UI's list
	}
}
