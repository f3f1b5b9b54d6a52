package keeper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/service/bucket"
	"github.com/guardexec/guardexec/internal/team"
	"github.com/guardexec/guardexec/internal/team/admin"
	"github.com/guardexec/guardexec/internal/team/follow"
)

const (
	bucketName = "GUARDEXEC_TEAM"
	listKey    = "list"
	queueGroup = "guardexec-team"
	bucketSize = 8 << 20

	// tendInterval makes up for a message that was lost, and retryInterval follows a failure.
	tendInterval  = 10 * time.Second
	retryInterval = time.Second
	storeDeadline = 2 * time.Second
)

// list is a broker's hold on the document. Its own file is the authority; JetStream
// has a copy for the brokers that were away when it changed.
type list struct {
	*service.Instance
	conn *nats.Conn
	dir  team.Dir
	wake chan struct{}

	mu sync.Mutex
	// announced is the serial that members have been told of.
	announced uint64
	// sweeps counts how often each removed login's connections have been closed.
	sweeps map[string]int

	packed atomic.Pointer[packedList]
}

// packedList spares packing one document anew for each member.
type packedList struct {
	of   *team.Membership
	data team.Packed
}

func (l *list) pack(m *team.Membership) team.Packed {
	last := l.packed.Load()
	if last == nil || last.of != m {
		last = &packedList{m, m.Signed.Pack()}
		l.packed.Store(last)
	}
	return last.data
}

func serveList(ctx context.Context, instance *service.Instance, caughtUp *atomic.Bool) error {
	cfg := instance.Config
	if !isBroker(cfg) {
		return nil
	}
	// Others depend on this machine, so its service is never idle.
	instance.StayWhile(func() bool { return true })
	conn, err := instance.Connect(ctx, service.Broker)
	if err != nil {
		return err
	}
	l := &list{
		Instance: instance, conn: conn, dir: cfg.Dirs.TeamDir(), wake: make(chan struct{}, 1), sweeps: map[string]int{},
	}
	if cfg.Team.Admin() {
		err = errors.Join(admin.NoteMaxPayload(l.dir, conn.MaxPayload()), l.answer(ctx, team.JoinSubject+"*", l.admit), l.answer(ctx, team.ApplySubject, l.apply))
	} else if _, err = conn.Subscribe(team.ListSubject, func(message *nats.Msg) { l.hear(ctx, message) }); err == nil {
		err = l.store(ctx)
	}
	if err == nil {
		err = l.answer(ctx, team.GetSubject, l.get)
	}
	if err != nil {
		return err
	}
	caughtUp.Store(true)
	link := conn.StatusChanged(nats.CONNECTED)
	var reported string
	for {
		pause := tendInterval
		again, err := l.enforce(ctx)
		if cfg.Team.Admin() { // the servers may have been restarted with another
			err = errors.Join(err, admin.NoteMaxPayload(l.dir, conn.MaxPayload()))
		}
		if err = errors.Join(err, l.store(ctx)); again || err != nil {
			pause = retryInterval
		}
		if err != nil && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			l.Log.Warn("the team's list is not fully in force, and will be tried again", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-l.wake:
		case <-link:
		case <-time.After(pause):
		}
	}
}

func (l *list) nudge() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *list) answer(ctx context.Context, subject string, handle func(context.Context, *nats.Msg) (any, error)) error {
	_, err := l.conn.QueueSubscribe(subject, queueGroup, func(message *nats.Msg) {
		if !wire.MayAnswer(message) {
			return
		}
		result, err := handle(ctx, message)
		_ = wire.Respond(l.conn, message, result, err) // the caller asks again
	})
	return err
}

func (l *list) membership() (*team.Membership, error) {
	m, err := l.dir.Shared()
	if err == nil && m == nil {
		err = errors.New("this machine has left the team")
	}
	return m, err
}

