package auditlog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team"
)

// FleetOptions narrow or extend what Fleet reads.
type FleetOptions struct {
	// Host leaves out what cannot be that machine's. The caller filters the rest.
	Host string
	// Since skips what the stream had received well before that time.
	Since time.Time
	// Follow goes on with new records until the context ends.
	Follow bool
	// After is the number of the last message to leave out.
	After uint64
	// Paged, if set, is told of each page before its records: what the stream
	// holds, and after which message the page begins.
	Paged func(after uint64, stream Bounds)
}

// Fleet returns the records of every machine, in the order of their arrival.
func Fleet(ctx context.Context, settings *config.Config, options FleetOptions) audit.Lines {
	return func(yield func(audit.Line, error) bool) {
		if err := readFleet(ctx, settings, options, yield); err != nil && (!options.Follow || ctx.Err() == nil) {
			yield(audit.Line{}, fmt.Errorf("reading the fleet's records: %w", err))
		}
	}
}

// Reader returns the role in which this machine reads about the fleet.
func Reader(settings *config.Config) service.Role {
	for _, role := range []service.Role{service.Approver, service.Auditor, service.Broker} {
		if role.Configured(settings.NATS) {
			return role
		}
	}
	return service.Approver
}

func readFleet(ctx context.Context, settings *config.Config, options FleetOptions, yield func(audit.Line, error) bool) error {
	conn, err := connect(ctx, settings, Reader(settings))
	if err != nil {
		return err
	}
	defer conn.Close()
	if !mayShipAs(settings, options.Host) {
		options.Host = ""
	}
	return readPages(ctx, conn, options, yield)
}

// mayShipAs reports whether records can be found under a name. A member ships all
// of its log under its name in the team, so those of an earlier name may be anywhere.
func mayShipAs(settings *config.Config, host string) bool {
	return settings.Team == nil || slices.ContainsFunc(settings.WithPeople().Team.Document.Members, func(member team.Member) bool {
		return audit.SubjectToken(member.Name) == audit.SubjectToken(host)
	})
}

func readPages(ctx context.Context, conn *nats.Conn, options FleetOptions, yield func(audit.Line, error) bool) error {
	from := query{Host: options.Host, After: options.After, Since: options.Since.Add(-clockSlack)}
	// begun holds the start of a record that did not fit one page.
	var begun []byte
	for caughtUp := false; ; {
		found, err := call[page](ctx, conn, readSubject, from)
		// One who is already following waits out an outage.
		if err != nil && !caughtUp {
			return err
		}
		if err == nil && options.Paged != nil {
			options.Paged(from.After, found.Bounds)
		}
		if err == nil && len(found.Messages) == 0 {
			begun = nil
		}
		for _, message := range found.Messages {
			if len(begun) > 0 && message.Number == from.After+1 {
				message.Data = slices.Concat(begun, message.Data)
			}
			if begun = nil; message.Rest > 0 {
				begun, found.At = message.Data, message.Number-1
			} else if !yield(audit.Line{Data: message.Data, Source: recordStream, Number: message.Number, Sender: message.Host}, nil) {
				return nil
			}
		}
		from.Offset = len(begun)
		if from.After = max(from.After, found.At); found.More {
			continue
		}
		if caughtUp = true; !options.Follow {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(retryInterval):
		}
	}
}
