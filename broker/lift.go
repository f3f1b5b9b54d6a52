package broker

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
)

// Lift ends a denial early, so that the same act asks again. It is signed like
// a vote but is none: [Vote.Verify] refuses it, so it can never count as an approval.
const Lift Decision = "lift"

// Lift has a broker pass a signed lift of this denied request on to the machine that asked.
func (c *Client) Lift(ctx context.Context, entry Entry, person string, key ed25519.PrivateKey) error {
	lift := entry.Allow()
	lift.Decision, lift.Person = Lift, person
	data, err := json.Marshal(lift.Sign(key))
	if err == nil {
		_, err = wire.Call[Status](ctx, c.conn, &nats.Msg{Subject: wire.Vote + entry.Request.ID, Data: data})
	}
	return err
}

// Lifter returns who stands behind a lift of an entry's denial. That must be a person who could have denied it.
func (r Roster) Lifter(entry Entry, lift Vote) (Voter, error) {
	switch {
	case entry.Status.State != Denied:
		return Voter{}, fmt.Errorf("request %s is %s, so there is no denial to lift", entry.Status.ID, entry.Status.State)
	case lift.Decision != Lift || lift.Machine || lift.Digest != entry.Status.Digest || !sshkey.Verify(lift.Key, lift.SignedBytes(), lift.Signature):
		return Voter{}, errors.New("that is no valid lift of this request")
	}
	if err := r.Lapsed(lift); err != nil {
		return Voter{}, err
	}
	voter, err := r.Voter(lift)
	if err == nil && !slices.ContainsFunc(entry.Request.Requirements, func(needed Requirement) bool { return needed.addresses(voter) }) {
		return Voter{}, fmt.Errorf("%s could not answer request %s, and so cannot lift its denial", voter, entry.Status.ID)
	}
	return voter, err
}
