package node

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/guardexec/guardexec/internal/service"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func TestARunOnANodeBehavesAsALocalOne(t *testing.T) {
	m := newTeam(t)
	m.node.write("project/only-there/file", "")
	uid := strconv.Itoa(os.Getuid())
	if m.node.owner != nil {
		uid = fmt.Sprint(m.node.owner.Uid)
	}
	expect := m.caller.expect
	expect(`LOCAL=1 $run --cwd only-there --env A=b -c 'id -u; ls; echo "$A-$LOCAL"; exit 7'`, 7, "^"+uid+"\nfile\nb-\n$")
	expect(`$run -c 'echo 1; echo 2 >&2; echo 3'`, 0, "^1\n2\n3\n$")
	expect(`$run --json -c 'echo out; echo err >&2'`, 0, `"status":"completed".*"stdout":"out\\n","stderr":"err\\n"`)
	expect(`$run --events -- echo hi`, 0, `^{"type":"decision".*\n{"type":"started".*\n{"type":"output".*\n{"type":"result".*\n$`)
	expect(`head -c 9000000 /dev/urandom > sent; $run -- cat < sent | cmp - sent`, 0, "^$")
	expect(`$run -- head -c 10 < /dev/zero | wc -c`, 0, `^\s*10\n$`)
	expect(`set -o pipefail; $run -- yes | head -1`, 128+int(syscall.SIGPIPE), "^y\n$")
	expect(`$run -- echo unwritable 1</dev/null`, 0, "some output was lost: .*bad file descriptor")
	expect(`$run -c 'true &' 2>&1 | grep -c request.ampersand`, 0, "^1\n$")
	expect(`$run --timeout 100ms -- sleep 600`, 124, "on node build: the command was ended at its timeout")
	expect(`$run --pty --json -c 'test -t 0 && echo terminal'`, 0, `"stdout":"terminal`)

	expect(`$run --json --auto-background 1ms -c 'echo early; sleep 1' | grep -o '"jobId":"[0-9a-f]*"' | cut -d'"' -f4 | xargs guardexec logs -f`, 0, "^early\n$")

	keyboard, terminal, err := pty.Open()
	check(t, err)
	defer keyboard.Close()
	defer terminal.Close()
	attended := m.caller.shell(`$run --pty -- true`)
	attended.Stdin = terminal
	m.caller.finish(running{Process: testbin.Start(t, attended)}, 125, "a node cannot attach this terminal")

	trapping := m.caller.start(`exec $run -c 'trap "echo caught; exit 3" USR1; echo ready; while sleep 0.1; do :; done'`)
	trapping.Await(t, "ready")
	check(t, trapping.signal(syscall.SIGUSR1))
	m.caller.finish(trapping, 3, "caught")

	id := expect(`guardexec audit show --json | tail -1`, 0, `"event":"exec.finished".*"node":"build".*"nodeRequestId":"(\w+)"`)
	m.node.expect(`guardexec audit show --json | tail -1`, 0, `"requestId":"`+id+`".*"agent":"laptop"`)
}

func TestARunInTheBackgroundLeavesTheTerminalToTheForeground(t *testing.T) {
	m := newTeam(t)
	keyboard, terminal, err := pty.Open()
	check(t, err)
	defer keyboard.Close()
	defer terminal.Close()
	_, err = keyboard.WriteString("first\nsecond\n")
	check(t, err)
	// A shell's wait returns 128+SIGTTIN for a job that was stopped.
	shell := m.caller.shell(`set -m; $run -- sleep 0.5 & wait $!; read -r line; echo "shell $line"; $run -c 'read -r line; echo "node $line"'`)
	shell.Stdin, shell.SysProcAttr.Setsid, shell.SysProcAttr.Setctty = terminal, true, true
	shell.Args[2] = "exec 2>&0; " + shell.Args[2] // bash controls jobs through its stderr
	m.caller.finish(running{Process: testbin.Start(t, shell)}, 0, "^shell first\nnode second\n$")
}

func TestASlowReaderHoldsTheCommandBack(t *testing.T) {
	m := newTeam(t)
	// The timeout ends the command while nothing is read, and what was on its way is then counted.
	run := m.caller.start(`exec 3<&0; $run --timeout 1s -- cat /dev/zero 2>/dev/null </dev/null | { read -r <&3; wc -c; }`)
	eventually(t, "the command timed out", func() bool {
		records, _ := m.node.shell("guardexec audit show --json").Output()
		return strings.Contains(string(records), `"failure":"timeout"`)
	})
	_, err := fmt.Fprintln(run.stdin)
	check(t, err)
	if size, _ := strconv.Atoi(m.caller.finish(run, 0, `\d+`)); size == 0 || size > 3<<20 {
		t.Fatalf("%d bytes were on their way", size)
	}
}

