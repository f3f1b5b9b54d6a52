// Package join makes a machine a member of a team, and ends that.
package join

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team"
	"github.com/guardexec/guardexec/internal/team/follow"
)

// startPatience lets a server come up that was started just before.
const startPatience = 3 * time.Second

const askAgain = "ask the admin for a new one"

// Join takes the seat that a token offers. Nothing is written until the admin's
// service has found the token good, and the same call finishes a join that was cut off.
// A member only learns from the token where its team has moved.
func Join(ctx context.Context, dirs config.Dirs, token team.Token) (*team.Membership, error) {
	cfg, err := config.WithoutTeam(dirs)
	if err != nil {
		return nil, err
	}
	if err := cfg.CheckTeamServer(token.Server); err != nil {
		return nil, err
	}
	j := joiner{cfg, dirs.TeamDir(), token}
	present, err := j.dir.Read()
	if err != nil {
		return nil, err
	}
	if present != nil {
		// One that was removed goes on, as a new member.
		if moved, err := j.move(ctx, present); !errors.Is(err, service.ErrRefused) || token.Secret == "" {
			return moved, err
		}
	}
	membership, err := j.enter(ctx)
	if err != nil {
		return nil, err
	}
	if err := j.keep(ctx, membership, "joined the team at "+token.Server.URL+" as "+membership.Self.Name); err != nil {
		return nil, fmt.Errorf("%w; run the same command again to finish joining", err)
	}
	if present != nil && present.Invitation != membership.Invitation {
		_ = os.Remove(j.dir.Login(present.Invitation)) // it opens nothing any more
	}
	return membership, nil
}

type joiner struct {
	cfg   *config.Config
	dir   team.Dir
	token team.Token
}

func (j joiner) move(ctx context.Context, present *team.Membership) (*team.Membership, error) {
	if !present.Key.Equal(j.token.Key) {
		return nil, fmt.Errorf("this machine is in another team, at %s; `guardexec team leave` ends that", present.Document.Server.URL)
	}
	already := fmt.Errorf("this machine is already in that team, as %s", present.Self.Name)
	if present.Admin() {
		return nil, already
	}
	current, err := j.resume(ctx, present.Invitation)
	if err != nil {
		return nil, err
	}
	if current.Document.Server == present.Document.Server || current.Document.Serial <= present.Document.Serial {
		return nil, already
	}
	return current, j.keep(ctx, current, "followed its team to "+current.Document.Server.URL)
}

// resume signs in with the login that was made for an invitation, and reads the document.
func (j joiner) resume(ctx context.Context, invitation string) (*team.Membership, error) {
	login, err := service.ReadLogin(j.dir.Login(invitation))
	if err != nil {
		return nil, err
	}
	conn, err := j.connect(ctx, "member", login)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	packed, err := wire.Call[team.Packed](ctx, conn, follow.Request(0))
	if err != nil {
		return nil, err
	}
	publicKey, err := login.PublicKey()
	if err != nil {
		return nil, err
	}
	return j.membership(publicKey, invitation, packed)
}

func (j joiner) membership(login, invitation string, packed team.Packed) (*team.Membership, error) {
	signed, err := packed.Unpack()
	if err != nil {
		return nil, err
	}
	membership := &team.Membership{Key: j.token.Key, Login: login, Invitation: invitation}
	_, err = membership.Take(signed)
	return membership, err
}

func (j joiner) connect(ctx context.Context, purpose string, key nkeys.KeyPair) (*nats.Conn, error) {
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		conn, err := service.ConnectAs(ctx, j.token.Server, purpose, key)
		if !errors.Is(err, nats.ErrNoServers) || time.Since(start) > startPatience {
			return conn, err
		}
	}
}

