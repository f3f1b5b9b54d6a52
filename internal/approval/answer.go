package approval

import (
	"context"
	"crypto/ed25519"
	"fmt"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/grant"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
)

// Cast signs a vote on an entry and sends it. If the request is this machine's
// own, the answer is in the audit log, and any grant is in force, on return.
func (rs Requests) Cast(ctx context.Context, client *broker.Client, entry broker.Entry, vote broker.Vote, key ed25519.PrivateKey) (broker.Status, []grant.Grant, error) {
	status, err := client.Vote(ctx, entry.Request.ID, vote.Sign(key))
	if err != nil {
		return broker.Status{}, nil, err
	}
	made, err := rs.accept(ctx, status)
	if err != nil {
		return status, nil, fmt.Errorf("the vote was accepted, but this machine could not take it in: %w", err)
	}
	return status, made, nil
}

// Approver returns the person whom this machine knows a key by.
func (rs Requests) Approver(key ed25519.PrivateKey) (broker.Voter, error) {
	voter, err := identity.Roster(rs.Config).Voter(broker.Vote{Key: sshkey.Of(key)})
	if err != nil {
		return broker.Voter{}, fmt.Errorf("%w; `guardexec key enrol` lists one", err)
	}
	return voter, nil
}
