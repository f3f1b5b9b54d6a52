// Package testnats runs real NATS servers on loopback, each in a process of its
// own, so that a test can kill one. The test binary is the server.
package testnats

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const configVariable = "GUARDEXEC_TEST_NATS_CONFIG"

func init() {
	if path := os.Getenv(configVariable); path != "" {
		fmt.Fprintln(os.Stderr, serve(path))
		os.Exit(1)
	}
}

// serve runs until stdin closes, which it does when the test ends in any way.
func serve(path string) error {
	options, err := server.ProcessConfigFile(path)
	if err != nil {
		return err
	}
	instance, err := server.NewServer(options)
	if err != nil {
		return err
	}
	instance.Start()
	if !instance.ReadyForConnections(time.Minute) {
		return errors.New("NATS did not become ready")
	}
	fmt.Println(instance.ClientURL())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// Server is a running NATS server with JetStream.
type Server struct {
	URL string
	PID int
	// Dir holds its JetStream store.
	Dir string
	// Kill ends it with SIGKILL, and returns when it is gone.
	Kill func()

	settings string
}

// Start runs a server until the test ends. settings is added to its configuration.
func Start(t testing.TB, settings string) Server {
	t.Helper()
	return start(t, t.TempDir(), "127.0.0.1:-1", settings)
}

// Restart runs a server that was killed again, on its port and with its store.
func (s Server) Restart(t testing.TB) Server {
	t.Helper()
	_, address, _ := strings.Cut(s.URL, "://")
	return start(t, s.Dir, address, s.settings)
}

func start(t testing.TB, dir, address, settings string) Server {
	t.Helper()
	path := filepath.Join(dir, "nats.conf")
	check(t, os.WriteFile(path, fmt.Appendf(nil, "listen: %q\njetstream { store_dir: %q }\n%s\n", address, dir, settings), 0o600))
	binary, err := os.Executable()
	check(t, err)
	child := exec.Command(binary)
	child.Env, child.Stderr = append(os.Environ(), configVariable+"="+path), os.Stderr
	_, err = child.StdinPipe()
	check(t, err)
	output, err := child.StdoutPipe()
	check(t, err)
	check(t, child.Start())
	started := Server{PID: child.Process.Pid, Dir: dir, settings: settings, Kill: sync.OnceFunc(func() {
		_ = child.Process.Kill()
		_ = child.Wait() // it reports the signal
	})}
	t.Cleanup(started.Kill)
	_, err = fmt.Fscanln(output, &started.URL)
	check(t, err)
	return started
}

// StartCluster runs three servers, named 0, 1 and 2 after their places.
func StartCluster(t testing.TB, settings string) []Server {
	t.Helper()
	return StartClusterOf(t, func(int) string { return settings })
}

// StartClusterOf is StartCluster with settings for each place.
func StartClusterOf(t testing.TB, settings func(place int) string) []Server {
	t.Helper()
	var held []net.Listener
	routes := ""
	for range 3 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		held, routes = append(held, listener), routes+fmt.Sprintf("\"nats-route://%s\"\n", listener.Addr())
	}
	var servers []Server
	for i, listener := range held {
		check(t, listener.Close())
		servers = append(servers, Start(t, fmt.Sprintf("server_name: \"%d\"\ncluster { name: test, listen: %q, routes: [\n%s] }\n%s",
			i, listener.Addr(), routes, settings(i))))
	}
	return servers
}

// Certificate writes a self-signed certificate for loopback, which serves as
// the authority, the server's and the client's alike, and its key.
func Certificate(t testing.TB) (certPath, keyPath string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	dir := t.TempDir()
	certPath, keyPath = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	check(t, os.WriteFile(certPath, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	check(t, os.WriteFile(keyPath, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return certPath, keyPath
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
