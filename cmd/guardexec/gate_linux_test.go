package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func expectRun(t *testing.T, cmd *exec.Cmd, status int, says string) {
	t.Helper()
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(output), says) {
		t.Errorf("%q: %v, want status %d and %q in:\n%s", cmd.Args, cmd.ProcessState, status, says, output)
	}
}

func TestAGoBuildAndTestDoNotNoticeTheGate(t *testing.T) {
	t.Parallel()
	settings, err := exec.Command("go", "env", "GOROOT", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	root, cache, _ := strings.Cut(strings.TrimSpace(string(settings)), "\n")
	u := testbin.NewUser(t)
	u.Env = append(u.Env, "PATH="+root+"/bin:/usr/bin:/bin", "GOCACHE="+cache, "GOTOOLCHAIN=local", "GOPROXY=off")
	u.Write(t, ".config/go/telemetry/mode", "off")
	u.Write(t, "project/go.mod", "module demo\n")
	u.Write(t, "project/main.go", "package main\n\nfunc main() {}\n")
	u.Write(t, "project/main_test.go", "package main\n\nimport \"testing\"\n\nfunc TestMainReturns(*testing.T) { main() }\n")
	expectRun(t, u.Command("run", "--wait", "0", "-c", "go build && go test"), 0, "PASS")
}

func TestWithoutSeccompTheGateWarnsOrRefuses(t *testing.T) {
	t.Parallel()
	testbin.Need(t, "bwrap")
	bwrap, _ := exec.LookPath("bwrap")
	u := testbin.NewUser(t)
	filter, _ := binary.Append(nil, binary.NativeEndian, []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SECCOMP, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	})
	onOldKernel := func(args ...string) *exec.Cmd {
		cmd := u.Command(args...)
		cmd.Path, cmd.Args = bwrap, append([]string{"bwrap", "--dev-bind", "/", "/", "--seccomp", "0"}, cmd.Args...)
		cmd.Stdin = strings.NewReader(string(filter))
		return cmd
	}
	expectRun(t, onOldKernel("run", "-c", "true"), 0, "the exec gate is unavailable")
	expectRun(t, onOldKernel("check", "--enforced", "-c", `rm "$(./pick)"`), 75, "value.unknown")
	u.Write(t, ".config/guardexec/config.toml", `gate = "required"`)
	expectRun(t, onOldKernel("run", "-c", "true"), 125, `gate = "required"`)
}

// ordinaryUser returns a user without privilege, and a way to run guardexec as that user.
func ordinaryUser(t *testing.T) (*testbin.User, func(args ...string) *exec.Cmd) {
	u := testbin.NewUser(t)
	// Writing over these later keeps their owner.
	u.Write(t, ".config/guardexec/config.toml", "")
	u.Write(t, "project/Makefile", "all:\n\t-@$(shell echo git) push\n")
	if os.Getuid() != 0 {
		return u, u.Command
	}
	const nobody = 65534
	copied := filepath.Join(u.Home, "bin/guardexec")
	setUp := exec.Command("sh", "-ec", `cp "$1" "$2"; chmod a+rx .. ../..; chown -R 65534 .`, "sh", testbin.Path(t), copied)
	setUp.Dir = u.Home
	if output, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	command := func(args ...string) *exec.Cmd {
		cmd := u.Command(args...)
		cmd.Path, cmd.SysProcAttr = copied, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		return cmd
	}
	t.Cleanup(func() { _ = command("stop").Run() })
	return u, command
}

func TestAnApprovedSudoRunsWithoutTheGateForAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	testbin.Need(t, "sudo")
	u, command := ordinaryUser(t)
	const show = "grep NoNewPrivs /proc/self/status"
	expectRun(t, command("run", "-c", show), 0, "NoNewPrivs:\t1")
	expectRun(t, command("run", "--wait", "0", "-c", "make"), 75, "the exec gate stopped git push")

	// The branch is never taken, so sudo itself does not run.
	const text = "test -e absent && sudo true; " + show
	output, _ := command("run", "--wait", "0", "-c", text).CombinedOutput()
	_, id, _ := strings.Cut(string(output), "guardexec approve ")
	id, _, _ = strings.Cut(id, "\n")
	expectRun(t, command("approve", id, "allow-once"), 0, "")
	expectRun(t, command("run", "--wait", "0", "-c", text), 0, "NoNewPrivs:\t0")

	u.Write(t, ".config/guardexec/config.toml", `gate = "required"`)
	expectRun(t, command("run", "--wait", "0", "-c", text), 125, "sudo could not gain privilege")
}

func TestTheSandboxHoldsForAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	testbin.Need(t, "bwrap")
	u, command := ordinaryUser(t)
	u.Write(t, ".config/guardexec/config.toml", "[sandbox]\nbackend = \"bwrap\"\n")
	expectRun(t, command("run", "-c", "git commit --allow-empty -m first"), 0, "first")
	expectRun(t, command("run", "--wait", "0", "-c", "make"), 75, "the exec gate stopped git push")
	expectRun(t, command("run", "--", "perl", "-e", `open F, ">../outside" or die $!`), int(unix.EROFS), "--elevated")
}

func TestWhatTheGateKeepsAProgramFromDoingIsNamed(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("dropping privilege needs root")
	}
	testbin.Need(t, "setpriv", "perl")
	u, command := ordinaryUser(t)
	u.Write(t, "project/drop.pl", `$< = $> = 65534; exec "/bin/true"`)
	asInAContainer := u.Command("run", "--", "perl", "drop.pl")
	asInAContainer.Env = testbin.NewUser(t).Env
	asInAContainer.Path, _ = exec.LookPath("setpriv")
	asInAContainer.Args = append([]string{"setpriv", "--bounding-set", "-sys_ptrace"}, asInAContainer.Args...)
	expectRun(t, asInAContainer, 125, "--cap-add SYS_PTRACE")

	program, err := os.ReadFile("/bin/false")
	if err != nil {
		t.Fatal(err)
	}
	u.Write(t, "project/confine", string(program))
	if err := os.Chmod(filepath.Join(u.Project, "confine"), os.ModeSetuid|0o755); err != nil {
		t.Fatal(err)
	}
	expectRun(t, command("run", "--wait", "0", "-c", "./confine || exit 1"), 1, "confine is set-user-ID")
}

// BenchmarkGate runs a loop of 500 execs with the gate and without it, in turn,
// and reports the ratio of the times.
func BenchmarkGate(b *testing.B) {
	for name, argument := range map[string]string{"same": "", "distinct": "$i"} {
		b.Run(name, func(b *testing.B) {
			gated, ungated := testbin.NewUser(b), testbin.NewUser(b)
			ungated.Write(b, ".config/guardexec/config.toml", `gate = "off"`)
			loop := fmt.Sprintf("for i in $(seq 500); do /bin/true %s; done", argument)
			spent := map[*testbin.User]time.Duration{}
			for b.Loop() {
				for _, u := range []*testbin.User{gated, ungated} {
					start := time.Now()
					if output, err := u.Command("run", "--wait", "0", "-c", loop).CombinedOutput(); err != nil || len(output) > 0 {
						b.Fatalf("%v\n%s", err, output)
					}
					spent[u] += time.Since(start)
				}
			}
			b.ReportMetric(float64(spent[gated])/float64(spent[ungated]), "gated/ungated")
			b.ReportMetric(float64((spent[gated]-spent[ungated]).Microseconds())/float64(b.N)/500, "µs/exec")
		})
	}
}