func (j joiner) enter(ctx context.Context) (*team.Membership, error) {
	secret, err := nkeys.FromSeed([]byte(j.token.Secret))
	if err != nil {
		return nil, errors.New("that token only tells members where their team has moved; ask the admin for an invitation")
	}
	invitation, err := secret.PublicKey()
	if err != nil {
		return nil, err
	}
	membership, refusal := j.apply(ctx, secret, invitation)
	if refusal == nil {
		return membership, nil
	}
	// The seat may be this machine's, from a try whose answer was lost.
	switch membership, err = j.resume(ctx, invitation); {
	case err == nil:
		return membership, nil
	case errors.Is(err, fs.ErrNotExist):
	case errors.Is(err, service.ErrRefused) && wire.Refused(refusal, wire.Taken):
		_ = os.Remove(j.dir.Login(invitation)) // another machine was quicker
	case !errors.Is(err, service.ErrRefused):
		return nil, fmt.Errorf("%w; run the same command again to finish joining", err)
	}
	return nil, refusal
}

func (j joiner) apply(ctx context.Context, secret nkeys.KeyPair, invitation string) (*team.Membership, error) {
	if time.Now().After(j.token.Expires) {
		return nil, fmt.Errorf("the token expired at %s; %s", j.token.Expires.Local().Format(time.DateTime), askAgain)
	}
	conn, err := j.connect(ctx, "token", secret)
	if errors.Is(err, service.ErrRefused) {
		return nil, errors.New("the team does not know that token: it was withdrawn or replaced, or has expired; " + askAgain)
	} else if err != nil {
		return nil, fmt.Errorf("%w; is `guardexec serve` running on the admin's machine?", err)
	}
	defer conn.Close()
	call := func(keys team.Keys) (admission team.Admission, err error) {
		application := team.Application{Team: j.token.Key, Keys: keys}
		if application.Signature, err = secret.Sign(application.SignedBytes()); err != nil {
			return admission, err
		}
		data, err := json.Marshal(application)
		if err != nil {
			return admission, err
		}
		admission, err = wire.Call[team.Admission](ctx, conn, &nats.Msg{Subject: team.JoinSubject + invitation, Data: data})
		if errors.Is(err, wire.ErrNoBroker) {
			err = errors.New("the admin's service does not answer; try again once `guardexec serve` runs there")
		}
		return admission, err
	}
	offered, err := call(team.Keys{})
	if err != nil {
		return nil, err
	}
	keys, err := MakeKeys(j.cfg, offered.Seat, invitation)
	if err != nil {
		return nil, err
	}
	admitted, err := call(keys)
	if err != nil {
		return nil, err
	}
	return j.membership(keys.Login, invitation, admitted.List)
}

func (j joiner) keep(ctx context.Context, membership *team.Membership, what string) error {
	unlock, err := j.dir.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := record(ctx, j.cfg, what); err != nil {
		return err
	}
	return j.dir.Save(membership)
}

func record(ctx context.Context, cfg *config.Config, what string) error {
	return auditlog.Log(cfg).Append(ctx, audit.Record{Event: audit.PolicyChanged, By: []string{identity.Account()}, Reason: "team: this machine " + what})
}

// MakeKeys returns the public keys that a seat needs, and makes those that the machine lacks.
func MakeKeys(cfg *config.Config, seat team.Seat, invitation string) (keys team.Keys, err error) {
	path := cfg.Dirs.TeamDir().Login(invitation)
	if _, err := service.NewLogin(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return keys, err
	}
	login, err := service.ReadLogin(path)
	if err == nil {
		keys.Login, err = login.PublicKey()
	}
	if err == nil && seat.Has(team.Broker) {
		_, keys.Callout, err = service.CalloutKeysOf(login)
	}
	if err == nil && seat.Has(team.Requester, team.Node) {
		keys.RequestKey, err = identity.OwnPublicKey(cfg, true)
	}
	if err == nil && seat.Has(team.Reviewer) {
		keys.VoteKey, err = identity.ReviewerPublicKey(cfg)
	}
	if err != nil || !seat.Has(team.Approver, team.Delegate) {
		return keys, err
	}
	if exists, _ := identity.Protected(identity.ApproverKeyPath(cfg)); !exists {
		if _, err := identity.Create(identity.ApproverKeyPath(cfg), nil); err != nil && !errors.Is(err, fs.ErrExist) {
			return keys, err
		}
	}
	keys.VoteKey, err = identity.OwnPublicKey(cfg, false)
	return keys, err
}
