package admin

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/guardexec/guardexec/internal/approval/identity"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/team"
	"github.com/guardexec/guardexec/internal/team/join"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// Founding says how a team begins.
type Founding struct {
	// Listen is the embedded server's address, by default a free port on loopback.
	// Advertise is where members find it, if that differs. With nats.url set, both stay empty.
	Listen, Advertise string
	// Name and Groups are the admin's.
	Name   string
	Groups []string
}

// Init founds a team with this machine as its admin, or moves the team of which it is.
func Init(ctx context.Context, dirs config.Dirs, founding Founding) (m *team.Membership, moved bool, err error) {
	cfg, err := config.WithoutTeam(dirs)
	if err != nil {
		return nil, false, err
	}
	if err := cfg.CheckTeamServer(team.Server{URL: cfg.NATS.URL}); err != nil {
		return nil, false, err
	}
	dir := dirs.TeamDir()
	unlock, err := dir.Lock(ctx)
	if err != nil {
		return nil, false, err
	}
	defer unlock()
	if m, err = dir.Read(); err != nil {
		return nil, false, err
	}
	if m != nil {
		moved, err = move(ctx, cfg, m, founding)
		return m, moved, err
	}
	name := cmp.Or(founding.Name, "admin")
	seat := team.Seat{Name: name, Person: name, Roles: []team.Role{team.Requester, team.Approver, team.Broker}, Groups: founding.Groups}
	m = &team.Membership{Document: &team.Document{}}
	if err := checkSeat(m.Document, seat); err != nil {
		return nil, false, err
	}
	if err := place(cfg, m, founding); err != nil {
		return nil, false, err
	}
	keys, err := join.MakeKeys(cfg, seat, "")
	if err != nil {
		return nil, false, err
	}
	if _, err := identity.Create(dir.SigningKey(), nil); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, false, err
	}
	key, err := signingKey(dir)
	if err != nil {
		return nil, false, err
	}
	m.Key, m.Login = ed25519.PublicKey(key[ed25519.SeedSize:]), keys.Login
	m.Self = team.Member{Seat: seat, Keys: keys, Joined: time.Now().UTC()}
	m.Document.Members = []team.Member{m.Self}
	return m, false, commit(ctx, cfg, m, "founded at "+m.Document.Server.URL)
}

func move(ctx context.Context, cfg *config.Config, m *team.Membership, founding Founding) (moved bool, err error) {
	switch {
	case !m.Admin():
		return false, fmt.Errorf("this machine is in the team at %s; `guardexec team leave` ends that", m.Document.Server.URL)
	case founding.Name != "" && founding.Name != m.Self.Name, len(founding.Groups) > 0:
		return false, errors.New("this machine has a team already, and its admin's name and groups stay")
	case !cfg.NATS.External() && founding.Listen == "" && founding.Advertise == "":
		return false, fmt.Errorf("this machine has a team already, at %s; --listen or nats.url moves it", m.Document.Server.URL)
	}
	server, listen := m.Document.Server, m.Listen
	if !cfg.NATS.External() {
		founding.Listen = cmp.Or(founding.Listen, listen)
	}
	if err := place(cfg, m, founding); err != nil || m.Document.Server == server && m.Listen == listen {
		return false, err
	}
	return m.Document.Server != server, commit(ctx, cfg, m, "moved to "+m.Document.Server.URL)
}

