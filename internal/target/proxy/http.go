package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const maxHeaderBytes = 1 << 20

// serveHTTP answers one request. The connection then belongs to that request's server alone.
func (p *Proxy) serveHTTP(ctx context.Context, c *client) {
	request, err := http.ReadRequest(c.reader)
	if err != nil {
		reply(c, http.StatusBadRequest, "this is a proxy")
		return
	}
	_, password, _ := (&http.Request{Header: http.Header{"Authorization": request.Header["Proxy-Authorization"]}}).BasicAuth()
	if !p.knows(password) {
		reply(c, http.StatusProxyAuthRequired, "the proxy needs the password in this command's own HTTPS_PROXY")
		return
	}
	isTunnel, port := request.Method == http.MethodConnect, request.URL.Port()
	if !isTunnel && request.URL.Scheme == "http" {
		port = cmp.Or(port, "80")
	} else if !isTunnel {
		port = ""
	}
	to, err := ParseDestination(net.JoinHostPort(request.URL.Hostname(), port))
	if err != nil {
		reply(c, http.StatusBadRequest, err.Error())
		return
	}
	var server net.Conn
	if isTunnel {
		if server, err = p.tunnel(ctx, to); err == nil {
			_, _ = io.WriteString(c, "HTTP/1.1 200 Connection established\r\n\r\n")
			c.joinTo(ctx, server)
		}
	} else {
		err = p.relay(ctx, c, request, to)
	}
	// Some clients show the status line and no more, so that names the host.
	if errors.As(err, new(refusal)) {
		reply(c, http.StatusForbidden, "guardexec's sandbox refused "+to.String())
	} else if err != nil {
		reply(c, http.StatusBadGateway, "guardexec's sandbox could not reach "+to.String())
	}
}

func reply(c *client, status int, reason string) {
	_, _ = fmt.Fprintf(c, "HTTP/1.1 %d %s\r\nProxy-Authenticate: Basic realm=\"guardexec\"\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s\n",
		status, reason, len(reason)+1, reason)
}

// relay passes on a plain request and its response. With an error, nothing has been answered.
func (p *Proxy) relay(ctx context.Context, c *client, request *http.Request, to Destination) error {
	server, upstream, err := p.open(ctx, "http", to)
	if err != nil {
		return err
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	_ = c.SetReadDeadline(time.Time{})
	c.limit.N = math.MaxInt64
	if request.Header.Get("Expect") != "" {
		_, _ = io.WriteString(c, "HTTP/1.1 100 Continue\r\n\r\n")
	}
	for _, name := range []string{"Proxy-Authorization", "Proxy-Connection", "Connection", "Keep-Alive", "Upgrade", "Expect"} {
		request.Header.Del(name)
	}
	request.Close = true
	write := request.Write
	if upstream != nil {
		write = request.WriteProxy
		signIn(request, upstream)
	}
	if err := write(server); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReaderSize(server, 64<<10), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	response.Close = true
	_ = response.Write(c.Conn) // the client sees that it is cut short
	return nil
}

func (p *Proxy) dialUpstream(ctx context.Context, upstream *url.URL) (net.Conn, error) {
	usualPort, known := map[string]string{"http": "80", "https": "443"}[upstream.Scheme]
	if !known {
		return nil, fmt.Errorf("an upstream proxy must speak http or https, not %s", upstream.Scheme)
	}
	conn, err := p.dial(ctx, net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), usualPort)))
	if err == nil && upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: upstream.Hostname()})
	}
	return conn, err
}

func signIn(request *http.Request, upstream *url.URL) {
	if user := upstream.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
}

// connectThrough has the upstream proxy at the end of conn make a tunnel.
func connectThrough(conn net.Conn, upstream *url.URL, to Destination) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	signIn(request, upstream)
	if err := errors.Join(conn.SetDeadline(time.Now().Add(patience)), request.Write(conn)); err != nil {
		return err
	}
	// What follows the head is the destination's, so it is read a byte at a time.
	var head []byte
	for next := make([]byte, 1); !strings.HasSuffix(string(head[max(0, len(head)-4):]), "\r\n\r\n") && len(head) < maxHeaderBytes; {
		if _, err := io.ReadFull(conn, next); err != nil {
			return err
		}
		head = append(head, next[0])
	}
	if status := strings.Fields(string(head)); len(status) < 2 || !strings.HasPrefix(status[1], "2") {
		return errors.New("the upstream proxy refused the connection")
	}
	return conn.SetDeadline(time.Time{})
}
