package approval_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

// startTeamNATS starts a cluster with mutual TLS and a login, with the shipped
// permissions, for each role. It returns guardexec's settings for it.
func startTeamNATS(t *testing.T) (servers []testnats.Server, settings string) {
	cert, key := testnats.Certificate(t)
	var users, logins string
	for _, role := range service.Roles() {
		seed := filepath.Join(t.TempDir(), "seed")
		users += role.ServerEntry(must(service.NewLogin(seed)))
		logins += fmt.Sprintf("[nats.%s]\nnkey = %q\n", role, seed)
	}
	servers = testnats.StartCluster(t, fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 30 }\n"+
		"authorization { timeout: 30, users: [\n%[3]s] }", cert, key, users))
	urls := []string{servers[0].URL, servers[1].URL, servers[2].URL}
	return servers, fmt.Sprintf("[nats]\nurl = %q\nreplicas = 3\nca = %q\ncert = %[2]q\nkey = %q\n%s", strings.Join(urls, ","), cert, key, logins)
}

func startBroker(t *testing.T, settings string) *exec.Cmd {
	user := testbin.NewUser(t)
	user.Write(t, configFile, settings)
	serve := user.Command("serve")
	if err := serve.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = serve.Process.Kill()
		_ = serve.Wait()
	})
	return serve
}

func TestAClusterLosesNothingAndRunsNothingTwiceWhenItsLeaderAndABrokerDie(t *testing.T) {
	t.Parallel()
	servers, settings := startTeamNATS(t)
	settings += listing("alice", "bob")
	doomed := startBroker(t, settings)
	startBroker(t, settings)
	m := newMachine(t, settings+"[service]\nbroker = false\n")
	m.rule("ask", "git", `, "quorum": 2`)
	client := m.client()
	eventually(t, "a broker answered", func() bool {
		_, err := client.Pending(t.Context())
		return err == nil
	})
	halfWay := m.pending(command("git push origin half-way"))
	m.approve(halfWay, "alice")
	admin := must(service.Connect(t.Context(), m.config(), service.Broker))
	defer admin.Close()
	cluster := must(must(jetstream.New(admin)).Stream(t.Context(), "GUARDEXEC_APPROVALS")).CachedInfo().Cluster
	if len(cluster.Replicas) != 2 {
		t.Fatalf("the stream has %d followers", len(cluster.Replicas))
	}

	const workers, each = 4, 6
	var finished atomic.Int64
	var load sync.WaitGroup
	for worker := range workers {
		load.Go(func() {
			for i := range each {
				request := command(fmt.Sprintf("git push origin topic-%d-%d", worker, i))
				if runs := raceForApproval(m, client, request); runs != 1 {
					t.Errorf("%s may run %d times", request.Command, runs)
				}
				if finished.Add(1) == workers*each/3 {
					servers[must(strconv.Atoi(cluster.Leader))].Kill()
					_ = doomed.Process.Kill()
				}
			}
		})
	}
	load.Wait()

	if left := must(client.Pending(t.Context())); len(left) != 1 || len(left[0].Status.Votes) != 1 {
		t.Fatalf("%d requests are left", len(left))
	}
	m.approve(halfWay, "bob")
	m.expect(m.try(command("git push origin half-way")), guardexec.StatusAuthorized, "approved")
}

// raceForApproval has two callers wait on one request, approves it, and counts
// those that may run. Like an agent, a caller retries if it meets an outage.
func raceForApproval(m *machine, client *broker.Client, request guardexec.Request) (runs int) {
	var id string
	var callers []func() guardexec.Result
	eventually(m, "both callers waited", func() bool {
		if joined, finish := m.start(request, guardexec.AuthorizeOptions{}); joined != "" {
			id, callers = joined, append(callers, finish)
		}
		return len(callers) == 2
	})
	// Only votes that are not stored are sent again, so a lost one would stall the test.
	for votes, person := range []string{"alice", "bob"} {
		eventually(m, "the vote was stored", func() bool {
			entry, err := client.Get(context.Background(), id)
			if err == nil && len(entry.Status.Votes) < votes {
				m.Errorf("request %s has lost a vote", id)
			} else if err == nil && len(entry.Status.Votes) == votes {
				_, err = client.Vote(context.Background(), id, entry.Allow().Sign(keyOf(person)))
			}
			return err == nil
		})
	}
	for _, finish := range callers {
		if finish().Status == guardexec.StatusAuthorized {
			runs++
		}
	}
	return runs
}

func TestAnOperatorsNATSAcceptsACredentialsFile(t *testing.T) {
	t.Parallel()
	operator, user := must(nkeys.CreateOperator()), must(nkeys.CreateUser())
	account, system := must(nkeys.CreateAccount()), must(nkeys.CreateAccount())
	claims := jwt.NewAccountClaims(must(account.PublicKey()))
	claims.Limits.DiskStorage = jwt.NoLimit
	server := testnats.Start(t, fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: { %[2]s: %q, %s: %q }",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)),
		must(system.PublicKey()), must(jwt.NewAccountClaims(must(system.PublicKey())).Encode(operator)),
		claims.Subject, must(claims.Encode(operator))))
	creds := must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed())))
	path := filepath.Join(t.TempDir(), "user.creds")
	if err := os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(string(creds), "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	m := newMachine(t, fmt.Sprintf("[nats]\nurl = %q\ncreds = %q\n%s", server.URL, path, listing("alice")))
	m.approve(m.pending(command("git push")), "alice")
	m.expect(m.try(command("git push")), guardexec.StatusAuthorized, "approved")
}
