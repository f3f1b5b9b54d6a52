package auditlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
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

// ship returns once the stream holds the log up to head, and returns that head.
// If the log had to fork, that is a later one.
//
// It publishes one record at a time, each after the last was acknowledged, so a
// failure leaves no gap; and it starts each turn from what the stream really
// holds, so a failure leaves no duplicate.
func ship(ctx context.Context, conn *nats.Conn, settings *config.Config, head audit.Checkpoint) (audit.Checkpoint, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return head, err
	}
	for {
		t := turn{js: js, settings: settings, log: Log(settings), head: head}
		err := t.take(ctx)
		if head = t.head; err != nil || t.shipped.Seq >= head.Seq {
			return head, err
		}
	}
}

// turn is one spell of shipping.
type turn struct {
	js       jetstream.JetStream
	settings *config.Config
	log      *audit.Log
	head     audit.Checkpoint
	shipped  cursor
}

func (t *turn) take(ctx context.Context) error {
	// This lock is the shippers' own: nobody who appends waits for the network.
	unlock, err := statefile.Lock(ctx, cursorPath(t.settings)+".lock", turnWait)
	if err != nil {
		return err
	}
	defer unlock()
	full, err := t.locate(ctx)
	if err != nil {
		return err
	}
	now, err := t.log.Head()
	if err != nil {
		return err
	}
	if now.Log != t.head.Log {
		t.head = now
	}
	if t.shipped.Seq < t.head.Seq {
		if err = errors.New(full); full == "" {
			err = t.publishSome(ctx)
		}
	}
	return errors.Join(err, saveCursor(t.settings, t.shipped))
}

func (t *turn) publishSome(ctx context.Context) error {
	deadline := time.Now().Add(turnTime)
	for entry, err := range entriesAfter(t.log, t.shipped.Seq) {
		// The stream has yet to be searched for the records after a fork.
		if err != nil || entry.Log != t.shipped.Seeking {
			return err
		}
		if err := t.publish(ctx, entry); err != nil {
			return fmt.Errorf("publishing record %d: %w", entry.Seq, err)
		}
		if t.shipped.Seq >= t.head.Seq || time.Now().After(deadline) {
			return nil
		}
	}
	return fmt.Errorf("the audit log cannot be read after record %d; see guardexec audit verify", t.shipped.Seq)
}

func (t *turn) publish(ctx context.Context, entry *audit.Entry) error {
	host := sender(t.settings, entry.Host)
	if host != t.shipped.Host {
		// A checkpoint under each name comes first, so that a search for the log finds them all.
		if t.shipped.Log == entry.Log {
			if err := publishCheckpoint(ctx, t.js, t.log, host, t.shipped.Checkpoint); err != nil {
				return err
			}
		}
		t.shipped.Host = host
		t.shipped.search(host)
	}
	number, err := t.send(ctx, entry)
	if err == nil {
		t.shipped.Checkpoint, t.shipped.At = checkpointOf(entry), max(t.shipped.At, number)
	}
	return err
}

func (t *turn) send(ctx context.Context, entry *audit.Entry) (number uint64, err error) {
	levels := strings.Split(string(entry.Event), ".")
	for i, level := range levels {
		levels[i] = audit.SubjectToken(level)
	}
	return publishWhole(ctx, t.js, sender(t.settings, entry.Host), strings.Join(levels, "."), messageID(checkpointOf(entry)), entry.Line.Data)
}

func checkpointOf(entry *audit.Entry) audit.Checkpoint {
	return audit.Checkpoint{Log: entry.Log, Seq: entry.Seq, Hash: entry.Hash}
}

// search adds a <host> to those that the broker looks under.
func (c *cursor) search(host string) {
	const most = 16 // The broker knows the older ones by their checkpoints.
	if !slices.Contains(c.Hosts, host) {
		c.Hosts = append(c.Hosts[max(0, len(c.Hosts)+1-most):], host)
	}
}

// sender returns the <host> under which this machine publishes what it recorded under a name.
func sender(settings *config.Config, name string) string {
	return audit.SubjectToken(cmp.Or(settings.Audit.Host, name))
}

// store publishes a message, and returns its number once a stream has it.
func store(ctx context.Context, js jetstream.JetStream, message *nats.Msg, options ...jetstream.PublishOpt) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*wire.TryDeadline)
	defer cancel()
	ack, err := js.PublishMsg(ctx, message, options...)
	switch violation := js.Conn().LastError(); {
	case err == nil:
		return ack.Sequence, nil
	case errors.Is(err, context.DeadlineExceeded) && errors.Is(violation, nats.ErrPermissionViolation):
		return 0, violation
	case strings.Contains(err.Error(), "maximum bytes exceeded"):
		return 0, fmt.Errorf("the stream for %s is full: raise its max_bytes, or set audit.stream_max_size on the brokers: %w", message.Subject, err)
	}
	return 0, err
}

// PublishCheckpoint signs head, and returns once the checkpoints' stream has it.
func PublishCheckpoint(ctx context.Context, conn *nats.Conn, settings *config.Config, head audit.Checkpoint) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // the log's id tells a nameless host from others
	return publishCheckpoint(ctx, js, Log(settings), sender(settings, host), head)
}

func publishCheckpoint(ctx context.Context, js jetstream.JetStream, log *audit.Log, host string, head audit.Checkpoint) error {
	signed, err := log.Sign(head)
	if err != nil {
		return err
	}
	key, err := log.PublicKey()
	if err != nil {
		return err
	}
	subject := checkpointSubject + host + "." + audit.SubjectToken(head.Log)
	if _, err := store(ctx, js, &nats.Msg{Subject: subject, Data: signed, Header: nats.Header{keyHeader: {key}}}); err != nil {
		return fmt.Errorf("publishing a checkpoint: %w", err)
	}
	return nil
}

// Publish ships the log up to head and then a checkpoint, which so never names
// a record that the stream lacks. It returns the record that it signed.
func Publish(ctx context.Context, conn *nats.Conn, settings *config.Config, head audit.Checkpoint) (audit.Checkpoint, error) {
	head, err := ship(ctx, conn, settings, head)
	if err != nil {
		return head, err
	}
	return head, PublishCheckpoint(ctx, conn, settings, head)
}
