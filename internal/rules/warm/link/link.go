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
	"sync"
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
	// build reads the service's greeting. That is put off, so that nobody waits for the service to wake.
	build func() (string, error)
}

// Dial connects to a service that runs this very executable.
func Dial(dirs config.Dirs) (*Conn, error) { return DialFile(dirs, self) }

// DialFile connects to a service that runs the given file. The caller must check [Conn.SameBuild].
func DialFile(dirs config.Dirs, executable string) (*Conn, error) {
	conn, err := atSocket(dirs, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
	if err != nil {
		return nil, err
	}
	if err := checkPeer(conn, executable); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	c := &Conn{conn: conn, answers: json.NewDecoder(conn)}
	c.answers.UseNumber() // as a finding's metadata has them in the caller's own evaluation
	c.build = sync.OnceValues(func() (build string, err error) {
		if err = conn.SetDeadline(time.Now().Add(Deadline)); err == nil {
			err = c.answers.Decode(&build)
		}
		return build, err
	})
	return c, nil
}

// SameBuild reports whether the service answers, and is known to be of this executable's build.
func (c *Conn) SameBuild() bool {
	build, err := c.build()
	return err == nil && build != "" && build == buildinfo.ID()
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
	if _, err := c.build(); err != nil {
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
