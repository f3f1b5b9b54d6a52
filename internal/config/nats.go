package config

import (
	"net"
	"net/url"
	"slices"
	"strings"
	"time"
)

// NATS is the [nats] table. Without a URL, guardexec runs its own server.
type NATS struct {
	// URL names the servers, with commas between them, as in "tls://a.example.com:4222".
	URL string `toml:"url"`
	// Replicas is how many servers hold each stream, at most 5. A broker raises an existing stream's count, and never
	// lowers it.
	Replicas int `toml:"replicas"`
	// CA is the authority that verifies the server.
	CA Path `toml:"ca"`
	// Cert is the client's TLS certificate.
	Cert Path `toml:"cert"`
	// Key is that certificate's private key.
	Key Path `toml:"key"`
	// Pin and Authority verify a team's server, as in team.Server.
	Pin       string `toml:"-"`
	Authority string `toml:"-"`
	// OfTeam is set when the server and the logins are a team's.
	OfTeam bool `toml:"-"`

	// Creds is a file with a user JWT and its seed, for each role that has no login of its own.
	Creds Path `toml:"creds"`
	// NKey is a file with an nkey seed, in place of creds.
	NKey Path `toml:"nkey"`
	// InboxPrefix starts the subjects on which replies arrive. By default it is `_INBOX.` and the login's public nkey, or
	// `_INBOX.guardexec` without one.
	InboxPrefix string `toml:"inbox_prefix"`

	// Requester is the login that submits requests and ships records.
	Requester Login `toml:"requester"`
	// Approver is the login that reads the queue and votes.
	Approver Login `toml:"approver"`
	// Broker is the login that keeps the queue.
	Broker Login `toml:"broker"`
	// Node is the login that answers calls to a node.
	Node Login `toml:"node"`
	// Auditor is the login that reads the fleet's records.
	Auditor Login `toml:"auditor"`
}

// Login is how one role signs in to an existing NATS.
type Login struct {
	// Creds is a file with a user JWT and its seed.
	Creds Path `toml:"creds"`
	// NKey is a file with an nkey seed.
	NKey Path `toml:"nkey"`
	// InboxPrefix starts the subjects on which replies arrive.
	InboxPrefix string `toml:"inbox_prefix"`
}

// Service is the [service] table.
type Service struct {
	// Idle is how long a service that started by itself stays with nothing to do.
	Idle Duration `toml:"idle"`
	// Port fixes the port of the embedded NATS. By default it keeps its last one if it can, or picks a free one.
	Port int `toml:"port"`
	// HTTP is the address for health and metrics, such as "127.0.0.1:9464".
	HTTP string `toml:"http"`
	// Broker says whether the service may be a broker on an existing NATS.
	Broker bool `toml:"broker"`
	// Warm starts the service after ten authorizations in a row, each within two minutes of the last, so that it keeps the
	// policy compiled (Linux).
	Warm bool `toml:"warm" user:"always"`
}

func defaultService() Service {
	return Service{Idle: Duration(5 * time.Minute), Broker: true, Warm: true}
}

// External reports whether an existing NATS is used.
func (n NATS) External() bool { return n.URL != "" }

// Shared is the login of the roles that have none of their own.
func (n NATS) Shared() Login { return Login{Creds: n.Creds, NKey: n.NKey, InboxPrefix: n.InboxPrefix} }

// Logins lists the shared login and each role's own.
func (n NATS) Logins() []Login {
	return []Login{n.Shared(), n.Requester, n.Approver, n.Broker, n.Node, n.Auditor}
}

// Servers is the URL without passwords or tokens, for messages.
func (n NATS) Servers() string {
	var servers []string
	for server := range strings.SplitSeq(n.URL, ",") {
		if parsed, err := url.Parse(strings.TrimSpace(server)); err == nil {
			servers = append(servers, parsed.Scheme+"://"+parsed.Host)
		}
	}
	return strings.Join(servers, ",")
}

func (n NATS) validate() error {
	const maxReplicas = 5
	switch {
	case n.Replicas < 1 || n.Replicas > maxReplicas:
		return invalid("nats.replicas", "is %d; it must be from 1 to %d", n.Replicas, maxReplicas)
	case !n.External() && n != (NATS{Replicas: 1}):
		return invalid("nats", "has settings that apply only to an existing NATS, but no url")
	case (n.Cert == "") != (n.Key == ""):
		return invalid("nats", "needs both cert and key, or neither")
	case !n.External():
		return nil
	}
	for server := range strings.SplitSeq(n.URL, ",") {
		parsed, err := url.Parse(strings.TrimSpace(server))
		if err != nil || parsed.Hostname() == "" || !slices.Contains([]string{"nats", "tls", "ws", "wss"}, parsed.Scheme) {
			return invalid("nats.url", "must be like tls://nats.example.com:4222, with commas between servers")
		}
	}
	return firstError(
		n.Shared().validate("nats"),
		n.Requester.validate("nats.requester"),
		n.Approver.validate("nats.approver"),
		n.Broker.validate("nats.broker"),
		n.Node.validate("nats.node"),
		n.Auditor.validate("nats.auditor"),
	)
}

func (l Login) validate(table string) error {
	if l.Creds != "" && l.NKey != "" {
		return invalid(table+".nkey", "cannot be set together with creds")
	}
	if prefix := l.InboxPrefix; prefix != "" &&
		(!strings.HasPrefix(prefix, "_INBOX.") || strings.HasSuffix(prefix, ".") || strings.ContainsAny(prefix, "*> \t")) {
		return invalid(table+".inbox_prefix", "is %q; it must be like _INBOX.alice", prefix)
	}
	return nil
}

func (s Service) validate() error {
	if s.Port < 0 || s.Port > 65535 {
		return invalid("service.port", "is %d, which is not a port", s.Port)
	}
	if s.Idle <= 0 {
		return invalid("service.idle", "must be longer than 0")
	}
	if _, _, err := net.SplitHostPort(s.HTTP); s.HTTP != "" && err != nil {
		return invalid("service.http", "is %q; it must be like 127.0.0.1:9464", s.HTTP)
	}
	return nil
}
