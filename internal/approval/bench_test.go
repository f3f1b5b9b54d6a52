package approval_test

import (
	"encoding/json"
	"testing"

	"github.com/guardexec/guardexec"
	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// BenchmarkVoteToStart times a waiting guardexec, from the sending of a vote
// until its command has started.
func BenchmarkVoteToStart(b *testing.B) {
	user := testbin.NewUser(b)
	user.Write(b, configFile, listing("alice"))
	user.Write(b, "bin/deploy", "#!/bin/sh\n")
	m := &machine{TB: b, dirs: must(config.FindDirs(user.Env, config.Dirs{}))}
	user.Must(b, "approvals") // the service must be the binary's, not this test's
	client := m.client()
	for b.Loop() {
		b.StopTimer()
		run := user.Command("run", "--events", "-c", "deploy")
		events := json.NewDecoder(must(run.StdoutPipe()))
		await := func(wanted guardexec.EventType) (event guardexec.Event) {
			for event.Type != wanted {
				if err := events.Decode(&event); err != nil {
					b.Fatalf("no %s event: %v", wanted, err)
				}
			}
			return event
		}
		if err := run.Start(); err != nil {
			b.Fatal(err)
		}
		id := await(guardexec.EventPending).Approval.ID
		vote := must(client.Get(b.Context(), id)).Allow().Sign(keyOf("alice"))
		b.StartTimer()
		must(client.Vote(b.Context(), id, vote))
		await(guardexec.EventStarted)
		b.StopTimer()
		if err := run.Wait(); err != nil {
			b.Fatal(err)
		}
		b.StartTimer()
	}
}
