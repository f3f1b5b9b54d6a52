package auditlog

import (
	"context"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/guardexec/guardexec/internal/testing/testnats"
)

// ahead is a stream whose leader has one more message than the replica that serves its consumers.
type ahead struct{ jetstream.Stream }

func (s ahead) CachedInfo() *jetstream.StreamInfo {
	info := *s.Stream.CachedInfo()
	info.State.LastSeq++
	return &info
}

func (s ahead) GetLastMsgForSubject(context.Context, string) (*jetstream.RawStreamMsg, error) {
	return &jetstream.RawStreamMsg{Sequence: s.CachedInfo().State.LastSeq}, nil
}

func TestWhatALaggingReplicaLacksIsNotPassedOver(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	machine := f.machine(t)
	write(t, machine, 2, "true")
	flush(t, machine)
	stream, err := f.js.Stream(t.Context(), recordStream)
	check(t, err)
	all, takeAll := span{subjects: []string{hostSubjects("")}}, func(jetstream.Msg, *jetstream.MsgMetadata) bool { return true }
	at, more, err := scan(t.Context(), ahead{stream}, all, takeAll)
	if at != 2 || !more || err != nil {
		t.Fatalf("it got to %d; more: %t, %v", at, more, err)
	}
	all.after = at
	if at, _, err = scan(t.Context(), ahead{stream}, all, takeAll); err == nil || !strings.Contains(err.Error(), "behind its leader") {
		t.Errorf("with nothing new on the replica it got to %d, %v", at, err)
	}
}

func TestARecordAndAPagePastHalfAMegabyteOfPayloadAreRead(t *testing.T) {
	t.Parallel()
	url := testnats.Start(t, "max_payload: 512KB").URL
	broker, machine := machineOn(t, url), machineOn(t, url)
	broker.Service.Broker = true
	serve(t, broker)
	write(t, machine, 1, strings.Repeat("\x01", 90<<10))
	write(t, machine, 8, strings.Repeat("x", 80<<10))
	flush(t, machine)
	eachArrivedOnce(t, machine)
}
