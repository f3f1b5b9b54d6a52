package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

const (
	loopback = "127.0.0.1"
	// dialDeadline is for one server, and connectDeadline for all of them together.
	dialDeadline    = 2 * time.Second
	connectDeadline = 5 * time.Second
)

var (
	// ErrUnreachable reports that no NATS server answered, or let us in.
	ErrUnreachable = errors.New("cannot connect to NATS")
	// ErrRefused comes with ErrUnreachable when a server answered, and did not let us in.
	ErrRefused = errors.New("refused the login")
	// ErrLogin reports a login file that cannot be used.
	ErrLogin = errors.New("the NATS login cannot be read")
)

// Connect signs in to NATS in a role. If the embedded server is the one to
// use, it starts the service, now and whenever the connection is lost.
//
// The connection reconnects for as long as it is open; the caller closes it.
func Connect(ctx context.Context, cfg *config.Config, role Role, options ...nats.Option) (*nats.Conn, error) {
	return connect(ctx, cfg, role, options, func(ctx context.Context) (*Endpoint, error) { return Start(ctx, cfg) })
}

// ConnectIfRunning is Connect that never starts the service. It returns
// ErrNotRunning where that would be needed.
func ConnectIfRunning(ctx context.Context, cfg *config.Config, role Role, options ...nats.Option) (*nats.Conn, error) {
	return connect(ctx, cfg, role, options, func(context.Context) (*Endpoint, error) { return Running(cfg) })
}

type locator func(context.Context) (*Endpoint, error)

func connect(ctx context.Context, cfg *config.Config, role Role, extra []nats.Option, locate locator) (*nats.Conn, error) {
	if cfg.NATS.External() {
		return connectExternal(ctx, cfg.NATS, role, extra)
	}
	// The service may be leaving just as we arrive; the next attempt finds it gone.
	const attempts = 4
	start := time.Now()
	for attempt := 1; ; attempt++ {
		endpoint, err := locate(ctx)
		if err != nil {
			return nil, err
		}
		if endpoint.Port == 0 {
			return nil, fmt.Errorf("the service (pid %d) was started with nats.url set: restart it", endpoint.PID)
		}
		options, err := clientOptions(role, config.Login{NKey: config.Path(filesOf(cfg).login(role))})
		if err != nil {
			return nil, err
		}
		options = append(options, nats.SetCustomDialer(locate), nats.ReconnectWait(50*time.Millisecond))
		if endpoint.Pin != "" {
			options = append(options, pinned(endpoint.Pin))
		}
		conn, err := dial(ctx, endpoint.URL, append(options, extra...))
		if err == nil || attempt == attempts || ctx.Err() != nil || time.Since(start) > connectDeadline-dialDeadline {
			return conn, explain(err, endpoint.URL, role)
		}
		time.Sleep(time.Duration(attempt) * 20 * time.Millisecond)
	}
}

// Dial implements nats.CustomDialer. It ignores the address, since a service
// that has been restarted may have another port.
func (locate locator) Dial(network, _ string) (net.Conn, error) {
	endpoint, err := locate(context.Background())
	if err != nil {
		return nil, err
	}
	return net.DialTimeout(network, net.JoinHostPort(cmp.Or(endpoint.Host, loopback), strconv.Itoa(endpoint.Port)), dialDeadline)
}

func connectExternal(ctx context.Context, settings config.NATS, role Role, extra []nats.Option) (*nats.Conn, error) {
	if settings.OfTeam && !role.Configured(settings) {
		return nil, fmt.Errorf("%w: this machine is no %s in its team; `guardexec team list` shows who is", ErrUnreachable, role)
	}
	options, err := clientOptions(role, role.login(settings))
	if err != nil {
		return nil, err
	}
	options = append(options, trustOptions(settings)...)
	if settings.OfTeam {
		options = append(options, nats.CustomReconnectDelay(teamReconnectDelay))
	}
	conn, err := dial(ctx, settings.URL, append(options, extra...))
	if err = explain(err, settings.Servers(), role); settings.OfTeam && errors.Is(err, ErrRefused) {
		err = fmt.Errorf("%w: %w", err, ErrRemoved)
	}
	return conn, err
}

