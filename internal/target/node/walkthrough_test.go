package node

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheWalkThroughForATeamWorksAsWritten(t *testing.T) {
	output := walkThrough(t, "../../../docs/team.md")
	if strings.Count(output, "\ndeployed\n") != 1 || !strings.Contains(output, "team.deploy") ||
		!strings.Contains(output, "refused the login") || strings.Contains(output, "UNVERIFIED") {
		t.Fatalf("the walk-through printed:\n%s", output)
	}
}

func TestATeamMadeByHandWorks(t *testing.T) {
	output := walkThrough(t, "testdata/handmade.md")
	if strings.Count(output, "\ndeployed\n") != 1 || strings.Contains(output, "an-example-token") ||
		!strings.Contains(output, "secret.accessed") || strings.Contains(output, "UNVERIFIED") {
		t.Fatalf("the walk-through printed:\n%s", output)
	}
}

// walkThrough runs a page's blocks, each as the accounts in its first line.
func walkThrough(t *testing.T, path string) (output string) {
	s := newSite(t)
	page, err := os.ReadFile(path)
	check(t, err)
	drop := filepath.Join(s.dir, "drop")
	check(t, os.Mkdir(drop, 0o777))
	check(t, os.Chmod(drop, 0o777))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer free.Close()
	for _, name := range []string{"admin", "build", "laptop", "alice", "bob"} {
		a := s.add(name)
		a.Env = append(a.Env, "NATS="+free.Addr().String(), "DROP="+drop, "ADDRESS="+free.Addr().String())
	}
	s.accounts["admin"].standInForNATS()

	for _, block := range regexp.MustCompile("(?s)```sh\n# (.*?)(, left running)?\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		for name := range strings.SplitSeq(block[1], ", ") {
			a, script := s.accounts[name], block[3]
			if block[2] != "" || strings.Contains(script, "--listen") {
				free.Close()
			}
			if block[2] == "" {
				output += a.expect(script, 0, "(?s).*")
				continue
			}
			last := strings.LastIndex(strings.TrimSpace(script), "\n") + 1
			server := a.start(script[:last] + "exec " + script[last:])
			if server.Await(t, "(nats|tls)://"); strings.Contains(script, "--node") {
				eventually(t, "the node was ready", func() bool { return strings.Contains(server.String(), "the node is ready") })
			}
		}
	}
	return output
}

// standInForNATS gives the account a nats-server, which is this binary. Only the
// test's own user can reach that, so the account becomes that user's.
func (a *account) standInForNATS() {
	self, err := os.Executable()
	check(a.T, err)
	if a.owner != nil {
		a.owner.Uid, a.owner.Gid = 0, 0
	}
	a.write("bin/nats-server", fmt.Sprintf("#!/bin/sh\nGUARDEXEC_TEST_NATS_CONFIG=$2 exec %q\n", self))
}