// place settles where the team's server is.
func place(cfg *config.Config, m *team.Membership, founding Founding) (err error) {
	if cfg.NATS.External() {
		if founding.Listen != "" || founding.Advertise != "" {
			return errors.New("nats.url is set, so the team uses that NATS and listens nowhere itself; leave out --listen and --advertise")
		}
		m.Listen = ""
		m.Document.Server, err = existing(cfg.NATS)
		return err
	}
	host, port, err := claim(cfg, cmp.Or(founding.Listen, "127.0.0.1:0"))
	if err != nil {
		return err
	}
	m.Listen = net.JoinHostPort(host, port)
	if founding.Advertise != "" {
		if host, port, err = split("--advertise", founding.Advertise); err != nil {
			return err
		}
	}
	if net.ParseIP(host).IsUnspecified() {
		if host, err = os.Hostname(); err != nil {
			return fmt.Errorf("this machine has no name, so give --advertise: %w", err)
		}
	}
	pin, err := certify(cfg.Dirs.TeamDir(), host)
	m.Document.Server = team.Server{URL: "tls://" + net.JoinHostPort(host, port), Pin: pin}
	return err
}

func split(flag, address string) (host, port string, err error) {
	host, port, err = net.SplitHostPort(address)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil || strings.ContainsAny(host, "/@, ") {
		return "", "", fmt.Errorf("%s is %.80q; it must be like approvals.example.com:4222", flag, address)
	}
	return cmp.Or(host, "0.0.0.0"), port, nil
}

// claim makes sure that the service can listen on an address, and picks a port for 0.
func claim(cfg *config.Config, address string) (host, port string, err error) {
	if host, port, err = split("--listen", address); err != nil {
		return "", "", err
	}
	if running, err := service.Running(cfg); err == nil && running.Port != 0 && strconv.Itoa(running.Port) == port {
		return host, port, nil // it lets go as it restarts
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return "", "", fmt.Errorf("the team cannot listen there: %w", err)
	}
	defer listener.Close()
	_, port, err = net.SplitHostPort(listener.Addr().String())
	return host, port, err
}

// certify writes the embedded server's certificate for a host, and returns its pin.
// The key is kept from one address to the next.
func certify(dir team.Dir, host string) (pin string, err error) {
	var key *ecdsa.PrivateKey
	if pair, err := tls.LoadX509KeyPair(dir.ServerCertificate(), dir.ServerKey()); err == nil {
		key, _ = pair.PrivateKey.(*ecdsa.PrivateKey)
	}
	if key == nil {
		if key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return "", err
		}
	}
	// Members go by the pin. The names are for other clients, which take it as an authority.
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "guardexec team"}, NotBefore: time.Now().Add(-24 * time.Hour), NotAfter: time.Now().AddDate(100, 0, 0),
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, BasicConstraintsValid: true,
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = append(template.IPAddresses, ip)
	} else {
		template.DNSNames = append(template.DNSNames, host)
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return "", err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return "", err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return "", err
	}
	return service.PinOf(certificate), errors.Join(
		statefile.Replace(dir.ServerKey(), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600),
		statefile.Replace(dir.ServerCertificate(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o644))
}

// existing describes the NATS that the configuration names, for every token to carry.
func existing(settings config.NATS) (team.Server, error) {
	server := team.Server{URL: settings.URL, Replicas: settings.Replicas}
	for address := range strings.SplitSeq(settings.URL, ",") {
		parsed, err := url.Parse(strings.TrimSpace(address))
		switch {
		case err != nil:
			return server, err
		case parsed.User != nil:
			return server, errors.New("nats.url holds a password, which every token would carry; take it out")
		case parsed.Scheme != "tls" && parsed.Scheme != "wss" && !net.ParseIP(parsed.Hostname()).IsLoopback():
			return server, fmt.Errorf("a team needs TLS, so nats.url must have tls://%s", parsed.Host)
		}
	}
	if settings.CA == "" {
		return server, nil
	}
	const maxAuthoritySize = 16 << 10
	text, err := textfile.Read(string(settings.CA), maxAuthoritySize)
	if err != nil {
		return server, fmt.Errorf("nats.ca: %w", err)
	}
	// The file may hold a private key too, which must stay here.
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			server.Authority += string(pem.EncodeToMemory(block))
		}
	}
	if server.Authority == "" {
		return server, fmt.Errorf("nats.ca: %s holds no PEM certificate", settings.CA)
	}
	return server, nil
}
