// Package admin changes a team's document, on the one machine that has the team's key.
package admin

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team"
)

// Check says why this machine cannot change a team, if it cannot.
func Check(m *team.Membership) error {
	if m == nil {
		return errors.New("this machine is in no team; `guardexec team init` founds one")
	}
	if !m.Admin() {
		return fmt.Errorf("only the team's admin, %s, can do that", m.Document.Members[0].Name)
	}
	return nil
}

// change edits the document under the lock. An edit returns what it did, or "" for nothing.
func change(ctx context.Context, cfg *config.Config, edit func(*team.Membership) (string, error)) (*team.Membership, error) {
	dir := cfg.Dirs.TeamDir()
	unlock, err := dir.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	m, err := dir.Read()
	if err != nil {
		return nil, err
	}
	if err := Check(m); err != nil {
		return nil, err
	}
	m.Document.Invitations = slices.DeleteFunc(m.Document.Invitations, func(i team.Invitation) bool { return time.Now().After(i.Expires) })
	what, err := edit(m)
	if err != nil || what == "" {
		return m, err
	}
	return m, commit(ctx, cfg, m, what)
}

// commit signs, records and saves the document.
func commit(ctx context.Context, cfg *config.Config, m *team.Membership, what string) error {
	dir := cfg.Dirs.TeamDir()
	key, err := signingKey(dir)
	if err != nil {
		return err
	}
	if !m.Key.Equal(key.Public()) {
		return fmt.Errorf("%s is not this team's key; restore it", dir.SigningKey())
	}
	// Going by the clock, an admin who was restored from a backup is still followed.
	m.Document.Serial = max(m.Document.Serial+1, uint64(time.Now().UnixMilli()))
	m.Document.Version = team.Version
	if m.Signed, err = m.Document.Sign(key); err != nil {
		return err
	}
	record := audit.Record{Event: audit.PolicyChanged, By: []string{m.Self.Name}, Reason: "team: " + what}
	if err := auditlog.Log(cfg).Append(ctx, record); err != nil {
		return err
	}
	return dir.Save(m)
}

func signingKey(dir team.Dir) (ed25519.PrivateKey, error) {
	return identity.Load(dir.SigningKey(), func(path string) ([]byte, error) {
		return nil, fmt.Errorf("%s admits members unattended, so it cannot have a passphrase", path)
	})
}

// Apply returns once the service has put the document in force: the brokers have
// it, and removed members' connections are closed. It starts the service if need be.
func Apply(ctx context.Context, cfg *config.Config) error {
	if _, err := service.Start(ctx, cfg); err != nil {
		return err
	}
	conn, err := service.Connect(ctx, cfg, service.Broker)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = wire.Call[bool](ctx, conn, &nats.Msg{Subject: team.ApplySubject})
	return err
}

// SetPolicy has every member enforce the team's bundle, of which this revision has been published.
func SetPolicy(ctx context.Context, cfg *config.Config, revision uint64) error {
	_, err := change(ctx, cfg, func(m *team.Membership) (string, error) {
		m.Document.Policy = revision
		return fmt.Sprintf("revision %d of the policy is published", revision), nil
	})
	return err
}
