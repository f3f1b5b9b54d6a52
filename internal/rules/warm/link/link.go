// Package link is the socket over which the service evaluates facts for its callers.
//
// The service first says which build it is. Then each question gets an answer,
// or the connection ends. Neither needs a version, since both ends are one build.
package link

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"time"

	"github.com/guardexec/guardexec/internal/buildinfo"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules/rulefiles"
	"github.com/guardexec/guardexec/policy"
)

const (
	// Deadline bounds what a stuck service can add to a decision.
	Deadline = 2 * time.Second
	// maxQuestion is where sending the facts costs more than compiling.
	maxQuestion = 1 << 20

	socketName = "evaluator.sock"
	self       = "/proc/self/exe"
)

// Question asks for a decision by the layers, provided that the service too finds them to have this key.
type Question struct {
	Key    string
	Layers []rulefiles.Layer
	Input  policy.Input
}

type answer struct {
	Decision policy.Decision
	// Builtin is the field that a decision's JSON leaves out.
	Builtin string
}

// Conn is a caller's end. It takes one question at a time.
type Conn struct {
	conn    *net.UnixConn
	answers *json.Decoder
}

// Dial connects to a service that runs this very executable.
func Dial(dirs config.Dirs) (*Conn, error) {
	conn, _, err := dial(dirs, self)
	return conn, err
}

// DialPair connects to a service that runs the given file, if that is of this executable's build.
func DialPair(dirs config.Dirs, full string) (*Conn, error) {
	if buildinfo.ID() == "" {
		return nil, errors.New("this build has no identity")
	}
	conn, build, err := dial(dirs, full)
	if err == nil && build != buildinfo.ID() {
		return nil, errors.Join(errors.New("the service is another build"), conn.Close())
	}
	return conn, err
}

func dial(dirs config.Dirs, executable string) (_ *Conn, build string, err error) {
	conn, err := atSocket(dirs, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
	if err != nil {
		return nil, "", err
	}
	c := &Conn{conn, json.NewDecoder(conn)}
	c.answers.UseNumber() // as a finding's metadata has them in the caller's own evaluation
	if err = errors.Join(conn.SetDeadline(time.Now().Add(Deadline)), checkPeer(conn, executable)); err == nil {
		err = c.answers.Decode(&build)
	}
	if err != nil {
		return nil, "", errors.Join(err, conn.Close())
	}
	return c, build, nil
}

// Close ends the connection.
func (c *Conn) Close() error { return c.conn.Close() }

var errNotExact = errors.New("the facts would not arrive as they are")

// Ask returns the service's decision. After an error the connection is of no more use.
func (c *Conn) Ask(ctx context.Context, q Question) (policy.Decision, error) {
	defer context.AfterFunc(ctx, func() { c.Close() })()
	data, err := json.Marshal(q)
	if err != nil {
		return policy.Decision{}, err
	}
	// That escape is what JSON makes of bytes that are not UTF-8.
	if len(data) > maxQuestion || bytes.Contains(data, []byte(`\ufffd`)) {
		return policy.Decision{}, errNotExact
	}
	if err := c.conn.SetDeadline(time.Now().Add(Deadline)); err != nil {
		return policy.Decision{}, err
	}
	if _, err := c.conn.Write(data); err != nil {
		return policy.Decision{}, err
	}
	var a answer
	if err := c.answers.Decode(&a); err != nil {
		return policy.Decision{}, err
	}
	if verdict := a.Decision.Verdict; verdict != policy.Allow && verdict != policy.Ask && verdict != policy.Deny {
		return policy.Decision{}, errors.New("the service's answer has no verdict")
	}
	a.Decision.Builtin = a.Builtin
	return a.Decision, nil
}
