package node

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/testing/testnats"
)

func TestALinkDeliversEachByteOnceAndInOrderThoughMessagesAreLostAndRepeated(t *testing.T) {
	t.Parallel()
	conn, err := nats.Connect(testnats.Start(t, "").URL, nats.Timeout(patience))
	check(t, err)
	defer conn.Close()
	seen := 0
	var held []byte
	_, err = conn.Subscribe("unreliable", func(message *nats.Msg) {
		switch seen++; {
		case seen == 3:
			held = message.Data
		case seen%5 == 0:
			_, _ = conn.Publish("receiver", held), conn.Publish("receiver", message.Data)
			fallthrough
		default:
			_ = conn.Publish("receiver", message.Data)
		}
	})
	check(t, err)
	sender, err := listen(conn, "sender")
	check(t, err)
	defer sender.Close()
	receiver, err := listen(conn, "receiver")
	check(t, err)
	defer receiver.Close()
	defer receiver.closeAfter(patience).Stop()
	sender.start("unreliable")
	receiver.start("sender")

	sent, received := make([]byte, 3*window+17), make([]byte, 3*window+17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() { _, _ = sender.Write(sent) }()
	_, err = io.ReadFull(receiver, received)
	check(t, err)
	if !bytes.Equal(sent, received) {
		t.Fatal("the bytes differ")
	}
}
