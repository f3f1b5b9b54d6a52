package node

import (
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/service"
)

func TestOnASharedNATSOnlyAJobsOwnLoginHearsItsOutput(t *testing.T) {
	m := newTeam(t)
	other, own := m.connect(m.node, service.Requester), m.connect(m.caller, service.Requester)
	common, err := other.SubscribeSync("guardexec.job.>")
	check(t, err)
	private, err := own.SubscribeSync(own.Opts.InboxPrefix + ".job.>")
	check(t, err)
	check(t, other.Flush())
	check(t, own.Flush())
	m.caller.expect("guardexec run --background --watch hello -c 'echo hello'", 0, "")
	for range []string{"match", "exit"} {
		heard, err := common.NextMsg(patience)
		check(t, err)
		if strings.Contains(string(heard.Data), "hello") {
			t.Fatalf("another machine heard %s", heard.Data)
		}
		whole, err := private.NextMsg(patience)
		check(t, err)
		if !strings.Contains(string(whole.Data), "hello") {
			t.Errorf("its own login heard only %s", whole.Data)
		}
	}
}
