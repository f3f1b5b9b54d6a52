package approval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/service"
)

// Cancelled is the result of Cancel.
type Cancelled struct {
	ID string
	// Unheard is set if no broker could be told, so that approvers may still see the request.
	Unheard error
}

// Cancel withdraws the pending request, made on this machine, whose id starts with prefix.
func (rs Requests) Cancel(ctx context.Context, prefix string) (Cancelled, error) {
	return rs.CancelOf(ctx, prefix, func(string) bool { return true })
}

// CancelOf is Cancel for one who may withdraw only the requests of some agents.
func (rs Requests) CancelOf(ctx context.Context, prefix string, permitted func(agent string) bool) (Cancelled, error) {
	own, err := rs.find(prefix)
	if err != nil {
		return Cancelled{}, err
	}
	if !permitted(own.Request.Requester.Agent) {
		return Cancelled{}, fmt.Errorf("request %s is another requester's", own.Request.ID)
	}
	if own.open() && own.overdue() {
		own, err = rs.close(ctx, own, broker.Status{State: broker.Expired})
	}
	result, wasOpen := Cancelled{}, err == nil && own.open()
	if wasOpen {
		var conn *nats.Conn
		if conn, result.Unheard = service.Connect(ctx, rs.Config, service.Requester); result.Unheard == nil {
			defer conn.Close()
			if own, err = rs.withdraw(ctx, conn, own, ""); errors.Is(err, errUnanswered) {
				result.Unheard = err
			}
		}
	}
	// Only this machine could run the command, so its word is enough.
	if result.Unheard != nil {
		own, err = rs.close(ctx, own, broker.Status{State: broker.Cancelled, By: []string{identity.Account()}})
	}
	if err != nil {
		return Cancelled{}, err
	}
	if !wasOpen || own.Status.State != broker.Cancelled {
		return Cancelled{}, fmt.Errorf("request %s cannot be cancelled: it is already %s", own.Request.ID, own.Status.State)
	}
	result.ID = own.Request.ID
	return result, nil
}

// withdraw lets the broker decide whether the cancellation came first.
func (rs Requests) withdraw(ctx context.Context, conn *nats.Conn, own *ticket, reason string) (*ticket, error) {
	status, err := rs.sendWithdrawal(ctx, conn, own, reason)
	if wire.Refused(err, wire.Closed) {
		status, err = wire.Call[broker.Status](ctx, conn, own.submission())
	}
	if err != nil {
		return own, fmt.Errorf("%w: %w", errUnanswered, err)
	}
	return rs.settle(ctx, own, status, true)
}

func (rs Requests) sendWithdrawal(ctx context.Context, conn *nats.Conn, own *ticket, reason string) (broker.Status, error) {
	key, err := identity.RequesterKey(rs.Config)
	if err != nil {
		return broker.Status{}, err
	}
	data, err := json.Marshal(wire.NewWithdrawal(own.Status.Digest, cut(reason, maxValueBytes), key))
	if err != nil {
		return broker.Status{}, err
	}
	return wire.Call[broker.Status](ctx, conn, &nats.Msg{Subject: wire.Cancel + own.Request.ID, Data: data})
}

func (rs Requests) find(prefix string) (*ticket, error) {
	for _, kind := range []string{"open", "closed"} {
		ids := slices.DeleteFunc(rs.ledger().ids(kind), func(id string) bool {
			return prefix == "" || !strings.HasPrefix(id, strings.ToLower(prefix))
		})
		if len(ids) > 1 {
			return nil, fmt.Errorf("%s is ambiguous: %d requests have an id that starts with it", prefix, len(ids))
		} else if len(ids) == 1 {
			return rs.ledger().load(ids[0])
		}
	}
	return nil, fmt.Errorf("there is no request %.40q from this machine; an approver ends one from elsewhere with `guardexec deny`", prefix)
}
