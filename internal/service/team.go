package service

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service/serverapi"
	"github.com/guardexec/guardexec/internal/team"
)

// joinDeadline is how long a token's connection lasts.
const joinDeadline = time.Minute

// SignInTo gives a client of a team its rights, if it signed the server's nonce
// with the login of a member or the key of an invitation.
func SignInTo(document *team.Document, publicKey string, nonce []byte, signature string) (serverapi.User, bool) {
	if !signed(publicKey, nonce, signature) {
		return serverapi.User{}, false
	}
	if member, listed := document.Member(publicKey); listed {
		return rightsOf(member), member.Active()
	}
	// A used token gets as far as being told so.
	invitation := document.Invitation(publicKey)
	return serverapi.User{
		Name:      publicKey,
		Publish:   serverapi.Subjects{Allow: []string{team.JoinSubject + publicKey}},
		Subscribe: serverapi.Subjects{Allow: []string{InboxOf(publicKey) + ".>"}},
		Expires:   time.Now().Add(joinDeadline),
	}, invitation != nil && time.Now().Before(invitation.Expires)
}

// rightsOf adds up a member's roles, and holds it to its own name where a subject has one.
func rightsOf(member team.Member) serverapi.User {
	user := serverapi.User{Name: member.Login}
	if member.Has(team.Broker) {
		user.Publish, user.Subscribe = Broker.permissions(InboxOf(member.Login))
		return user
	}
	user.Publish.Allow, user.Subscribe.Allow = []string{team.GetSubject}, []string{team.ChangedSubject}
	for _, role := range member.Roles {
		if role == team.Delegate || role == team.Reviewer {
			role = team.Approver
		}
		publish, subscribe := Role(role).permissions(InboxOf(member.Login))
		user.Publish, user.Subscribe = user.Publish.With(publish), user.Subscribe.With(subscribe)
	}
	narrow := func(subjects *serverapi.Subjects, wide string, own ...string) {
		if at := slices.Index(subjects.Allow, wide); at >= 0 {
			subjects.Allow = slices.Replace(subjects.Allow, at, at+1, own...)
		}
	}
	narrow(&user.Publish, "guardexec.audit.>", "guardexec.audit."+member.Host()+".>")
	narrow(&user.Publish, "guardexec.checkpoint.>", "guardexec.checkpoint."+member.Host()+".>")
	narrow(&user.Publish, "guardexec.policy.>", "guardexec.policy.get.>")
	narrow(&user.Subscribe, "guardexec.policy.>", "guardexec.policy.changed")
	narrow(&user.Subscribe, "guardexec.node.>", "guardexec.node."+member.Host()+".>", "guardexec.node.survey")
	return user
}

// Evict closes a login's connections to the embedded server.
func (in *Instance) Evict(login string) error { return in.embedded.Load().Evict(login) }

// hosts reports whether the embedded server is a team's.
func hosts(cfg *config.Config) bool { return cfg.Team != nil && cfg.Team.Listen != "" }

// listenForTeam has the embedded server take the team's address, with TLS.
func listenForTeam(cfg *config.Config, options *serverapi.Options) error {
	host, port, err := net.SplitHostPort(cfg.Team.Listen)
	if err != nil {
		return err
	}
	if options.Port, err = strconv.Atoi(port); err != nil {
		return err
	}
	dir := cfg.Dirs.TeamDir()
	certificate, err := tls.LoadX509KeyPair(dir.ServerCertificate(), dir.ServerKey())
	if err != nil {
		return fmt.Errorf("reading the team's TLS key (`guardexec team init --listen %s` makes one): %w", cfg.Team.Listen, err)
	}
	options.Host, options.TLS = host, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13}
	return nil
}

// PinOf identifies a server by its certificate's public key.
func PinOf(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

var errWrongServer = errors.New("it is not the team's server: its TLS key is another")

// pinned accepts the one server that holds a key, under any name.
func pinned(pin string) nats.Option {
	return nats.Secure(&tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // the pin takes the place of an authority
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || PinOf(state.PeerCertificates[0]) != pin {
				return errWrongServer
			}
			return nil
		},
	})
}

func vouchedFor(authority string) nats.Option {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(authority)) // an empty pool trusts nobody
	return nats.Secure(&tls.Config{MinVersion: tls.VersionTLS12, RootCAs: pool})
}

// ConnectAs signs in to a team's NATS with a key that no role of the configuration has.
func ConnectAs(ctx context.Context, server team.Server, purpose string, pair nkeys.KeyPair) (*nats.Conn, error) {
	publicKey, err := pair.PublicKey()
	if err != nil {
		return nil, err
	}
	settings := config.NATS{URL: server.URL, Pin: server.Pin, Authority: server.Authority}
	options := optionsFor(Role(purpose), nats.Nkey(publicKey, pair.Sign), InboxOf(publicKey))
	conn, err := dial(ctx, server.URL, append(options, trustOptions(settings)...))
	return conn, explain(err, settings.Servers(), Role(purpose))
}

// CalloutKeys are the private halves of a [team.Callout].
type CalloutKeys struct{ Issuer, Responder, System nkeys.KeyPair }

// CalloutKeysOf derives a broker's callout keys from its login, so that it has one secret to keep.
func CalloutKeysOf(login nkeys.KeyPair) (keys CalloutKeys, public team.Callout, err error) {
	seed, err := login.Seed()
	derive := func(purpose string, kind nkeys.PrefixByte) (pair nkeys.KeyPair, publicKey string) {
		raw := sha256.Sum256(append([]byte("guardexec door "+purpose+"\n"), seed...))
		if err == nil {
			pair, err = nkeys.FromRawSeed(kind, raw[:])
		}
		if err == nil {
			publicKey, err = pair.PublicKey()
		}
		return pair, publicKey
	}
	keys.Issuer, public.Issuer = derive("issuer", nkeys.PrefixByteAccount)
	keys.Responder, public.Responder = derive("callout", nkeys.PrefixByteUser)
	keys.System, public.System = derive("system", nkeys.PrefixByteUser)
	return keys, public, err
}

// teamDigest covers what of a team a service takes up only at its start.
func teamDigest(m *team.Membership) string {
	if m == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %v", m.Login, m.Listen, m.Document.Server)))
}

// changedTeam returns the new configuration once the machine has founded, joined, moved or left a team.
func (in *Instance) changedTeam(seen *os.FileInfo) *config.Config {
	file, _ := os.Stat(in.Config.Dirs.TeamDir().File()) // nil outside a team
	if file == nil && in.Config.Team == nil || file != nil && os.SameFile(file, *seen) && file.ModTime().Equal((*seen).ModTime()) {
		return nil
	}
	current, err := config.Load(in.Config.Dirs)
	if err != nil {
		return nil // whatever else needs it reports that
	}
	if *seen = file; teamDigest(current.Team) == teamDigest(in.Config.Team) {
		return nil
	}
	return current
}

// AwaitTeam returns once a service that runs has taken up cfg's team, or its lack of one.
func AwaitTeam(ctx context.Context, cfg *config.Config) error {
	// An older build may know nothing of teams.
	if endpoint, err := Running(cfg); err == nil && thisBuild().newerThan(endpoint.Build) {
		if _, err := Start(ctx, cfg); err != nil {
			return err
		}
	}
	files := filesOf(cfg)
	if await(ctx, startDeadline, func() bool {
		endpoint, err := Running(cfg)
		return err == nil && endpoint.Team == teamDigest(cfg.Team) || !files.occupied()
	}) {
		return nil
	}
	return errors.New("the service that is running has not taken up the change; restart it")
}
