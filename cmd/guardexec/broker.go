package main

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team/follow"
)

// approverClient connects as an approver, starting the service if need be.
func (a *app) approverClient(ctx context.Context, settings *config.Config) (client *broker.Client, disconnect func(), err error) {
	var options []nats.Option
	if settings.NATS.OfTeam {
		options = append(options, service.OnRemoval(a.sayError))
	}
	conn, err := service.Connect(ctx, settings, service.Approver, options...)
	if err != nil {
		return nil, nil, err
	}
	if settings.NATS.External() && service.IsBroker(settings) {
		_, _ = service.Start(ctx, settings) // it only stands in if no other broker answers
	}
	follow.Along(ctx, conn, settings)
	return broker.NewClient(conn), conn.Close, nil
}

// reportOutage gives a broker that is out of reach the exit status that run has for it.
func (a *app) reportOutage(err error) error {
	if !errors.Is(err, service.ErrUnreachable) && !errors.Is(err, broker.ErrNoBroker) {
		return err
	}
	a.sayError(err)
	return exitStatus(guardexec.ExitNeedsApproval)
}
