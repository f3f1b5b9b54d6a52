package console_test

import (
	"encoding/base64"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

// BenchmarkPageWithFiveThousandPending searches a real broker's queue in the browser.
func BenchmarkPageWithFiveThousandPending(t *testing.B) {
	const pending, agents = 5000, 50
	user, server := testbin.NewUser(t), testnats.Start(t, "")
	user.Write(t, ".config/guardexec/config.toml", "[nats]\nurl = '"+server.URL+"'\n")
	testbin.Start(t, user.Command("serve")).Await(t, `(serving)`)
	_, id := user.Ask(t, "-c", "deploy web")
	conn, err := nats.Connect(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	model, err := broker.NewClient(conn).Get(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	var submits sync.WaitGroup
	for agent := range agents {
		submits.Go(func() {
			for i := agent; i < pending-1; i += agents {
				request := *model.Request
				request.ID, request.Requester.Agent = fmt.Sprintf("%08x", i+1), fmt.Sprint("agent", agent)
				request.Scope, request.Similar, request.SimilarInSession = "", "", "" // they name the first key
				request.Command += fmt.Sprintf(" --shard s%d.", i)
				signed, err := request.Sign(machineKey("crowd"))
				if err == nil {
					header := nats.Header{wire.SignatureHeader: {base64.StdEncoding.EncodeToString(signed.Signature)}}
					_, err = wire.Call[broker.Status](t.Context(), conn, &nats.Msg{Subject: wire.Submit + request.ID, Data: signed.Bytes, Header: header})
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	if submits.Wait(); t.Failed() {
		return
	}

	b, start := newBrowser(t), time.Now()
	b.load(chromedp.Navigate(startConsole(t, user).String()))
	b.see("#queue-matching", "5,000 pending")
	opening := time.Since(start)
	b.look("crowd")
	for i := 0; t.Loop(); i++ {
		shard := fmt.Sprintf("s%d.", (4321+i)%(pending-1))
		b.enter("#queue-search", shard)
		b.see("#card .command", shard)
	}
	t.ReportMetric(opening.Seconds(), "s-to-open")
}
