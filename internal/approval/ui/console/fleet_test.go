package console_test

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/nats-io/nats.go"

	"github.com/guardexec/guardexec/internal/approval/sshkey"
	"github.com/guardexec/guardexec/internal/approval/wire"
	"github.com/guardexec/guardexec/internal/team/fleet"
	"github.com/guardexec/guardexec/internal/testing/testbin"
	"github.com/guardexec/guardexec/internal/testing/testnats"
)

func machineKey(name string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", name))
}

func reportAs(t *testing.T, conn *nats.Conn, name string, report fleet.Report) {
	t.Helper()
	text, _ := json.Marshal(report)
	key := machineKey(name)
	data, _ := json.Marshal(struct {
		Key, Report string
		Signature   []byte
	}{sshkey.Of(key), string(text), ed25519.Sign(key, append([]byte("guardexec-fleet-v1\n"), text...))})
	if _, err := wire.Call[struct{}](t.Context(), conn, &nats.Msg{Subject: "guardexec.fleet.report", Data: data}); err != nil {
		t.Fatal(err)
	}
}

func TestTheFleetPageListsSearchesAndPages(t *testing.T) {
	t.Parallel()
	b, user, url := newBrowser(t), testbin.NewUser(t), testnats.Start(t, "").URL
	settings := fmt.Sprintf("[nats]\nurl = %q\n[approvals]\nrevoked_keys = [%q]\n", url, sshkey.Of(machineKey("contractor")))
	list := func(name, key string) { settings += fmt.Sprintf("[[requesters]]\nname = %q\nkey = %q\n", name, key) }
	list("desk", strings.TrimSpace(user.Must(t, "key", "show", "--requester")))
	for _, name := range []string{"build", "contractor"} {
		list(name, sshkey.Of(machineKey(name)))
	}
	for i := range 50 {
		list(fmt.Sprintf("runner-%03d", i), sshkey.Of(machineKey(fmt.Sprint(i))))
	}
	user.Write(t, ".config/guardexec/config.toml", settings)
	user.Must(t, "install", "claude-code")
	user.Must(t, "key", "new")
	b.load(chromedp.Navigate(startConsole(t, user).String() + "#fleet"))
	b.see("#fleet tr.active", "claude-code")

	conn, err := nats.Connect(url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	reportAs(t, conn, "build", fleet.Report{
		Host: "ci-7", User: "ci", Platform: "linux/arm64", Version: "1.4.0", Policy: "sha256:50d858e0985ecc7f", Bundle: 12, Agents: []string{"codex"}, Unshipped: 42,
	})
	const hostile = "<img src=x onerror=alert(1)>\u202e\x1b[2J"
	reportAs(t, conn, "stranger", fleet.Report{Host: hostile, User: hostile, Version: hostile, Policy: hostile, Agents: []string{hostile}, Problem: hostile})
	b.do(chromedp.Click(`a[href="#grants"]`))
	b.see("#grants-page", "")
	b.do(chromedp.Click(`a[href="#fleet"]`))
	b.see("#fleet-range", "1 to 50 of 54")
	b.see("#fleet tr.removed", "contractor")
	b.see("#fleet tr:has(.chip.ask) .name", `<img src=x onerror=alert(1)>\u202e`)
	if b.value(`document.querySelector("#fleet img")`) != "null" || strings.ContainsAny(b.value("document.body.textContent")+user.Must(t, "fleet"), "\u202e\x1b") {
		t.Error("markup or a hidden character reached the page or the terminal")
	}
	b.look("fleet")

	b.do(chromedp.Click("#fleet-next"))
	b.see("#fleet tr.unreported", "runner-049")
	b.do(chromedp.SendKeys("#fleet-text", "codex"))
	b.see("#fleet-groups", "1 in all1 active0 quiet0 unreported1 behind")
	b.see("#fleet strong", "42")
}
