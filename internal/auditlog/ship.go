package auditlog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/audit"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

const (
	// turnTime is how long one shipper publishes before it saves its place and
	// lets another have a turn.
	turnTime = 2 * time.Second
	turnWait = time.Minute
)

// errDiverged reports a log that lacks records which the stream has from it.
var errDiverged = errors.New("its tail was cut or rewritten")

// ship returns once the stream holds the log up to head.
//
// It publishes one record at a time, each after the last was acknowledged, so a
// failure leaves no gap; and it starts each turn from what the stream really
// holds, so a failure leaves no duplicate.
func ship(ctx context.Context, conn *nats.Conn, settings *config.Config, head audit.Checkpoint) error {
	for {
		shipped, err := shipTurn(ctx, conn, settings, head)
		if err != nil || shipped.Seq >= head.Seq {
			return err
		}
	}
}

func shipTurn(ctx context.Context, conn *nats.Conn, settings *config.Config, head audit.Checkpoint) (position, error) {
	// This lock is the shippers' own: nobody who appends waits for the network.
	unlock, err := statefile.Lock(ctx, cursorPath(settings)+".lock", turnWait)
	if err != nil {
		return position{}, err
	}
	defer unlock()
	shipped, err := locate(ctx, conn, settings, head.Log)
	if err != nil {
		return position{}, err
	}
	log := Log(settings)
	switch now, err := log.Head(); {
	case err != nil:
		return position{}, err
	case now.Log != head.Log:
		return position{}, errors.New("the audit log was replaced")
	case now.Seq <= shipped.Seq && now != shipped.Checkpoint:
		return position{}, fmt.Errorf("the stream has %d records of the audit log, which now ends at %d or differs: %w", shipped.Seq, now.Seq, errDiverged)
	}
	err = publishAfter(ctx, conn, log, &shipped, head.Seq)
	return shipped, errors.Join(err, saveCursor(settings, shipped))
}

// locate asks a broker how much of the log the stream holds.
func locate(ctx context.Context, conn *nats.Conn, settings *config.Config, log string) (position, error) {
	known, err := loadCursor(settings)
	if err != nil {
		return position{}, err
	}
	if known.Log != log {
		known = position{Checkpoint: audit.Checkpoint{Log: log}}
		for entry, err := range (audit.Filter{}).Select(Log(settings).Lines(0)) {
			if err == nil {
				known.Host, known.Began = token(entry.Host), entry.Time
				break
			}
		}
	}
	for known.More = true; known.More && err == nil; {
		known, err = call[position](ctx, conn, positionSubject, known)
	}
	return known, err
}

// publishAfter publishes the records after shipped, for one turn, and moves it on.
func publishAfter(ctx context.Context, conn *nats.Conn, log *audit.Log, shipped *position, until uint64) error {
	js, err := jetstream.New(conn)
	if err != nil || shipped.Seq >= until {
		return err
	}
	deadline := time.Now().Add(turnTime)
	for entry, err := range (audit.Filter{}).Select(log.Lines(shipped.Seq)) {
		// A damaged line cannot be shipped, and must not hold up those after it.
		if _, damaged := errors.AsType[*audit.BadRecord](err); damaged || err == nil && entry.Seq <= shipped.Seq {
			continue
		} else if err != nil {
			return err
		}
		if err := publish(ctx, js, entry, shipped); err != nil {
			return fmt.Errorf("publishing record %d: %w", entry.Seq, err)
		}
		if shipped.Seq >= until || time.Now().After(deadline) {
			return nil
		}
	}
	return fmt.Errorf("the audit log cannot be read after record %d; see guardexec audit verify", shipped.Seq)
}

func publish(ctx context.Context, js jetstream.JetStream, entry *audit.Entry, shipped *position) error {
	ctx, cancel := context.WithTimeout(ctx, 2*wire.TryDeadline)
	defer cancel()
	if host := token(entry.Host); host != shipped.Host {
		// The machine was renamed, so a search for this log must cover every host.
		shipped.Host = ""
	}
	subject := recordSubject + token(entry.Host)
	for level := range strings.SplitSeq(string(entry.Event), ".") {
		subject += "." + token(level)
	}
	record := audit.Checkpoint{Log: shipped.Log, Seq: entry.Seq, Hash: entry.Hash}
	ack, err := js.Publish(ctx, subject, entry.Line.Data, jetstream.WithMsgID(messageID(record)))
	if err == nil {
		shipped.Checkpoint, shipped.At = record, max(shipped.At, ack.Sequence)
	}
	return err
}

// PublishCheckpoint signs head and publishes it.
func PublishCheckpoint(conn *nats.Conn, settings *config.Config, head audit.Checkpoint) error {
	log := Log(settings)
	signed, err := log.Sign(head)
	if err != nil {
		return err
	}
	key, err := log.PublicKey()
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // the log's id tells a nameless host from others
	subject := checkpointSubject + token(host) + "." + token(head.Log)
	if err := conn.PublishMsg(&nats.Msg{Subject: subject, Data: signed, Header: nats.Header{keyHeader: {key}}}); err != nil {
		return err
	}
	return conn.FlushTimeout(wire.TryDeadline)
}