func TestBothPoliciesMustAllow(t *testing.T) {
	m := newTeam(t)
	const rule = "package guardexec.command\ndeny contains {\"rule\": %q, \"reason\": \"no\"} if %s\n"
	m.node.write(".config/guardexec/policy/own.rego", fmt.Sprintf(rule, "node.no", `{ input.command.program == "date"; input.request.agent == "laptop:bot" }`))
	m.caller.write(".config/guardexec/policy/own.rego", fmt.Sprintf(rule, "caller.no", `{ input.command.program == "uname"; input.request.node == "build" }`))
	m.caller.expect(`$run --agent bot -c 'echo ran >> runs; date'`, 77, `(?s)on node build: .*node\.no`)
	m.caller.expect(`$run -c 'echo ran >> runs; uname'`, 77, `caller\.no`)
	m.caller.expect(`$run --cwd /etc -c 'true'`, 77, `(?s)on node build: .*request\.cwd`)
	m.expectRuns(0)

	m.caller.write("project/script.sh", "#!/bin/sh\nuname\n")
	m.caller.expect(`guardexec check --target node --node build -c ./script.sh`, 0, "allow")
	m.caller.expect(`guardexec check --target node --node build -c 'docker exec build make'`, 75, `build\.outside`)
	m.caller.expect(`guardexec policy input --enforced --target node --node build -c ls | tr -d ' \n'`, 0, `"gate":false,"masked":false,"offline":false,"run":true,"sandbox":false`)
	m.caller.expect(`guardexec check --target node --node build --env PATH=/tmp -c ls`, 77, "PATH")
}

func TestTheNodesOwnGateJudgesWhatACommandStarts(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the exec gate needs Linux")
	}
	m := newTeam(t)
	m.node.write(".config/guardexec/policy/own.rego", `package guardexec.command
deny contains {"rule": "node.no", "reason": "no"} if input.command.program == "uname"`)
	m.node.write("project/Makefile", "all:\n\t-$(shell echo uname)\n")
	m.caller.expect(`$run --json -- make`, 77, `"intercepted":\[{"status":"denied".*node\.no.*"command":"uname"`)
}

func TestARequesterUsesASecretThatItCannotRead(t *testing.T) {
	m := newTeam(t)
	for _, side := range []*account{m.node, m.caller} {
		side.configure("[secrets.TOKEN]\nprograms = [\"make\"]\n")
	}
	m.node.expect(`echo opensesame | guardexec secret set TOKEN`, 0, "")
	m.node.write("project/Makefile", "use:\n\t@echo $$TOKEN > used; echo $$TOKEN\nsplit:\n\t@printf 'open\\033[1msesame\\n'\n")
	outputs := m.caller.expect(`$run --secret TOKEN -- make use; $run --json --secret TOKEN -- make split`, 0, `(?s).*TOKEN.*\n.*"stdout":"[^"]*TOKEN.*`)
	if m.node.read("project/used") != "opensesame\n" || strings.Contains(outputs, "sesame") {
		t.Fatalf("the command got %q, and the caller %s", m.node.read("project/used"), outputs)
	}
	m.caller.expect(`$run --secret TOKEN -- printenv TOKEN`, 77, `secret\.print`)
	m.caller.expect(`grep -r opensesame ~`, 1, "^$")
	if m.caller.owner != nil {
		m.caller.expect("ls "+m.node.config().Dirs.SecretsDir(), 2, "Permission denied")
	}
}

func TestOnlyAnEnrolledRequesterIsServedAndOnlyWithItsOwnJobs(t *testing.T) {
	m := newTeam(t)
	stranger := m.join("stranger", service.Requester)
	stranger.expect(`$run --agent laptop -c 'echo ran >> runs'`, 125, "node build refuses: the requester key SHA256:.* is not enrolled")
	m.node.expect(`guardexec audit show --json`, 0, `"command.blocked".*is not enrolled`)
	m.expectRuns(0)

	job := m.caller.expect(`$run --background -- echo private`, 0, `(?m)^[0-9a-f]{8}$`)
	m.node.expect("guardexec key enrol other '"+stranger.key()+"' --requester", 0, "")
	stranger.expect(`$run -- true`, 0, "the key of node build .* was not checked")
	stranger.expect("guardexec logs --node build --agent laptop --session laptop "+job, 125, "no job")
	stranger.expect("guardexec ps --node build --json", 0, `^\[\]`)

	m.node.expect("guardexec key revoke '"+m.caller.key()+"'", 0, "")
	m.caller.expect(`$run -- true`, 125, "is not enrolled there, or is revoked")
}

