package warm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"time"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules"
	"github.com/guardexec/guardexec/policy"
)

const (
	// deadline bounds what a stuck service can add to a decision.
	deadline = 2 * time.Second
	// maxQuestion is where sending the facts costs more than compiling.
	maxQuestion = 1 << 20
)

// question and its answer, a Decision, need no version: both ends are one build.
type question struct {
	Digest string
	Layers []rules.Layer
	Input  policy.Input
}

var errNotExact = errors.New("the facts would not arrive as they are")

func ask(ctx context.Context, dirs config.Dirs, q question) (decision policy.Decision, err error) {
	conn, err := atSocket(dirs, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
	if err != nil {
		return decision, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := errors.Join(conn.SetDeadline(time.Now().Add(deadline)), checkPeer(conn)); err != nil {
		return decision, err
	}
	data, err := json.Marshal(q)
	if err != nil {
		return decision, err
	}
	// That escape is what JSON makes of bytes that are not UTF-8.
	if len(data) > maxQuestion || bytes.Contains(data, []byte(`\ufffd`)) {
		return decision, errNotExact
	}
	if _, err := conn.Write(data); err != nil {
		return decision, err
	}
	err = json.NewDecoder(conn).Decode(&decision)
	return decision, err
}
