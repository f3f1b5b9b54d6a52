package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/crypto/ssh"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
)

const (
	// A dial carries no order, so it can be repeated, and may then reach another member.
	dialDeadline = 2 * time.Second
	dialAttempts = 3
	// callDeadline bounds an order that is not a run. The longest is a kill.
	callDeadline = 90 * time.Second
)

// errNotThere reports that no member answered a dial.
var errNotThere = errors.New("it is not connected to NATS; `guardexec nodes` lists those that are")

// unfitError reports a member that answered a dial and cannot be given the order.
type unfitError struct{ error }

// Caller is this machine, as one that gives orders to nodes.
type Caller struct {
	Config         *config.Config
	Agent, Session string
}

// Client is an authenticated link to one member.
type Client struct {
	Member   Member
	Standing Standing

	caller Caller
	conn   *nats.Conn
	link   *link
	secure ssh.Conn
	// keepsMarks is from the member's greeting.
	keepsMarks bool
}

// connect never starts the service: one that is not running has no node.
func (c Caller) connect(ctx context.Context, role service.Role) (*nats.Conn, error) {
	conn, err := service.ConnectIfRunning(ctx, c.Config, role)
	if errors.Is(err, service.ErrNotRunning) {
		return nil, fmt.Errorf("%w (nats.url is not set, and no service runs here)", errNotThere)
	}
	return conn, err
}

// Dial connects to a member of the named node, or with an empty member to any.
func (c Caller) Dial(ctx context.Context, name, member string) (_ *Client, err error) {
	if err := config.CheckNodeName(name); err != nil {
		return nil, err
	}
	client := &Client{caller: c}
	if client.conn, err = c.connect(ctx, service.Requester); err == nil {
		if err = client.open(ctx, name, member); err != nil {
			client.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("node %s cannot be reached: %w", name, err)
	}
	c.book().update(ctx, func(known *pages) { known.meet(client.Member) })
	return client, nil
}

func (c *Client) open(ctx context.Context, name, member string) error {
	hello, err := c.ring(ctx, dialSubject(name, member))
	for attempt := 1; attempt < dialAttempts && errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil; attempt++ {
		hello, err = c.ring(ctx, dialSubject(name, member))
	}
	switch violation := c.conn.LastError(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil && errors.Is(violation, nats.ErrPermissionViolation):
		return violation
	case errors.Is(err, nats.ErrNoResponders):
		return errNotThere
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("it did not answer within %s", dialAttempts*dialDeadline)
	case err != nil:
		return err
	}
	if err := hello.usable(c.caller.Config, name); err != nil {
		return unfitError{err}
	}
	c.Member, c.Standing, c.keepsMarks = hello.Member, standingOf(c.caller.Config, hello.Member), hello.KeepsMarks
	c.link.start(hello.Link)
	defer context.AfterFunc(ctx, func() { _ = c.link.Close() })()
	return c.handshake()
}

// ring dials once, from a new inbox, which a member that answers late cannot disturb.
func (c *Client) ring(ctx context.Context, subject string) (_ greeting, err error) {
	if c.link != nil {
		_ = c.link.Close() // never fails
	}
	if c.link, err = listen(c.conn, c.conn.NewInbox()); err != nil {
		return greeting{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialDeadline)
	defer cancel()
	call, _ := json.Marshal(dial{Version: version, Inbox: c.link.own}) // strings and numbers always encode
	reply, err := c.conn.RequestWithContext(ctx, subject, call)
	if err != nil {
		return greeting{}, err
	}
	return openGreeting(reply.Subject, reply.Data)
}

func (c *Client) handshake() error {
	defer c.link.closeAfter(handshakeDeadline).Stop()
	key, err := identity.RequesterKey(c.caller.Config)
	if err != nil {
		return err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return err
	}
	secure, channels, requests, err := ssh.NewClientConn(c.link, c.Member.Name, &ssh.ClientConfig{
		Config: algorithms(), Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
		HostKeyCallback: c.checkKey,
	})
	if err != nil {
		return err
	}
	// The client refuses whatever the node might open or ask for.
	c.secure = ssh.NewClient(secure, channels, requests)
	return nil
}

// Close ends the link, and with it a command that still runs and is not a job.
func (c *Client) Close() {
	if c.link != nil {
		_ = c.link.Close() // never fails
	}
	c.conn.Close() // it sends what is buffered first
}

// Warning says that nothing but NATS vouches for the member, if that is so.
func (c *Client) Warning() string {
	if c.Standing != Unchecked {
		return ""
	}
	return fmt.Sprintf("the key of node %s (%s) was not checked, since no node is listed; `guardexec key enrol %[1]s KEY --node` lists it",
		c.Member.Name, sshkey.Fingerprint(c.Member.Key))
}

// Order is a channel on which the member is ready to take one order.
type Order struct {
	client  *Client
	channel ssh.Channel
	frames  frames
	// outputErr is the first failure to write a run's output.
	outputErr atomic.Pointer[error]
}

// Begin has the member admit this requester for one order. Nothing has run if it fails.
func (c *Client) Begin() (*Order, error) {
	defer c.link.closeAfter(handshakeDeadline).Stop()
	channel, requests, err := c.secure.OpenChannel(orderChannel, nil)
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		return nil, fmt.Errorf("node %s refuses: %s", c.Member.Name, strings.TrimSpace(refusal.Message))
	} else if err != nil {
		return nil, c.lost(err)
	}
	go ssh.DiscardRequests(requests)
	return &Order{client: c, channel: channel, frames: frames{channel: channel}}, nil
}

// ErrLost reports a link that ended before an order was answered.
var ErrLost = errors.New("contact was lost")

func (c *Client) lost(err error) error {
	return fmt.Errorf("%w with node %s (%w)", ErrLost, c.Member.Name, c.link.why(err))
}

// address makes an order this caller's, in the words that the member knows.
func (c *Client) address(given order) order {
	given.Agent, given.Session = c.caller.Agent, c.caller.Session
	if !c.keepsMarks {
		given.Run.Marks = ""
	}
	return given
}

// exchange sends the order, and passes on each frame until the answer.
func (o *Order) exchange(given order, other func(kind byte, content []byte)) (reply answer, err error) {
	defer o.channel.Close()
	if err := o.frames.sendJSON(frameOrder, o.client.address(given)); err != nil {
		return answer{}, o.client.lost(err)
	}
	for {
		kind, content, err := o.frames.receive()
		if err == nil && kind != frameAnswer {
			other(kind, content)
			continue
		}
		if err == nil {
			err = json.Unmarshal(content, &reply)
		}
		if err != nil {
			return answer{}, o.client.lost(err)
		} else if reply.Error != "" {
			return answer{}, fmt.Errorf("on node %s: %s", o.client.Member.Name, reply.Error)
		}
		return reply, nil
	}
}

// call gives an order that is not a run.
func (c *Client) call(given order) (answer, error) {
	begun, err := c.Begin()
	if err != nil {
		return answer{}, err
	}
	defer c.link.closeAfter(callDeadline).Stop()
	return begun.exchange(given, func(byte, []byte) {})
}

func (c *Client) checkKey(_ string, _ net.Addr, offered ssh.PublicKey) error {
	if key, err := sshkey.Canonical(string(ssh.MarshalAuthorizedKey(offered))); err != nil || key != c.Member.Key {
		return errors.New("the link leads to another key than the one that answered")
	}
	return nil
}