func TestJobsOnAPoolAreFoundOnTheirMembers(t *testing.T) {
	m := newTeam(t)
	job := m.caller.expect(`$run --background -c 'read -r line; echo "got $line"; sleep 600'`, 0, `(?m)^[0-9a-f]{8}$`)
	t.Cleanup(func() { _ = m.node.shell("guardexec kill --all " + job).Run() })
	check(t, m.serving.signal(syscall.SIGTERM))
	m.serving.Wait()
	m.caller.expect("guardexec logs "+job, 125, "node build cannot be reached")
	m.addMember("second")
	m.caller.expect(`guardexec nodes`, 0, `(?s)absent +listed.*online +listed|online +listed.*absent +listed`)
	m.node.serve()

	expect := m.caller.expect
	expect(`guardexec nodes --json`, 0, `^\[({"name":"build",[^}]*"version":"[^"]+","policy":"sha256:[^}]*"lastContact":"2[^}]*"online":true[^}]*},?){2}\]`)
	expect("guardexec ps", 0, job+` +running .*\[node build\]`)
	expect("guardexec send "+job+" hello; guardexec wait "+job+" --for got", 0, "^got hello\n$")
	expect("guardexec wait --timeout 50ms "+job, 124, "still running")
	expect("guardexec logs --session other "+job, 125, "no job")
	expect("rm ~/.local/state/guardexec/nodes.json; guardexec nodes >/dev/null; guardexec logs --node build --tail 1 "+job, 0, "^got hello\n$")

	events, err := m.connect(m.caller, service.Requester).SubscribeSync("guardexec.job." + job + ".exit")
	check(t, err)
	expect("guardexec kill --node build "+job, 0, "has ended")
	event, err := events.NextMsg(patience)
	check(t, err)
	if strings.Contains(string(event.Data), "hello") {
		t.Fatalf("every requester heard %s", event.Data)
	}
}

func TestAQuorumOnANodeLeavesOutTheRequestersPersonAndARetryRedeemsItOnce(t *testing.T) {
	m := newTeam(t)
	second, _ := m.addMember("second")
	people := m.join("people", service.Approver)
	list := people.expect(`for p in alice bob carol; do guardexec key enrol $p "$(guardexec key new ~/$p 2>/dev/null)" --print; done`, 0, "(?s).*")
	for _, a := range []*account{m.node, second, people} {
		a.configure(list)
		a.write(".config/guardexec/policy/own.rego", `package guardexec.command
ask contains {"rule": "two", "reason": "needs two", "quorum": 2} if input.command.program == "date"`)
	}
	const request, pending = `$run --wait 0 -c 'echo ran; date'`, `(?s)not alice.*guardexec approve (\w{8})`
	id := m.caller.expect(request, 75, pending)
	people.expect("guardexec approve --key ~/alice "+id+" || echo refused", 0, "refused")
	people.expect("guardexec approve --key ~/bob "+id, 0, "")
	for range 3 {
		m.caller.expect(request, 75, "request "+id+" is still pending")
	}
	people.expect("guardexec approve --key ~/carol "+id, 0, "")
	m.caller.expect(request, 0, "^ran\n")

	waiting := m.caller.start(`$run -c 'echo ran; date'`)
	m.caller.expect("guardexec cancel "+waiting.Await(t, pending), 0, "is cancelled")
	m.caller.finish(waiting, 77, "was cancelled")

	job := m.caller.expect(`$run --background -c 'echo later; date'`, 75, `(?m)^[0-9a-f]{8}$`)
	id = m.caller.expect("guardexec ps", 0, `pending \(request (\w{8})`)
	people.expect("guardexec approve --key ~/bob "+id+" && guardexec approve --key ~/carol "+id, 0, "")
	m.caller.expect("guardexec logs -f "+job, 0, "^later\n")
}

func TestAnEnvEntryThatIsNotSentIsNamed(t *testing.T) {
	m := newTeam(t)
	m.caller.expect(`V=1 $run --env V=1 --env W=2 -c 'echo "[$V$W]"'; guardexec audit show`, 0,
		`(?s)\[2\].*counts as inherited: V\..*exec.started +node build`)
}
