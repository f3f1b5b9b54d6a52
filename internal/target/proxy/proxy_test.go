package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

// world is a proxy whose names and addresses all lead to test servers on loopback.
type world struct {
	*Proxy
	address string
	secure  *httptest.Server

	mutex            sync.Mutex
	resolved, dialed []string
}

func newWorld(t testing.TB, handler http.HandlerFunc, adjust func(*Proxy)) *world {
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	w := &world{address: listener.Addr().String(), secure: secure}
	w.Proxy = &Proxy{
		Password: "word", Refused: func(Destination, error) {},
		Allow: func(_ context.Context, to Destination) error {
			if strings.HasPrefix(to.Host, "closed") {
				return errors.New("no")
			}
			return nil
		},
		Resolve: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			w.mutex.Lock()
			defer w.mutex.Unlock()
			w.resolved = append(w.resolved, host)
			if inner, found := strings.CutPrefix(host, "to-"); found {
				return []netip.Addr{netip.MustParseAddr(strings.NewReplacer("-", ".", "_", ":").Replace(inner))}, nil
			}
			return []netip.Addr{netip.MustParseAddr("203.0.113.7")}, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			w.mutex.Lock()
			defer w.mutex.Unlock()
			w.dialed = append(w.dialed, address)
			if strings.HasSuffix(address, ":443") {
				return net.Dial("tcp", secure.Listener.Addr().String())
			}
			return net.Dial("tcp", plain.Listener.Addr().String())
		},
	}
	adjust(w.Proxy)
	var serving sync.WaitGroup
	serving.Go(func() { w.Serve(t.Context(), listener) })
	t.Cleanup(serving.Wait)
	return w
}

func (w *world) client(via string) *http.Client {
	transport := w.secure.Client().Transport.(*http.Transport).Clone()
	proxy, _ := url.Parse(via + "@" + w.address)
	transport.Proxy, transport.DisableKeepAlives = http.ProxyURL(proxy), true
	return &http.Client{Transport: transport}
}

func (w *world) post(via, target string) string {
	response, err := w.client(via).Post(target, "text/plain", strings.NewReader("body"))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "served %s%s", body, r.Header.Get("Proxy-Authorization"))
}

func TestEachProtocolReachesOnlyWhatIsAllowedAtTheAddressThatWasChecked(t *testing.T) {
	for _, via := range []string{"http://", "socks5h://"} {
		for _, target := range []string{"http://example.com", "https://example.com"} {
			w := newWorld(t, echo, func(*Proxy) {})
			for _, closed := range []string{
				w.post(via+"u:word", strings.Replace(target, "example", "closed", 1)), w.post(via+"u:other", target),
			} {
				if strings.Contains(closed, "served") {
					t.Errorf("%s %s got through", via, target)
				}
			}
			if got := w.post(via+"u:word", target); got != "served body" {
				t.Errorf("%s %s: %s", via, target, got)
			}
			if !slices.Equal(w.resolved, []string{"example.com"}) || len(w.dialed) != 1 || !strings.HasPrefix(w.dialed[0], "203.0.113.7:") {
				t.Errorf("%s %s resolved %v and dialed %v", via, target, w.resolved, w.dialed)
			}
		}
	}
}

func TestAnAddressThatIsNotPublicMustBeListed(t *testing.T) {
	w := newWorld(t, echo, func(p *Proxy) { p.Listed = []Pattern{"127.0.0.2:8080", "10.9.0.0/16", "to-10-0-0-1"} })
	for _, host := range []string{
		"to-127-0-0-1", "to-127-0-0-2", "to-10-0-0-1", "to-169-254-0-1", "to-192-168-0-1", "to-100-64-0-1", "to-0-0-0-0",
		"to-__1", "to-fe80__1", "to-fd00__1", "to-__ffff_a00_1", "to-64_ff9b__a00_1", "10.0.0.1", "[::ffff:10.0.0.1]",
	} {
		if got := w.post("http://u:word", "http://"+host); !strings.Contains(got, "refused") {
			t.Errorf("%s: %s", host, got)
		}
	}
	if len(w.dialed) > 0 {
		t.Errorf("dialed %v", w.dialed)
	}
	for _, host := range []string{"to-127-0-0-2:8080", "to-10-9-1-1", "10.9.1.1"} {
		if got := w.post("http://u:word", "http://"+host); got != "served body" {
			t.Errorf("%s: %s", host, got)
		}
	}
}

func TestTheOperatorsOwnProxyIsUsed(t *testing.T) {
	upstream := newWorld(t, echo, func(p *Proxy) { p.Password = "theirs" })
	w := newWorld(t, echo, func(p *Proxy) {
		p.Upstream = func(*url.URL) (*url.URL, error) { return url.Parse("http://u:theirs@" + upstream.address) }
		p.Dial = nil
	})
	for _, target := range []string{"http://example.com", "https://example.com"} {
		if got := w.post("http://u:word", target); got != "served body" {
			t.Errorf("%s: %s", target, got)
		}
	}
	if len(upstream.dialed) != 2 {
		t.Errorf("the upstream proxy dialed %v", upstream.dialed)
	}
}

func TestPatternsMatchWholeNamesAndPorts(t *testing.T) {
	for pattern, wants := range map[Pattern]map[string]bool{
		"Example.org":       {"example.org:443": true, "EXAMPLE.org.:80": true, "a.example.org:443": false, "badexample.org:443": false},
		"*.example.org:443": {"a.b.example.org:443": true, "example.org:443": false, "badexample.org:443": false, "a.example.org:80": false},
		"localhost:3000":    {"localhost:3000": true, "127.0.0.1:3000": true, "[::1]:3000": true, "127.0.0.2:3000": false},
	} {
		for text, want := range wants {
			if to, err := ParseDestination(text); err != nil || pattern.Matches(to) != want {
				t.Errorf("%s matches %s: %v, %v", pattern, text, !want, err)
			}
		}
	}
	for _, malformed := range []Pattern{"", "*", "https://example.org", "example.org/path", "a.*.org", "example.org:0", "*.10.0.0.1"} {
		if malformed.Check() == nil {
			t.Errorf("%q passes for a pattern", malformed)
		}
	}
}

func BenchmarkDownload(b *testing.B) {
	const size = 200 << 20
	w := newWorld(b, func(w http.ResponseWriter, _ *http.Request) {
		block := make([]byte, 1<<20)
		for range size / len(block) {
			_, _ = w.Write(block)
		}
	}, func(*Proxy) {})
	for _, way := range []struct {
		name, url string
		client    *http.Client
	}{{"direct", w.secure.URL, w.secure.Client()}, {"proxied", "https://example.com", w.client("http://u:word")}} {
		b.Run(way.name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				response, err := way.client.Get(way.url)
				if err != nil {
					b.Fatal(err)
				}
				if got, _ := io.Copy(io.Discard, response.Body); response.Body.Close() != nil || got != size {
					b.Fatalf("got %d bytes", got)
				}
			}
		})
	}
}
