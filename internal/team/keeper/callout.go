package keeper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/service/serverapi"
	"github.com/guardexec/guardexec/internal/team"
)

// The accounts that an existing NATS has for a team.
const (
	teamAccount    = "GUARDEXEC"
	calloutAccount = "GUARDEXEC_AUTH"
)

const (
	calloutSubject = "$SYS.REQ.USER.AUTH"
	// pingSubject and the two after it find the servers, list a login's connections on one, and close one.
	pingSubject        = "$SYS.REQ.SERVER.PING.IDZ"
	connectionsSubject = "$SYS.REQ.SERVER.%s.CONNZ"
	kickSubject        = "$SYS.REQ.SERVER.%s.KICK"

	// newsPatience is how long an unknown key waits for a document that may be on its way.
	newsPatience   = 500 * time.Millisecond
	systemDeadline = 2 * time.Second
	// pingSilence is the pause after which every server is taken to have answered.
	pingSilence = 300 * time.Millisecond
)

func calloutKeys(cfg *config.Config) (service.CalloutKeys, error) {
	login, err := service.ReadLogin(cfg.Dirs.TeamDir().Login(cfg.Team.Invitation))
	if err != nil {
		return service.CalloutKeys{}, err
	}
	keys, _, err := service.CalloutKeysOf(login)
	return keys, err
}

// callout answers the auth callout of the servers that name this broker's key as their issuer.
// Each server can name another broker, so no key is shared and no one broker is needed.
type callout struct {
	keys     service.CalloutKeys
	self     team.Member
	dir      team.Dir
	caughtUp func() bool
}

func serveCallout(ctx context.Context, instance *service.Instance, caughtUp *atomic.Bool) error {
	cfg := instance.Config
	if !isBroker(cfg) || cfg.Team.Document.Server.Embedded() {
		return nil
	}
	keys, err := calloutKeys(cfg)
	if err != nil {
		return err
	}
	conn, err := service.ConnectAs(ctx, cfg.Team.Document.Server, "auth callout", keys.Responder)
	if err != nil {
		return fmt.Errorf("%w; `guardexec team nats` prints what the servers must have", err)
	}
	defer conn.Close()
	instance.StayWhile(func() bool { return true })
	c := callout{keys, cfg.Team.Self, cfg.Dirs.TeamDir(), func() bool { return caughtUp.Load() || cfg.Team.Admin() }}
	if _, err := conn.Subscribe(calloutSubject, func(message *nats.Msg) {
		go func() {
			if response, err := c.answer(message.Data); err != nil {
				instance.Log.Warn("cannot answer an auth callout", "error", err)
			} else if response != "" {
				_ = message.Respond([]byte(response)) // the client tries again
			}
		}()
	}); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// answer returns the signed response to a callout, or "" for one that is not this broker's to judge.
func (c callout) answer(data []byte) (string, error) {
	request, err := jwt.DecodeAuthorizationRequestClaims(string(data))
	if err != nil || request.Subject != c.self.Callout.Issuer {
		return "", err
	}
	key := request.ConnectOptions.Nkey
	// A broker that was away may not know who has been removed. It needs its own login to find out.
	if !c.caughtUp() && key != c.self.Login {
		return "", nil
	}
	document := c.dir.Current()
	for deadline := time.Now().Add(newsPatience); time.Now().Before(deadline); document = c.dir.Current() {
		if _, known := document.Member(key); known || document.Invitation(key) != nil {
			break
		}
		time.Sleep(newsPatience / 10)
	}
	response := jwt.NewAuthorizationResponseClaims(request.UserNkey)
	response.Audience = request.Server.ID
	if user, ok := service.SignInTo(document, key, []byte(request.ClientInformation.Nonce), request.ConnectOptions.SignedNonce); !ok {
		response.Error = "not a member of the team"
	} else if response.Jwt, err = claimsOf(request.UserNkey, user).Encode(c.keys.Issuer); err != nil {
		return "", err
	}
	return response.Encode(c.keys.Issuer)
}

func claimsOf(subject string, user serverapi.User) *jwt.UserClaims {
	claims := jwt.NewUserClaims(subject)
	claims.Name, claims.Audience = user.Name, teamAccount
	claims.Pub = jwt.Permission{Allow: user.Publish.Allow, Deny: user.Publish.Deny}
	claims.Sub = jwt.Permission{Allow: user.Subscribe.Allow, Deny: user.Subscribe.Deny}
	if !user.Expires.IsZero() {
		claims.Expires = user.Expires.Unix()
	}
	return claims
}

// evict closes the connections of some logins.
func evict(ctx context.Context, instance *service.Instance, logins []string) (err error) {
	cfg := instance.Config
	if cfg.Team.Document.Server.Embedded() {
		if cfg.Team.Admin() {
			for _, login := range logins {
				err = errors.Join(err, instance.Evict(login))
			}
		}
		return err
	}
	keys, err := calloutKeys(cfg)
	if err != nil {
		return err
	}
	conn, err := service.ConnectAs(ctx, cfg.Team.Document.Server, "system account", keys.System)
	if err != nil {
		return err
	}
	defer conn.Close()
	servers, err := serversOf(conn)
	for _, server := range servers {
		for _, login := range logins {
			if failure := evictFrom(conn, server, login); failure != nil {
				err = errors.Join(err, failure)
				break
			}
		}
	}
	return err
}

func serversOf(conn *nats.Conn) (ids []string, err error) {
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, err
	}
	if err := conn.PublishRequest(pingSubject, replies.Subject, nil); err != nil {
		return nil, err
	}
	for patience := systemDeadline; ; patience = pingSilence {
		reply, err := replies.NextMsg(patience)
		if errors.Is(err, nats.ErrTimeout) && len(ids) > 0 {
			return ids, nil
		}
		var server struct{ ID string }
		if err == nil {
			err = json.Unmarshal(reply.Data, &server)
		}
		if err != nil {
			return ids, fmt.Errorf("asking the system account for the servers: %w", err)
		}
		ids = append(ids, server.ID)
	}
}

