package main

import (
	"context"
	"fmt"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/approver"
	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/ui/card"
	"github.com/guardexec/guardexec/internal/approval/ui/watch"
	"github.com/guardexec/guardexec/internal/exec/terminal"
)

func (a *app) watchApprovals(ctx context.Context, keys *viewFlags, asJSON bool) error {
	if asJSON || terminal.Real(a.stdin) == nil || terminal.Real(a.stdout) == nil {
		return a.reportOutage(a.streamApprovals(ctx, keys, asJSON))
	}
	return a.asApprover(ctx, keys, func(ctx context.Context, session *approver.Session) error {
		return watch.Run(ctx, session, a.stdin, a.stdout, a.colorful(a.stdout))
	})
}

// streamApprovals takes no answers, so it needs no key.
func (a *app) streamApprovals(ctx context.Context, view *viewFlags, asJSON bool) error {
	settings, err := a.freshConfig()
	if err != nil {
		return err
	}
	client, disconnect, err := a.approverClient(ctx, settings)
	if err != nil {
		return err
	}
	defer disconnect()
	client = client.Only(view.wanted(settings))
	leave, err := client.Attend()
	if err != nil {
		return err
	}
	defer leave()
	ctx, stop := untilSignal(ctx)
	defer stop()
	return watch.Stream(ctx, client, func(entry broker.Entry) error {
		if current, err := a.config(); err == nil { // members come and go
			settings = current
		}
		roster := identity.Roster(settings)
		if asJSON {
			return a.printJSON(listApproval(entry, roster))
		}
		_, err := fmt.Fprintln(a.stdout, card.Text(entry, roster, card.TextOptions{}))
		return err
	})
}
