package launcher_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func must(t *testing.T, argv ...string) {
	t.Helper()
	if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", argv, err, output)
	}
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for " + what)
		}
	}
}

// configure installs one of the documented settings, adapted by pairs of texts.
func configure(t *testing.T, u *testbin.User, name string, pairs ...string) {
	settings, err := os.ReadFile("../../../docs/launcher/" + name + ".toml")
	if err != nil {
		t.Fatal(err)
	}
	u.Write(t, ".config/guardexec/config.toml", "profile = \"permissive\"\n"+strings.NewReplacer(pairs...).Replace(string(settings)))
	u.Write(t, ".config/guardexec/policy/test.rego", "package guardexec.request\n\nwaive contains \"secret.use\"\n")
	u.Write(t, "project/sub dir/local", "")
}

func TestCommandsRunInAPodmanContainer(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("a container with no image needs root")
	}
	testbin.Need(t, "podman", "runc")
	t.Parallel()
	u, root, remote := testbin.NewUser(t), t.TempDir(), t.TempDir()
	for _, dir := range []string{"bin", "lib", "lib64", "sbin"} {
		must(t, "ln", "-s", "usr/"+dir, filepath.Join(root, dir))
	}
	name := "guardexec-test-" + rand.Text()
	podman := []string{"podman", "--runtime", "runc", "--cgroup-manager", "cgroupfs"}
	must(t, append(podman, "run", "-d", "--name", name, "--network", "none", "--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024",
		"-v", "/usr:/usr:ro", "-v", remote+":/workspace", "--rootfs", root, "/usr/bin/sleep", "600")...)
	t.Cleanup(func() { must(t, append(podman, "rm", "-f", "-t", "0", name)...) })
	configure(t, u, "podman", `"podman"`, `"`+strings.Join(podman, `", "`)+`"`, `"dev"`, `"`+name+`"`)
	behavesAsLocally(t, u, remote, "/workspace")

	must(t, append(podman, "stop", "-t", "0", name)...)
	failsAsALauncher(t, u)
}

func TestCommandsRunOnAnSSHHost(t *testing.T) {
	testbin.Need(t, "/usr/sbin/sshd", "ssh", "ssh-keygen")
	testbin.NeedAccount(t)
	if _, err := os.Stat("/run/sshd"); os.Getuid() == 0 && err != nil {
		must(t, "mkdir", "-p", "/run/sshd") // as root, sshd does not start without it
	}
	t.Parallel()
	u, dir, remote := testbin.NewUser(t), t.TempDir(), t.TempDir()
	account, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	key := filepath.Join(dir, "key")
	must(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address, port := free.Addr().String(), free.Addr().(*net.TCPAddr).Port
	free.Close()
	server := exec.Command("/usr/sbin/sshd", "-D", "-f", "/dev/null", "-h", key, "-o", "ListenAddress="+address, "-o", "PidFile=none",
		"-o", "AuthorizedKeysFile="+key+".pub", "-o", "StrictModes=no", "-o", "PermitUserRC=no", "-o", "SetEnv=HOME="+dir,
		"-o", fmt.Sprint("UsePAM=", map[bool]string{true: "yes", false: "no"}[os.Getuid() == 0]), "-o", "AuthenticationMethods=publickey")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() { _ = server.Process.Kill(); _ = server.Wait() }
	t.Cleanup(stop)
	await(t, "sshd", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	u.Write(t, "ssh_config", fmt.Sprintf("Host dev\nHostName 127.0.0.1\nPort %d\nUser %s\nIdentityFile %s\nIdentitiesOnly yes\nIdentityAgent none\n"+
		"StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel ERROR\nKexAlgorithms curve25519-sha256\n", port, account.Username, key))
	configure(t, u, "ssh", `"ssh"`, `"ssh", "-F", "`+u.Home+`/ssh_config"`, `"/workspace"`, `"`+remote+`"`)
	behavesAsLocally(t, u, remote, remote)

	stop()
	failsAsALauncher(t, u)
}

type result struct {
	Status, Stdout, Stderr, Reason, JobID string
	ExitCode                              int
	Warnings                              []string
}

func run(t *testing.T, u *testbin.User, args ...string) (r result) {
	t.Helper()
	output, _ := u.Command(append([]string{"run", "--json", "--wait", "0"}, args...)...).Output()
	if err := json.Unmarshal(output, &r); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return r
}

// inArgv reports whether any process has text in its arguments. This machine
// sees the processes of both sides.
func inArgv(text string) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if argv, _ := os.ReadFile(file); bytes.Contains(argv, []byte(text)) {
			return true
		}
	}
	return false
}

