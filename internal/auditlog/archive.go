package auditlog

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/config"
)

// LocalArchive reads one log from any record on. A place is a record's seq.
type LocalArchive struct{ Log *audit.Log }

// Bounds returns the first and the last record that the log still has.
func (a LocalArchive) Bounds(context.Context, time.Time) (first, last uint64, err error) {
	head, err := a.Log.Head()
	for entry := range (audit.Filter{}).Select(a.Log.Lines(0)) {
		if entry != nil {
			return min(entry.Seq, head.Seq), head.Seq, err
		}
	}
	return 1, head.Seq, err
}

// After returns the lines after a place.
func (a LocalArchive) After(_ context.Context, place uint64) audit.Lines { return a.Log.Lines(place) }

// Place returns where an entry is.
func (LocalArchive) Place(entry *audit.Entry) uint64 { return entry.Seq }

// InOrder is true, since one clock stamps the records as they are written.
func (LocalArchive) InOrder() bool { return true }

// FleetArchive reads the fleet's stream from any message on. A place is a message's number.
type FleetArchive struct{ conn *nats.Conn }

// OpenFleet connects to the stream. The caller closes the archive.
func OpenFleet(ctx context.Context, settings *config.Config) (FleetArchive, error) {
	conn, err := connect(ctx, settings, Reader(settings))
	return FleetArchive{conn}, err
}

// Close ends the connection.
func (a FleetArchive) Close() { a.conn.Close() }

// Bounds returns the first message that may hold a record from since on, and the stream's last.
func (a FleetArchive) Bounds(ctx context.Context, since time.Time) (first, last uint64, err error) {
	// Nothing has arrived in the far future, so that answer only says where the stream ends.
	end, err := a.read(ctx, query{Since: time.Now().AddDate(100, 0, 0)})
	if err != nil {
		return 0, 0, err
	}
	start, err := a.read(ctx, query{Since: since.Add(-clockSlack)})
	if len(start.Messages) == 0 {
		return end.At + 1, end.At, err
	}
	return start.Messages[0].Number, end.At, err
}

// After returns the lines after a place.
func (a FleetArchive) After(ctx context.Context, place uint64) audit.Lines {
	return func(yield func(audit.Line, error) bool) {
		if err := readPages(ctx, a.conn, FleetOptions{After: place}, yield); err != nil {
			yield(audit.Line{}, fmt.Errorf("reading the fleet's records: %w", err))
		}
	}
}

func (a FleetArchive) read(ctx context.Context, from query) (page, error) {
	found, err := call[page](ctx, a.conn, readSubject, from)
	if err != nil {
		return page{}, fmt.Errorf("reading the fleet's records: %w", err)
	}
	return found, nil
}

// Place returns where an entry is.
func (FleetArchive) Place(entry *audit.Entry) uint64 { return entry.Line.Number }

// InOrder is false, since a machine that was away ships its records late.
func (FleetArchive) InOrder() bool { return false }
