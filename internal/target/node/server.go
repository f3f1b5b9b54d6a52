package node

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

const (
	maxLinks = 256
	// farewell is how long, besides its grace, a stopping node gives a run to report its end.
	farewell = 3 * time.Second
)

// Pipeline is the guard behind a node.
type Pipeline interface {
	// Run judges and runs a command for a verified requester, and returns its result.
	Run(ctx context.Context, agent, session string, run Run, streams Streams) (json.RawMessage, error)
	// Refuse records an order that is not taken.
	Refuse(ctx context.Context, cause error)
	// Policy returns the digest of the policy in force, or nothing if it cannot be read.
	Policy(ctx context.Context) string
}

// Task returns the part of the service that makes it a member of the named node.
func Task(cfg *config.Config, name string, pipeline Pipeline) (service.Task, error) {
	if err := config.CheckNodeName(name); err != nil {
		return service.Task{}, err
	}
	if !service.Node.Configured(cfg.NATS) {
		return service.Task{}, errors.New("a node needs a NATS login under [nats.node]; `guardexec key nats FILE --role node` issues one")
	}
	key, err := identity.RequesterKey(cfg)
	if err != nil {
		return service.Task{}, err
	}
	member := Member{Name: name, Key: sshkey.Of(key), Version: buildinfo.Version()}
	member.Host, _ = os.Hostname() // it is only a label
	id := sha256.Sum256([]byte(member.Key + "\n" + member.Host + "\n" + cfg.Dirs.State))
	member.ID = hex.EncodeToString(id[:])[:memberIDLength]
	return service.Task{Name: "node", Run: func(ctx context.Context, instance *service.Instance) error {
		s := &server{instance: instance, pipeline: pipeline, key: key, member: member, slots: make(chan struct{}, maxLinks)}
		return s.serve(ctx)
	}}, nil
}

type server struct {
	instance *service.Instance
	pipeline Pipeline
	key      ed25519.PrivateKey
	conn     *nats.Conn
	// member has its Policy as it was at the time described.
	member    Member
	described time.Time
	slots     chan struct{}
	sessions  sync.WaitGroup
}

func (s *server) serve(ctx context.Context) (err error) {
	s.describe(ctx)
	if s.conn, err = s.instance.Connect(ctx, service.Node); err != nil {
		return err
	}
	calls := make(chan *nats.Msg, 4*maxLinks)
	stopListening, err := s.listen(calls)
	if err != nil {
		return err
	}
	s.instance.Log.Info("the node is ready", "name", s.member.Name, "member", s.member.ID, "key", s.member.Key)
	for {
		select {
		case call := <-calls:
			s.greet(ctx, call)
		case <-ctx.Done():
			stopListening()
			s.sessions.Wait()
			return s.conn.FlushTimeout(farewell)
		}
	}
}

func (s *server) listen(calls chan *nats.Msg) (stop func(), err error) {
	var subscriptions []*nats.Subscription
	// The pool shares its name through a queue group.
	for subject, group := range map[string]string{
		dialSubject(s.member.Name, ""): "pool", dialSubject(s.member.Name, s.member.ID): "", surveySubject: "",
	} {
		subscription, err := s.conn.ChanQueueSubscribe(subject, group, calls)
		if err != nil {
			return nil, err
		}
		subscriptions = append(subscriptions, subscription)
	}
	if err := s.conn.FlushTimeout(handshakeDeadline); err != nil {
		return nil, err
	}
	if err := s.conn.LastError(); errors.Is(err, nats.ErrPermissionViolation) {
		return nil, fmt.Errorf("the NATS login lacks the role of a node: %w", err)
	}
	return func() {
		for _, subscription := range subscriptions {
			_ = subscription.Unsubscribe() // fails only if the connection is closed
		}
	}, nil
}

// describe rereads the policy at most once a second, since any login can ask.
func (s *server) describe(ctx context.Context) Member {
	if time.Since(s.described) > time.Second {
		s.member.Policy = s.pipeline.Policy(ctx)
		s.described = time.Now()
	}
	return s.member
}

// isInbox keeps a stranger from having the node publish where they cannot.
func isInbox(subject string) bool {
	return strings.HasPrefix(subject, "_INBOX.") && len(subject) < 512 && !strings.ContainsAny(subject, "*> \t\r\n")
}

func (s *server) greet(ctx context.Context, call *nats.Msg) {
	if !isInbox(call.Reply) {
		return
	}
	reply := greeting{Member: s.describe(ctx), Protocol: version, KeepsMarks: true}
	if call.Subject != surveySubject {
		var err error
		if reply.Link, err = s.accept(ctx, call.Data); err != nil {
			reply.Refusal = err.Error()
		}
	}
	_ = call.Respond(reply.sign(call.Reply, s.key)) // the caller dials again
}

// accept starts a session, and returns the subject of its link.
func (s *server) accept(ctx context.Context, data []byte) (string, error) {
	var call dial
	if json.Unmarshal(data, &call) != nil || call.Version != version || !isInbox(call.Inbox) {
		return "", errors.New("it cannot read the call")
	}
	if len(s.slots) == maxLinks {
		return "", fmt.Errorf("it has %d connections, which is its limit", maxLinks)
	}
	link, err := listen(s.conn, "guardexec.node."+s.member.Name+".link."+rand.Text())
	if err != nil {
		return "", err
	}
	link.start(call.Inbox)
	s.slots <- struct{}{}
	s.sessions.Go(func() {
		defer func() { <-s.slots }()
		defer link.Close()
		s.converse(ctx, link)
	})
	return link.own, nil
}
