package node

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/service"
)

func TestANodeThatIsNotThereIsAnErrorAndNothingRunsLocally(t *testing.T) {
	m := newTeam(t)
	const command = ` -c 'echo ran >> runs'`
	m.caller.expect("guardexec run --target node --node other"+command, 125, "node other cannot be reached: it is not connected")
	m.caller.expect("guardexec run --target node --node other -c 'git push'", 125, "nobody was asked: node other cannot be reached")
	m.caller.expect("guardexec run --target node"+command, 125, "add --node NAME")
	m.caller.expect("guardexec run --target node --node '*'"+command, 125, "not a node's name")
	alone := m.add("alone")
	alone.expect("$run"+command+" || ls", 0, "nats.url is not set[^\n]*\n$")
	alone.expect("guardexec nodes --json", 0, `^\[\]`)
	m.expectRuns(0)
}

func TestKillingTheNodeInMidRunNeitherHangsTheCallerNorRepeatsTheCommand(t *testing.T) {
	m := newTeam(t)
	run, ended := m.startLasting()
	check(t, m.serving.signal(syscall.SIGKILL))
	m.serving.Wait()
	m.serving = m.node.serve()
	m.caller.finish(run, 255, "contact was lost with node build.*was not sent again")
	ended()
	m.expectRuns(1)

	run, ended = m.startLasting()
	check(t, m.serving.signal(syscall.SIGTERM))
	m.caller.finish(run, 128+int(syscall.SIGTERM), "the node is stopping")
	ended()
	m.expectRuns(2)
}

func TestKillingNATSInMidRunEndsBothSides(t *testing.T) {
	m := newTeam(t)
	run, ended := m.startLasting()
	m.nats.Kill()
	m.caller.finish(run, 255, "contact was lost with node build")
	ended()
	m.expectRuns(1)
}

func TestACommandEndsWithItsCaller(t *testing.T) {
	m := newTeam(t)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		run, ended := m.startLasting()
		check(t, run.signal(signal))
		ended()
	}
	m.node.expect("guardexec audit show --json", 0, `"failure":"aborted"`)
}

func TestInputThatIsCutShortNeverLooksWhole(t *testing.T) {
	m := newTeam(t)
	m.node.configure("[run]\ngrace = \"500ms\"\n")
	run := m.caller.start(`exec $run -c 'trap "" TERM; cat; echo ran >> runs'`)
	_, err := io.WriteString(run.stdin, "part\n")
	check(t, err)
	run.Await(t, "part")
	check(t, run.signal(syscall.SIGKILL))
	eventually(t, "the command ended", func() bool {
		records, _ := m.node.shell("guardexec audit show --json").Output()
		return strings.Contains(string(records), `"exec.finished"`)
	})
	m.expectRuns(0)
}

func TestASignalEndsTheWaitForANodeThatDoesNotAnswer(t *testing.T) {
	m := newTeam(t)
	silent := m.connect(m.node, service.Node)
	dials, err := silent.SubscribeSync(dialSubject("silent", ""))
	check(t, errors.Join(err, silent.Flush()))
	run := m.caller.start("exec guardexec run --target node --node silent -- true")
	_, err = dials.NextMsg(patience)
	check(t, err)
	check(t, run.signal(syscall.SIGTERM))
	m.caller.finish(run, 125, "nothing ran: stopped by the signal terminated")
}

func TestAMemberThatIsNotListedDoesNotSpoilItsPool(t *testing.T) {
	m := newTeam(t)
	m.join("unlisted", service.Node).serve()
	m.caller.expect(`for i in 1 2 3 4 5 6 7 8; do $run -c 'echo ran >> runs'; done`, 0, "^$")
	m.expectRuns(8)
	m.join("admin", service.Broker).expect("guardexec nodes | grep -c online", 0, "^2\n$")
}

func TestARunOutlastsAReconnectionAndCanBeCancelled(t *testing.T) {
	m := newTeam(t)
	client, err := Caller{Config: m.caller.config()}.Dial(t.Context(), "build", "")
	check(t, err)
	defer client.Close()
	order, err := client.Begin()
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	output, stdout := io.Pipe()
	go func() {
		defer cancel()
		for range 2 {
			_, _ = io.CopyN(io.Discard, output, 4<<20)
			_ = client.conn.ForceReconnect()
		}
		go func() { _, _ = io.Copy(io.Discard, output) }()
	}()
	result, err := order.Run(ctx, Run{Request: []byte(`{"command": "echo ran >> runs; yes"}`)}, Streams{Stdout: stdout, Event: func(json.RawMessage) {}})
	stdout.Close()
	if err != nil || !strings.Contains(string(result), "its caller cancelled it") {
		t.Fatalf("got %s, %v", result, err)
	}
	m.expectRuns(1)
}

func (m *team) connect(a *account, role service.Role) *nats.Conn {
	conn, err := service.ConnectIfRunning(m.Context(), a.config(), role)
	check(m.T, err)
	m.Cleanup(conn.Close)
	return conn
}

func TestARecordedRequestCanBeNeitherReadNorReplayed(t *testing.T) {
	m := newTeam(t)
	tap, recording := m.connect(m.node, service.Broker), make(chan *nats.Msg, 10000)
	_, err := tap.ChanSubscribe("guardexec.node.build.link.*", recording)
	check(t, err)
	check(t, tap.Flush())
	m.caller.expect(`$run -c 'echo ran >> runs'`, 0, "")
	check(t, tap.Flush())
	var packets [][]byte
	for len(recording) > 0 {
		packet := <-recording
		if strings.Contains(string(packet.Data), "echo ran") {
			t.Fatal("the request travels in the clear")
		}
		if packet.Data[0] == packetData {
			packets = append(packets, packet.Data)
		}
	}
	replay := func() {
		replayer := &Client{conn: m.connect(m.caller, service.Requester)}
		var hello greeting
		eventually(t, "the node answered", func() bool {
			hello, err = replayer.ring(t.Context(), dialSubject("build", ""))
			return err == nil
		})
		for _, packet := range packets {
			check(t, replayer.conn.Publish(hello.Link, packet))
		}
		m.serving.Await(t, "a caller failed the handshake.*(authentication failed|packet)")
		m.expectRuns(1)
	}
	replay()
	check(t, m.serving.signal(syscall.SIGKILL))
	m.serving.Wait()
	m.serving = m.node.serve()
	replay()
}

func TestNobodyElseCanAnswerAsTheNode(t *testing.T) {
	m := newTeam(t)
	for _, subject := range []string{dialSubject("build", ""), "guardexec.node.build.link.*", "_INBOX.>"} {
		requester := m.connect(m.caller, service.Requester)
		_, err := requester.SubscribeSync(subject)
		check(t, errors.Join(err, requester.Flush()))
		if !errors.Is(requester.LastError(), nats.ErrPermissionViolation) {
			t.Errorf("a requester may listen on %s", subject)
		}
	}
	check(t, m.serving.signal(syscall.SIGTERM))
	m.serving.Wait()
	m.join("unlisted", service.Node).serve()
	m.caller.expect(`$run -- true`, 125, `which \[\[nodes\]\] does not list`)
}
