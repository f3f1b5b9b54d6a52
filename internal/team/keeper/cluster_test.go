package keeper

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

func TestATeamMovesToAClusterAndOutlastsItsAdminsService(t *testing.T) {
	boss := founded(t)
	second, alice := boss.admit("second", "--role", "broker"), boss.admit("alice")
	boss.forbid("forbidden")
	second.user.StopService()

	var urls []string
	var held []net.Listener
	for i := range 3 {
		held = append(held, must(net.Listen("tcp", "127.0.0.1:0")))
		urls = append(urls, "tls://"+held[i].Addr().String())
	}
	cert, key := testnats.Certificate(t)
	boss.user.StopService()
	boss.user.Write(t, configFile, fmt.Sprintf("[nats]\nurl = %q\nca = %q\nreplicas = 3\n", strings.Join(urls, ","), cert))
	moved := boss.token("team", "init")
	printed := boss.want(0, "(?s).*", "team", "nats")
	testnats.StartClusterOf(t, func(i int) string {
		settings := printed
		if i > 0 { // these servers name the second broker
			settings = strings.Replace(strings.Replace(settings, " issuer:", " ## issuer:", 1), " # issuer:", " issuer:", 1)
		}
		must(0, held[i].Close())
		return fmt.Sprintf("listen: %q\ntls { cert_file: %q, key_file: %q, timeout: 10 }\n%s", held[i].Addr(), cert, key, settings)
	})
	testbin.Start(t, boss.user.Command("serve")).Await(t, "serving")
	eventually(t, "the second broker followed", func() bool { return second.user.Command("join", moved).Run() == nil })
	testbin.Start(t, second.user.Command("serve")).Await(t, "serving")
	// Each server gets one of her connections.
	var open []*nats.Conn
	for _, url := range urls {
		server, login := boss.config().Team.Document.Server, must(service.ReadLogin(alice.dirs.TeamDir().Login(alice.config().Team.Invitation)))
		server.URL = url
		eventually(t, url+" let her in", func() bool {
			conn, err := service.ConnectAs(t.Context(), server, "test", login)
			if err == nil {
				t.Cleanup(conn.Close)
				open = append(open, conn)
			}
			return err == nil
		})
	}
	wantRights(t, open[2], map[string]bool{"pub guardexec.audit.alice.x": true, "pub guardexec.audit.bob.x": false, "pub $JS.API.INFO": false})
	alice.want(0, "is in the team", "join", moved)

	bob := boss.admit("bob")
	eventually(t, "the policy was on the cluster", func() bool { return bob.user.Command("policy", "bundle", "status").Run() == nil })
	bob.want(77, "team.no", "check", "-c", "forbidden")
	alice.want(0, "", "approve", bob.ask("deploy one"))
	bob.want(0, "deployed", "run", "--wait", "0", "-c", "deploy one")

	// A broker that misses the removal must not let her in afterwards.
	second.user.StopService()
	eventually(t, "she was removed", func() bool { return boss.user.Command("team", "remove", "alice").Run() == nil })
	for i, conn := range open {
		eventually(t, "her connection to "+urls[i]+" was closed", func() bool { return !conn.IsConnected() })
		conn.Close()
	}
	boss.user.StopService()
	testbin.Start(t, second.user.Command("serve")).Await(t, "serving")
	eventually(t, "the second broker stood in", func() bool { return bob.user.Command("approvals").Run() == nil })
	alice.want(75, "", "approvals")
}
