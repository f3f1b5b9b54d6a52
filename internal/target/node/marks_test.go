package node

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestOnlyAMemberThatKeepsMarksIsToldWhose(t *testing.T) {
	for _, keeps := range []bool{false, true} {
		client := Client{keepsMarks: keeps}
		sent, err := json.Marshal(client.address(order{Op: opRun, Run: Run{Bounded: true, Marks: "s"}}))
		if err != nil || strings.Contains(string(sent), `"marks"`) != keeps {
			t.Errorf("keeps marks %t: sent %s (%v)", keeps, sent, err)
		}
	}
}

func TestANodeKeepsMarksThatNoRequestCanShed(t *testing.T) {
	m := newTeam(t)
	m.node.write(".config/guardexec/policy/once.rego", `package guardexec.command
mark contains "dated" if input.command.program == "date"
deny contains {"rule": "acme.once", "reason": "again"} if {
	input.command.program == "date"
	input.session.marks.dated
}
`)
	m.caller.expect(`$run -c date`, 0, ".")
	m.caller.expect(`echo '{"command": "date", "session": "new", "agent": "new"}' | $run --request -`, 77, "acme.once")
	m.caller.expect(`$run --session other -c date`, 0, ".")
	m.node.expect(`guardexec session show laptop:other`, 0, "dated: 1")
}
