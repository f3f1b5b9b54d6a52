package bwrap

import (
	"context"
	"crypto/rand"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/exec/helper"
	"github.com/guardexec/guardexec/internal/target"
	"github.com/guardexec/guardexec/internal/target/proxy"
)

// Connections decides on the destinations of one run.
type Connections interface {
	// Allow says why a destination is closed. It may wait for a person.
	Allow(context.Context, proxy.Destination) error
	// Refused records a destination that the proxy refused by itself.
	Refused(proxy.Destination, error)
	// Conclude adds the refusals to the result.
	Conclude(*api.Result)
}

// ConnectionsOf makes the Connections of a permitted run.
type ConnectionsOf func(target.Site, target.Order) Connections

// wayOut is the proxy of one run. Its ports are opened inside the sandbox and
// passed out, so there is no relay, and they are open before the command starts.
type wayOut struct {
	// inside is the sandbox's end of the socket that carries the listeners.
	inside *os.File
	// orders is the password, and then the listed loopback addresses.
	orders []string
	stop   func()
}

func (s Config) openWayOut(ctx context.Context, connections Connections) (*wayOut, error) {
	ours, theirs, err := helper.SocketPair()
	if err != nil {
		return nil, err
	}
	conn, err := unixConn(ours)
	if err != nil {
		theirs.Close()
		return nil, err
	}
	server := &proxy.Proxy{Password: rand.Text(), Allow: connections.Allow, Refused: connections.Refused, Listed: s.AllowHosts, Upstream: upstream(s.Env)}
	way := &wayOut{inside: theirs, orders: []string{server.Password}}
	for _, pattern := range s.AllowHosts {
		if address, isLoopback := pattern.Loopback(); isLoopback && len(way.orders) < maxFiles {
			way.orders = append(way.orders, address.String())
		}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var serving sync.WaitGroup
	serving.Go(func() {
		files, _ := receiveFiles(conn) // a sandbox that sends none has not started
		defer closeAll(files)
		for i, file := range files {
			if listener, err := net.FileListener(file); err == nil && i == 0 {
				serving.Go(func() { server.Serve(ctx, listener) })
			} else if err == nil {
				to, _ := proxy.ParseDestination(listener.Addr().String())
				serving.Go(func() { server.Forward(ctx, listener, to) })
			}
		}
	})
	way.stop = func() {
		cancel()
		conn.Close()
		theirs.Close()
		serving.Wait()
	}
	return way, nil
}

func upstream(env environ.List) func(*url.URL) (*url.URL, error) {
	either := func(names ...string) string {
		for _, name := range names {
			if value := env.Get(name); value != "" {
				return value
			} else if value = env.Get(strings.ToLower(name)); value != "" {
				return value
			}
		}
		return ""
	}
	settings := httpproxy.Config{HTTPProxy: either("HTTP_PROXY", "ALL_PROXY"), HTTPSProxy: either("HTTPS_PROXY", "ALL_PROXY"), NoProxy: either("NO_PROXY")}
	return settings.ProxyFunc()
}

// listenInside opens the proxy's ports in the sandbox, sends them out over the
// descriptor that the orders start with, and returns the environment that leads to them.
func listenInside(orders []string, env environ.List) (environ.List, error) {
	descriptor, err := strconv.Atoi(orders[0])
	if err != nil {
		return nil, err
	}
	conn, err := unixConn(os.NewFile(uintptr(descriptor), "proxy"))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	port, address, err := listen("127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	files := []*os.File{port}
	// Many programs never use a proxy for loopback, so a listed port there is also opened as it stands.
	for _, listed := range orders[2:] {
		if file, _, err := listen(listed); err == nil {
			files = append(files, file)
		}
	}
	defer closeAll(files)
	return withProxy(env, "guardexec:"+orders[1]+"@"+address.String()), sendFiles(conn, files)
}

// listen shares a listed port with the session's other commands.
func listen(address string) (*os.File, netip.AddrPort, error) {
	settings := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) {
			if !strings.HasSuffix(address, ":0") {
				_ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) // then only the first gets it
			}
		})
	}}
	listener, err := settings.Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, netip.AddrPort{}, err
	}
	defer listener.Close()
	file, err := listener.(*net.TCPListener).File()
	return file, listener.Addr().(*net.TCPAddr).AddrPort(), err
}

func withProxy(env environ.List, address string) environ.List {
	settings := map[string]string{
		"HTTP_PROXY": "http://" + address, "HTTPS_PROXY": "http://" + address, "ALL_PROXY": "socks5h://" + address,
		"NO_PROXY": "localhost,127.0.0.1,::1,0.0.0.0", // the session's own servers
	}
	env, _ = env.Without(func(name string) bool {
		name = strings.ToUpper(name)
		return settings[name] != "" || slices.Contains([]string{"NPM_CONFIG_PROXY", "NPM_CONFIG_HTTPS_PROXY", "NPM_CONFIG_NOPROXY"}, name)
	})
	for name, value := range settings {
		env = env.With(name, value).With(strings.ToLower(name), value)
	}
	return env.With("NODE_USE_ENV_PROXY", "1")
}