// behavesAsLocally takes the remote workspace by its path here and there.
func behavesAsLocally(t *testing.T, u *testbin.User, here, there string) {
	must(t, "mkdir", filepath.Join(here, "sub dir"))
	const awkward = "it's \"$(x)\" `y` \\ é\n~. !!"
	r := run(t, u, "--cwd", "sub dir", "--env", "NOTE="+awkward, "-c", `pwd; ls; printf %s "$NOTE"; echo oops >&2; exit 255`)
	if r.Status != "completed" || r.ExitCode != 255 || r.Stdout != there+"/sub dir\n"+awkward || r.Stderr != "oops\n" {
		t.Errorf("directory, environment and status: %+v", r)
	}

	input := make([]byte, 300_000)
	_, _ = rand.Read(input)
	cat := u.Command("run", "--", "cat")
	cat.Stdin = bytes.NewReader(input)
	if output, err := cat.Output(); err != nil || !bytes.Equal(output, input) {
		t.Errorf("%d bytes of %d came back: %v", len(output), len(input), err)
	}
	if r := run(t, u, "--pty", "-c", "test -t 0 && echo terminal"); strings.TrimSpace(r.Stdout) != "terminal" || r.ExitCode != 0 {
		t.Errorf("pty: %+v", r)
	}

	// The tree holds a process that leaves its session and one that ignores TERM.
	secret, nap := rand.Text(), fmt.Sprintf("300.%d", time.Now().UnixNano())
	script := fmt.Sprintf("#!/bin/sh\necho \"$DEMO_TOKEN\" > seen\nsetsid -f sleep %[1]s\ntrap '' TERM\nenv -i sleep %[1]s\n", nap)
	if err := os.WriteFile(filepath.Join(here, "tree"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	store := u.Command("secret", "set", "DEMO_TOKEN")
	store.Stdin = strings.NewReader(secret)
	if err := store.Run(); err != nil {
		t.Fatal(err)
	}
	running, gone := func() bool { return inArgv(nap) }, func() bool { return !inArgv(nap) }
	job := run(t, u, "--background", "--secret", "DEMO_TOKEN", "--", "./tree")
	if job.JobID == "" {
		t.Fatalf("no job: %+v", job)
	}
	await(t, "the job", running)
	if seen, _ := os.ReadFile(filepath.Join(here, "seen")); string(seen) != secret+"\n" || inArgv(secret) {
		t.Errorf("the secret must be in the environment (%q) and in no argv", seen)
	}
	if output, err := u.Command("kill", job.JobID).CombinedOutput(); err != nil {
		t.Errorf("kill: %v: %s", err, output)
	}
	await(t, "the end of the job's tree", gone)

	if r := run(t, u, "--timeout", "3s", "--", "sleep", nap); r.ExitCode != 124 || running() || len(r.Warnings) > 0 {
		t.Errorf("timeout: %+v", r)
	}

	caller := u.Command("run", "-c", "./tree")
	if err := caller.Start(); err != nil {
		t.Fatal(err)
	}
	await(t, "the command", running)
	_ = caller.Process.Kill()
	_ = caller.Wait()
	await(t, "the end of a killed caller's tree", gone)
}

func failsAsALauncher(t *testing.T, u *testbin.User) {
	if r := run(t, u, "-c", "true"); r.Status != "error" || !strings.Contains(r.Reason, "the launcher failed") {
		t.Errorf("with the other side gone: %+v", r)
	}
}
