package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/config"
)

// orderDeadline is how long a link may go without a whole order.
const orderDeadline = 2 * time.Minute

// converse takes the orders of one link, one at a time.
func (s *server) converse(serving context.Context, link *link) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(serving))
	defer cancel(nil)
	go func() {
		select {
		case <-link.done:
			cancel(errors.New("its caller has gone"))
		case <-serving.Done():
			cancel(errors.New("the node is stopping"))
			link.closeAfter(time.Duration(s.instance.Config.Run.Grace) + farewell)
		}
	}()
	deadline := link.closeAfter(handshakeDeadline)
	defer deadline.Stop()
	key, channels, err := s.handshake(link)
	if err != nil {
		s.instance.Log.Warn("a caller failed the handshake", "error", err)
		return
	}
	refused := false
	for offered := range channels {
		if refused || offered.ChannelType() != orderChannel {
			_ = offered.Reject(ssh.Prohibited, "it takes no such order") // the link may be gone
			continue
		}
		// Read for each order, so that enrolling and revoking need no restart.
		cfg, requester, err := s.admit(key)
		if refused = err != nil; refused {
			s.pipeline.Refuse(ctx, err)
			_ = offered.Reject(ssh.Prohibited, err.Error())
			continue
		}
		deadline.Reset(orderDeadline)
		s.take(ctx, offered, asker{config: cfg, requester: requester}, deadline)
		if deadline.Reset(orderDeadline); serving.Err() != nil {
			_ = link.Close() // never fails
		}
	}
}

// handshake returns the key that the caller has proved to hold. Whether that
// key counts is settled afterwards, when a refusal can say why.
func (s *server) handshake(link *link) (key string, _ <-chan ssh.NewChannel, _ error) {
	signer, err := ssh.NewSignerFromKey(s.key)
	if err != nil {
		return "", nil, err
	}
	settings := &ssh.ServerConfig{
		Config: algorithms(), PublicKeyAuthAlgorithms: []string{ssh.KeyAlgoED25519},
		PublicKeyCallback: func(_ ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
			key, err := sshkey.Canonical(string(ssh.MarshalAuthorizedKey(offered)))
			return &ssh.Permissions{Extensions: map[string]string{"key": key}}, err
		},
	}
	settings.AddHostKey(signer)
	conn, channels, requests, err := ssh.NewServerConn(link, settings)
	if err != nil {
		return "", nil, err
	}
	go ssh.DiscardRequests(requests)
	return conn.Permissions.Extensions["key"], channels, nil
}

func (s *server) admit(key string) (_ *config.Config, requester string, _ error) {
	cfg, err := config.Load(s.instance.Config.Dirs)
	if err != nil {
		s.instance.Log.Error("refusing every order", "error", err)
		return nil, "", errors.New("its configuration does not load; its log says why")
	}
	requester, enrolled := identity.Enrolled(cfg, key)
	if !enrolled {
		return nil, "", fmt.Errorf("the requester key %s is not enrolled there, or is revoked. "+
			"`guardexec key show --requester` prints it, and the node's operator lists it with `guardexec key enrol NAME KEY --requester`",
			sshkey.Fingerprint(key))
	}
	return cfg, requester, nil
}

// take carries out one order. The deadline holds only until the order has come.
func (s *server) take(ctx context.Context, offered ssh.NewChannel, from asker, deadline *time.Timer) {
	channel, requests, err := offered.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := &frames{channel: channel}
	steering := &steering{signals: make(chan os.Signal, 8), cancel: cancel}
	go steering.follow(requests)

	given, err := receiveOrder(out)
	deadline.Stop()
	from.agent, from.session = given.Agent, given.Session
	var reply answer
	switch {
	case err != nil:
		s.pipeline.Refuse(ctx, fmt.Errorf("an order from %s cannot be read: %w", from.requester, err))
	case given.Op == opRun:
		streams, over := steering.streams(out, given.Run), make(chan struct{})
		defer close(over)
		if given.Run.Piped {
			streams.Stdin = &inlet{out: out, channel: channel, over: over}
		}
		reply.Result, err = s.pipeline.Run(ctx, from.fullAgent(), from.fullSession(), given.Run, streams)
	default:
		reply, err = from.do(ctx, given)
	}
	if err != nil {
		reply = answer{Error: err.Error()}
	}
	_ = out.sendJSON(frameAnswer, reply) // a caller that has gone needs none
}

func receiveOrder(in *frames) (given order, err error) {
	kind, content, err := in.receive()
	if err != nil {
		return order{}, err
	} else if kind != frameOrder {
		return order{}, errors.New("it does not start with an order")
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&given)
	return given, err
}

// steering is what a caller says while its command runs.
type steering struct {
	signals                chan os.Signal
	cancel                 context.CancelCauseFunc
	stdoutShut, stderrShut atomic.Bool
}

func (s *steering) follow(requests <-chan *ssh.Request) {
	for request := range requests {
		switch request.Type {
		case requestCancel:
			s.cancel(errors.New("its caller cancelled it"))
		case requestSignal:
			if signal := unix.SignalNum(string(request.Payload)); signal != 0 && len(s.signals) < cap(s.signals) {
				s.signals <- signal
			}
		case requestShut:
			if string(request.Payload) == string(frameStdout) {
				s.stdoutShut.Store(true)
			} else {
				s.stderrShut.Store(true)
			}
		}
	}
	s.cancel(errors.New("its caller has gone"))
}

func (s *steering) streams(out *frames, run Run) Streams {
	streams := Streams{
		Stdout:  &outlet{out: out, kind: frameStdout, shut: &s.stdoutShut},
		Stderr:  &outlet{out: out, kind: frameStderr, shut: &s.stderrShut},
		Signals: s.signals,
		Event:   func(event json.RawMessage) { _ = out.send(frameEvent, event) }, // a lost caller cancels the run
	}
	if run.Merged {
		streams.Stderr = streams.Stdout
	}
	return streams
}

// outlet is a command's output. A write blocks while the caller is behind.
type outlet struct {
	out  *frames
	kind byte
	shut *atomic.Bool
}

func (o *outlet) Write(data []byte) (int, error) {
	if o.shut.Load() || o.out.send(o.kind, data) != nil {
		return 0, syscall.EPIPE
	}
	return len(data), nil
}
