// Package proxy is the sandbox's only way out: CONNECT, plain HTTP and SOCKS5 on
// one port. It decides nothing about names, which is [Proxy.Allow]'s job. It
// resolves a name only once that is allowed, and dials the very address that it checked.
//
// A refused connection gets 403 at once. Commands find the proxy in HTTP_PROXY, HTTPS_PROXY
// and ALL_PROXY, with a password of their own.
package proxy

import (
	"bufio"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"
)

const (
	// patience bounds a client's greeting, a look-up and a dial, so that nothing hangs.
	patience = 20 * time.Second
	// maxConnections bounds memory. Further ones wait in the listener's queue.
	maxConnections = 512
)

// Proxy serves one command.
type Proxy struct {
	// Password keeps out the session's other commands, which share the loopback.
	Password string
	// Allow says why a destination is closed. It may wait for a person.
	Allow func(context.Context, Destination) error
	// Listed holds the patterns that may also open an address which is not public.
	Listed []Pattern
	// Refused is told of each destination that the proxy refuses by itself, and why.
	Refused func(Destination, error)
	// Upstream returns the operator's own proxy for a URL, or nil. It may itself be nil.
	Upstream func(*url.URL) (*url.URL, error)
	// Resolve and Dial are those of package net unless set.
	Resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

// refusal is the error of a destination that is closed, as opposed to out of reach.
type refusal struct{ error }

// Serve answers a listener's connections until ctx ends, and then closes it and them.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) {
	accept(ctx, listener, func(conn net.Conn) {
		limited := &io.LimitedReader{R: conn, N: maxHeaderBytes}
		c := &client{Conn: conn, reader: bufio.NewReader(limited), limit: limited}
		_ = conn.SetReadDeadline(time.Now().Add(patience))
		if first, err := c.reader.Peek(1); err == nil && first[0] == socksVersion {
			p.serveSOCKS(ctx, c)
		} else if err == nil {
			p.serveHTTP(ctx, c)
		}
	})
}

// Forward is Serve for a listener that stands for one destination.
func (p *Proxy) Forward(ctx context.Context, listener net.Listener, to Destination) {
	Join(ctx, listener, func() (net.Conn, error) { return p.tunnel(ctx, to) })
}

// Join connects each of a listener's connections with one that dial makes, until ctx ends.
func Join(ctx context.Context, listener net.Listener, dial func() (net.Conn, error)) {
	accept(ctx, listener, func(conn net.Conn) {
		if server, err := dial(); err == nil {
			splice(ctx, conn, server)
		}
	})
}

func accept(ctx context.Context, listener net.Listener, serve func(net.Conn)) {
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	var serving sync.WaitGroup
	defer serving.Wait()
	for room := make(chan struct{}, maxConnections); ; {
		room <- struct{}{}
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		serving.Go(func() {
			defer func() { <-room }()
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			serve(conn)
		})
	}
}

// client is a connection whose greeting is being read.
type client struct {
	net.Conn
	reader *bufio.Reader
	limit  *io.LimitedReader
}

// joinTo passes on what the client has sent already, and then all else in both directions.
func (c *client) joinTo(ctx context.Context, server net.Conn) {
	early, _ := c.reader.Peek(c.reader.Buffered())
	_, _ = server.Write(early) // the copy meets the same error
	_ = c.SetReadDeadline(time.Time{})
	splice(ctx, c.Conn, server)
}

// splice closes server when both sides have finished.
func splice(ctx context.Context, client, server net.Conn) {
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); !ok || err != nil || half.CloseWrite() != nil {
			to.Close()
		}
	}
	var sending sync.WaitGroup
	sending.Go(func() { pass(server, client) })
	pass(client, server)
	sending.Wait()
}

func (p *Proxy) knows(password string) bool {
	return subtle.ConstantTimeCompare([]byte(password), []byte(p.Password)) == 1
}

// tunnel returns a stream to a destination.
func (p *Proxy) tunnel(ctx context.Context, to Destination) (net.Conn, error) {
	conn, upstream, err := p.open(ctx, "https", to)
	if err != nil || upstream == nil {
		return conn, err
	}
	if err := connectThrough(conn, upstream, to); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// open connects to a destination, or to the upstream proxy that it then returns.
func (p *Proxy) open(ctx context.Context, scheme string, to Destination) (_ net.Conn, upstream *url.URL, err error) {
	literal, notLiteral := netip.ParseAddr(to.Host)
	if notLiteral == nil && !p.mayDial(literal, to.Port) {
		return nil, nil, p.refuse(to, literal) // nobody need be asked about that
	}
	if err := p.Allow(ctx, to); err != nil {
		return nil, nil, refusal{err}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if p.Upstream != nil {
		if upstream, err = p.Upstream(&url.URL{Scheme: scheme, Host: to.String()}); err != nil {
			return nil, nil, err
		}
	}
	addresses := []netip.Addr{literal}
	if notLiteral != nil {
		// Behind an upstream proxy, this machine may be unable to resolve anything.
		if addresses, err = p.resolve(ctx, to.Host); err != nil && upstream == nil {
			return nil, nil, err
		}
	}
	if at := slices.IndexFunc(addresses, func(a netip.Addr) bool { return !p.mayDial(a, to.Port) }); at >= 0 {
		closed := addresses[at]
		if addresses = slices.DeleteFunc(addresses, func(a netip.Addr) bool { return !p.mayDial(a, to.Port) }); len(addresses) == 0 || upstream != nil {
			return nil, nil, p.refuse(to, closed)
		}
	}
	if upstream != nil {
		conn, err := p.dialUpstream(ctx, upstream)
		return conn, upstream, err
	}
	conn, err := p.dialAny(ctx, addresses, to.Port)
	return conn, nil, err
}

// dialAny gives each address its share of the time.
func (p *Proxy) dialAny(ctx context.Context, addresses []netip.Addr, port uint16) (conn net.Conn, err error) {
	err = errors.New("the name has no address")
	for _, address := range addresses {
		share, cancel := context.WithTimeout(ctx, max(patience/time.Duration(len(addresses)), 2*time.Second))
		conn, err = p.dial(share, netip.AddrPortFrom(address.Unmap(), port).String())
		if cancel(); err == nil {
			break
		}
	}
	return conn, err
}

func (p *Proxy) mayDial(address netip.Addr, port uint16) bool {
	address = address.Unmap().WithZone("")
	return isPublic(address) || slices.ContainsFunc(p.Listed, func(listed Pattern) bool { return listed.Matches(Destination{address.String(), port}) })
}

func (p *Proxy) refuse(to Destination, address netip.Addr) error {
	err := fmt.Errorf("%s is an address of this machine or a private network. The operator can list %q in [sandbox] allow_hosts",
		address.Unmap(), netip.AddrPortFrom(address.Unmap(), to.Port))
	p.Refused(to, err)
	return refusal{err}
}

func (p *Proxy) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if p.Resolve == nil {
		return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	}
	return p.Resolve(ctx, "ip", host)
}

func (p *Proxy) dial(ctx context.Context, address string) (net.Conn, error) {
	if p.Dial == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	return p.Dial(ctx, "tcp", address)
}
