package approval_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

// backUp copies the files of the ledger that match, and returns what puts them back and unspends every nonce.
func (m *machine) backUp(pattern string, edit func([]byte) []byte) (restore func()) {
	dir, saved := filepath.Join(m.dirs.State, "approvals"), map[string][]byte{}
	for _, path := range must(filepath.Glob(filepath.Join(dir, pattern))) {
		if data, err := os.ReadFile(path); err == nil {
			saved[must(filepath.Rel(m.home, path))] = edit(data)
		}
	}
	return func() {
		for _, kind := range []string{"spent", "closed"} {
			if err := os.RemoveAll(filepath.Join(dir, kind)); err != nil {
				m.Fatal(err)
			}
		}
		for path, data := range saved {
			m.write(path, string(data))
		}
	}
}

// approveAndAwait returns once the approval lies on the machine's disk.
func (m *machine) approveAndAwait(id string) {
	m.approve(id, "alice")
	eventually(m, "the answer was taken in", func() bool {
		_, err := os.Stat(filepath.Join(m.dirs.State, "approvals", "open", id))
		return err != nil
	})
}

func TestARestoreBringsNoUsedApprovalBack(t *testing.T) {
	t.Parallel()
	m := newMachine(t, listing("alice"))
	// A restore may rewrite every file, or only those that differ.
	for i, pattern := range []string{"*/*", "closed/*"} {
		request := command(fmt.Sprint("deploy ", i))
		id := m.pending(request)
		m.approveAndAwait(id)
		restore := m.backUp(pattern, func(data []byte) []byte { return data })
		m.expect(m.try(request), guardexec.StatusAuthorized, "approved")
		restore()
		again := m.pending(request)
		m.approveAndAwait(again)
		m.expect(m.try(request), guardexec.StatusAuthorized, "approved")
	}
}

func TestASharedBrokerStopsAnApprovalThatASnapshotBroughtBack(t *testing.T) {
	t.Parallel()
	server := testnats.Start(t, "")
	m := newMachine(t, fmt.Sprintf("[nats]\nurl = %q\n%s", server.URL, listing("alice")))
	m.awaitBroker()
	// Without its anchor, a ticket passes for the original as that of a snapshot would.
	snapshot := func(data []byte) []byte { return regexp.MustCompile(`,"anchor":\d+`).ReplaceAll(data, nil) }
	request := command("deploy")
	id := m.pending(request)
	asPending := m.backUp("open/*", snapshot)
	m.approveAndAwait(id)
	asApproved := m.backUp("closed/*", snapshot)
	m.expect(m.try(request), guardexec.StatusAuthorized, "approved")
	eventually(t, "the broker heard of the run", func() bool {
		outcome := m.entry(id).Status.Outcome
		return outcome != nil && outcome.Fate == broker.Started
	})
	for name, restore := range map[string]func(){"approved": asApproved, "pending": asPending} {
		restore()
		if result := m.try(request); result.Status != guardexec.StatusPending {
			t.Errorf("restored as %s: got %s: %s", name, result.Status, result.Reason)
		}
	}
}
