package approval_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
)

func (m *machine) ticketHoldsText(id string) bool {
	data, err := os.ReadFile(filepath.Join(m.dirs.State, "approvals", "closed", id))
	var ticket broker.Entry
	return err != nil || json.Unmarshal(data, &ticket) != nil || len(ticket.Signed.Bytes) > 0
}

func TestARefusedTicketLosesItsTextAndStillAnswersARetry(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	request := command("mysql -phunter2 -e 'drop table a'")
	id := m.pending(request)
	must(m.client().Vote(m.Context(), id, m.entry(id).Deny("no").Sign(keyOf("alice"))))
	eventually(t, "the ticket lost its text", func() bool { return !m.ticketHoldsText(id) })
	if again := m.expect(m.try(request), guardexec.StatusDenied, "denied"); again.Approval.ID != id {
		t.Errorf("the retry became request %s", again.Approval.ID)
	}
}

func TestAnApprovedTicketLosesItsTextWhenItExpires(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "[approvals]\nexpiry = '5s'\n"+listing("alice"))
	id := m.pending(command("mysql -phunter2 -e 'drop table a'"))
	// On a busy machine the vote may be late, and the ticket must then lose its text too.
	_, _ = m.client().Vote(m.Context(), id, m.entry(id).Allow().Sign(keyOf("alice")))
	eventually(t, "the ticket lost its text", func() bool { return !m.ticketHoldsText(id) })
}

func TestNoGrantIsOfferedForAScriptThatTheRequestRewrites(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	m.rule("ask", "python3", "")
	m.write("project/s/t/x.py", "print(1)\n")
	for rest, offered := range map[string]bool{
		`find . -name '*.py' -exec sed -i s/1/2/ {} +`:    false,
		`find s/t -name 'x.*' -exec sed -i s/1/2/ {} \;`:  false,
		`find . -name '*.py' | xargs sed -i s/1/2/`:       false,
		`shopt -s globstar; sed -i s/1/2/ **/*.py`:        false,
		`sed -i s/1/2/ s/*/[!a].py`:                       false,
		`sed -i s/1/2/ "$(date)"`:                         false,
		`sed -i s/1/2/ *.py`:                              true,
		`find docs -name '*.py' -exec sed -i s/1/2/ {} +`: true,
	} {
		request := m.entry(m.pending(command("python3 s/t/x.py; " + rest))).Request
		if (request.Scope != "") != offered {
			t.Errorf("%s: the scope is %q (%s)", rest, request.Scope, request.NoGrant)
		}
	}
}
