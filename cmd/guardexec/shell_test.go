package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// sshd runs in inetd mode as the client's proxy, so no port is opened.
func TestAsAForceCommandItGuardsWhatAnSSHClientSends(t *testing.T) {
	t.Parallel()
	const sshd = "/usr/sbin/sshd"
	testbin.Need(t, sshd, "ssh", "ssh-keygen")
	testbin.NeedAccount(t)
	user := testbin.NewUser(t)
	key := user.Home + "/key"
	if output, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	user.Write(t, "sshd_config", fmt.Sprintf(`HostKey %[1]s
AuthorizedKeysFile %[1]s.pub
StrictModes no
PermitUserRC no
SetEnv HOME=%[2]s
ForceCommand cd %[3]s && exec %[4]s -c
`, key, user.Home, user.Project, testbin.Path(t)))
	server := sshd + " -i -e -f " + user.Home + "/sshd_config"
	if os.Getuid() == 0 { // sshd then wants a directory that only its service makes
		server = "bwrap --dev-bind / / --tmpfs /run --dir /run/sshd " + server
	}
	ssh := func(command ...string) (string, int) {
		cmd := exec.Command("ssh", append([]string{
			"-F", "none", "-T", "-i", key, "-o", "IdentityAgent=none", "-o", "BatchMode=yes", "-o", "LogLevel=error",
			"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null",
			"-o", "ProxyCommand=" + server, "localhost",
		}, command...)...)
		cmd.Env, cmd.Stdin = user.Env, strings.NewReader("input\n")
		output, _ := cmd.CombinedOutput() // the status is returned
		return string(output), cmd.ProcessState.ExitCode()
	}
	if output, status := ssh("cat; exit 3"); !strings.Contains(output, "input\n") || status != 3 {
		t.Errorf("an allowed command gave %d: %s", status, output)
	}
	if output, status := ssh("LD_PRELOAD=/none.so touch made"); status != 77 {
		t.Errorf("a denied command gave %d: %s", status, output)
	}
	if output, status := ssh(); status != 125 || !strings.Contains(output, "no interactive shell") {
		t.Errorf("a login gave %d: %s", status, output)
	}
}