func evictFrom(conn *nats.Conn, server, login string) error {
	reply, err := conn.Request(fmt.Sprintf(connectionsSubject, server), fmt.Appendf(nil, `{"auth":true,"user":%q}`, login), systemDeadline)
	if err != nil {
		return err
	}
	var found struct {
		Data  struct{ Connections []struct{ CID uint64 } }
		Error *struct{ Description string }
	}
	if err := json.Unmarshal(reply.Data, &found); err != nil {
		return err
	} else if found.Error != nil {
		return errors.New(found.Error.Description)
	}
	for _, connection := range found.Data.Connections {
		if _, err := conn.Request(fmt.Sprintf(kickSubject, server), fmt.Appendf(nil, `{"cid":%d}`, connection.CID), systemDeadline); err != nil {
			return err
		}
	}
	return nil
}

// ServerSettings is what the operator of an existing NATS adds to each server's configuration.
func ServerSettings(document *team.Document) string {
	var issuers, callouts, systems, exempt []string
	for _, member := range document.Members {
		if !member.Active() || !member.Has(team.Broker) {
			continue
		}
		issuers = append(issuers, fmt.Sprintf("issuer: %s # %s", member.Callout.Issuer, member.Name))
		exempt = append(exempt, member.Callout.Responder)
		callouts = append(callouts, fmt.Sprintf("    { nkey: %s } # %s\n", member.Callout.Responder, member.Name))
		systems = append(systems, fmt.Sprintf("    { nkey: %s, permissions: { # %s\n      publish: [%q, %q, %q], subscribe: [%q] } }\n",
			member.Callout.System, member.Name, pingSubject, fmt.Sprintf(connectionsSubject, "*"), fmt.Sprintf(kickSubject, "*"), service.InboxOf(member.Callout.System)+".>"))
	}
	return fmt.Sprintf(`accounts {
  %[1]s: { jetstream: enabled }
  %[2]s: { users: [
%[3]s  ] }
  # If there is a system account already, add these users to that.
  SYS: { users: [
%[4]s  ] }
}
system_account: SYS
authorization {
  timeout: 5
  auth_callout {
    # Each server names one broker, which admits its clients. Spread them over the brokers.
    %[5]s
    account: %[2]s
    auth_users: [%[6]s]
    allowed_accounts: [%[1]s]
  }
}
`, teamAccount, calloutAccount, strings.Join(callouts, ""), strings.Join(systems, ""), strings.Join(issuers, "\n    # "), strings.Join(exempt, ", "))
}