func (l *list) get(_ context.Context, message *nats.Msg) (any, error) {
	has, _ := strconv.ParseUint(string(message.Data), 10, 64) // one who says nothing has nothing
	m, err := l.membership()
	if err != nil || m.Document.Serial <= has {
		return team.Packed{}, err
	}
	return l.pack(m), nil
}

func (l *list) admit(ctx context.Context, message *nats.Msg) (any, error) {
	var application team.Application
	if err := json.Unmarshal(message.Data, &application); err != nil {
		return nil, wire.Refuse(wire.Invalid, "the application cannot be read")
	}
	admission, err := admin.Admit(ctx, l.Config, strings.TrimPrefix(message.Subject, team.JoinSubject), application)
	if err == nil && len(admission.List) > 0 {
		_ = l.announce() // a failure is met again on waking
		l.nudge()
	}
	return admission, err
}

func (l *list) apply(ctx context.Context, _ *nats.Msg) (any, error) {
	defer l.nudge()
	_, err := l.enforce(ctx)
	return true, errors.Join(err, l.store(ctx))
}

func (l *list) hear(ctx context.Context, message *nats.Msg) {
	if err := follow.Take(ctx, l.Config, message.Data); err != nil {
		l.Log.Warn("a list was sent that cannot be taken", "error", err)
	}
	l.nudge()
}

// announce tells of a new document. Each broker does once it has it, so whoever
// asks after the last announcement gets it from any of them.
func (l *list) announce() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	m, err := l.membership()
	if err != nil || m.Document.Serial == l.announced {
		return err
	}
	if m.Admin() {
		data := l.pack(m)
		if err := l.conn.Publish(team.ListSubject, data); err != nil {
			return fmt.Errorf("sending the team's list, of %d bytes: %w", len(data), err)
		}
	}
	if err := l.conn.Publish(team.ChangedSubject, nil); err != nil {
		return err
	}
	l.announced = m.Document.Serial
	return nil
}

// enforce announces the document and closes removed members' connections. It does
// that twice, since one may have been signing in, and reports whether a round is left.
func (l *list) enforce(ctx context.Context) (again bool, err error) {
	const rounds = 2
	unannounced := l.announce()
	var logins []string
	l.mu.Lock()
	for _, member := range l.dir.Current().Members {
		if !member.Active() && l.sweeps[member.Login] < rounds {
			logins = append(logins, member.Login)
		}
	}
	l.mu.Unlock()
	if len(logins) == 0 {
		return false, unannounced
	}
	if err := evict(ctx, l.Instance, logins); err != nil {
		return true, errors.Join(unannounced, fmt.Errorf("closing the connections of removed members: %w", err))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, login := range logins {
		l.sweeps[login]++
		again = again || l.sweeps[login] < rounds
	}
	return again, unannounced
}

// store brings this machine's document and JetStream's up to the newer of the two.
func (l *list) store(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeDeadline)
	defer cancel()
	js, err := jetstream.New(l.conn)
	if err != nil {
		return err
	}
	kv, err := bucket.Open(ctx, js, jetstream.KeyValueConfig{Bucket: bucketName, Replicas: l.Config.NATS.Replicas, MaxBytes: bucketSize})
	if err != nil {
		return err
	}
	var packed team.Packed
	var revision uint64
	if entry, err := kv.Get(ctx, listKey); err == nil {
		revision, packed = entry.Revision(), entry.Value()
	} else if !errors.Is(err, jetstream.ErrKeyNotFound) {
		return err
	}
	stored, _ := packed.Unpack() // what is no list is replaced below
	m, err := l.membership()
	if err != nil || stored.Text == m.Signed.Text {
		return err
	}
	if document, err := stored.Open(m.Key); errors.Is(err, team.ErrNewer) {
		return err // the brokers that can read it may still need it
	} else if err == nil && document.Serial > m.Document.Serial {
		defer l.nudge()
		return follow.Take(ctx, l.Config, packed)
	}
	_, err = kv.Update(ctx, listKey, l.pack(m), revision)
	return err
}
