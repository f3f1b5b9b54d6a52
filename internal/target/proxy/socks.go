package proxy

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"slices"
)

// The numbers of RFC 1928 and RFC 1929.
const (
	socksVersion                   = 5
	loginVersion                   = 1
	byPassword, noMethod           = 2, 0xff
	connect                        = 1
	ipv4, domainName, ipv6         = 1, 3, 4
	succeeded, failed, notAllowed  = 0, 1, 2
	unreachable, commandNotOffered = 4, 7
)

// socksClient reads a greeting. Once a read has failed, all give zeros.
type socksClient struct {
	*client
	err error
}

func (c *socksClient) take(count byte) []byte {
	data := make([]byte, count)
	if c.err == nil {
		_, c.err = io.ReadFull(c.reader, data)
	}
	return data
}

func (c *socksClient) counted() []byte { return c.take(c.take(1)[0]) }

func (c *socksClient) say(data ...byte) { _, _ = c.Write(data) }

func (c *socksClient) conclude(code byte) { c.say(socksVersion, code, 0, ipv4, 0, 0, 0, 0, 0, 0) }

func (p *Proxy) serveSOCKS(ctx context.Context, conn *client) {
	c := &socksClient{client: conn}
	if c.take(1); !slices.Contains(c.counted(), byPassword) {
		c.say(socksVersion, noMethod)
		return
	}
	c.say(socksVersion, byPassword)
	c.take(1)
	if c.counted(); !p.knows(string(c.counted())) {
		c.say(loginVersion, failed)
		return
	}
	c.say(loginVersion, succeeded)
	to, err := c.destination()
	if err != nil {
		c.conclude(commandNotOffered)
		return
	}
	switch server, err := p.tunnel(ctx, to); {
	case errors.As(err, new(refusal)):
		c.conclude(notAllowed)
	case err != nil:
		c.conclude(unreachable)
	default:
		c.conclude(succeeded)
		c.joinTo(ctx, server)
	}
}

func (c *socksClient) destination() (Destination, error) {
	var host string
	head := c.take(4)
	switch head[3] {
	case ipv4:
		host = netip.AddrFrom4([4]byte(c.take(4))).String()
	case ipv6:
		host = netip.AddrFrom16([16]byte(c.take(16))).String()
	case domainName:
		host = string(c.counted())
	}
	named := Destination{canonical(host), binary.BigEndian.Uint16(c.take(2))}
	if c.err != nil || head[1] != connect {
		return named, errors.Join(c.err, errors.ErrUnsupported)
	}
	return ParseDestination(named.String())
}