// teamReconnectDelay thins out the crowd that a lost server sends to the others, whose
// logins would otherwise keep timing out together. A removed machine goes on knocking too.
func teamReconnectDelay(round int) time.Duration {
	longest := 250 * time.Millisecond << min(round, 7)
	return longest/4 + rand.N(longest*3/4)
}

// trustOptions say which servers to trust, and with which certificate to meet them.
func trustOptions(settings config.NATS) (options []nats.Option) {
	switch {
	case settings.Pin != "":
		options = append(options, pinned(settings.Pin))
	case settings.Authority != "":
		options = append(options, vouchedFor(settings.Authority))
	case settings.CA != "":
		options = append(options, nats.RootCAs(string(settings.CA)))
	}
	if settings.Cert != "" {
		options = append(options, nats.ClientCert(string(settings.Cert), string(settings.Key)))
	}
	return options
}

func clientOptions(role Role, login config.Login) ([]nats.Option, error) {
	signIn, inbox, err := signInWith(login)
	if err != nil {
		return nil, fmt.Errorf("%w (%s): %w", ErrLogin, role, err)
	}
	return optionsFor(role, signIn, cmp.Or(login.InboxPrefix, inbox)), nil
}

func optionsFor(role Role, signIn nats.Option, inbox string) []nats.Option {
	return []nats.Option{
		signIn,
		nats.Name("guardexec " + string(role)),
		nats.CustomInboxPrefix(inbox),
		nats.Timeout(dialDeadline),
		nats.FlusherTimeout(connectDeadline),
		nats.PingInterval(5 * time.Second),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.IgnoreAuthErrorAbort(),
		// The default handler prints to stderr, which belongs to the guarded command.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
}

func signInWith(login config.Login) (signIn nats.Option, inbox string, err error) {
	path := string(cmp.Or(login.Creds, login.NKey))
	if path == "" {
		return nil, "_INBOX.guardexec", nil
	}
	pair, err := ReadLogin(path)
	if err != nil {
		return nil, "", err
	}
	publicKey, err := pair.PublicKey()
	if err != nil {
		return nil, "", err
	}
	if login.Creds == "" {
		return nats.Nkey(publicKey, pair.Sign), InboxOf(publicKey), nil
	}
	token := func() (string, error) {
		data, err := textfile.Read(path, maxLoginSize)
		if err != nil {
			return "", err
		}
		return nkeys.ParseDecoratedJWT(data)
	}
	return nats.UserJWT(token, pair.Sign), InboxOf(publicKey), nil
}

// dial adds the context and the overall deadline that nats.Connect lacks.
func dial(ctx context.Context, url string, options []nats.Option) (*nats.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectDeadline)
	defer cancel()
	type result struct {
		conn *nats.Conn
		err  error
	}
	done := make(chan result)
	go func() {
		conn, err := nats.Connect(url, options...)
		select {
		case done <- result{conn, err}:
		case <-ctx.Done():
			conn.Close()
		}
	}()
	select {
	case dialled := <-done:
		return dialled.conn, dialled.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func explain(err error, servers string, role Role) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, nats.ErrAuthorization):
		return fmt.Errorf("%w: %s %w of the %s", ErrUnreachable, servers, ErrRefused, role)
	}
	return fmt.Errorf("%w: %s: %w", ErrUnreachable, servers, err)
}

// Probe reports whether the existing NATS lets this machine in, in the first
// role that it has a login for.
func Probe(ctx context.Context, cfg *config.Config) error {
	roles := Roles()
	role := roles[max(0, slices.IndexFunc(roles, func(role Role) bool { return role.Configured(cfg.NATS) }))]
	conn, err := ConnectIfRunning(ctx, cfg, role)
	conn.Close()
	return err
}
