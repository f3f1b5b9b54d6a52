package console_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/css"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

var screenshots = flag.String("screenshots", "", "`directory` to save pictures of the pages in")

type browser struct {
	t   testing.TB
	ctx context.Context
}

// chromium is the one browser that all tests share. It starts on first use.
var chromium struct {
	once  sync.Once
	ctx   context.Context
	err   error
	close func()
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.close != nil {
		chromium.close()
	}
}

// newBrowser opens a window of the test's own.
func newBrowser(t testing.TB) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("chromium is not installed")
	}
	chromium.once.Do(func() {
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
			// The rest spare the CPU: fewer processes and frames, and none of the pages that make up the browser's own window.
			chromedp.Flag("disable-features", "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton,"+
				"SpareRendererForSitePerProcess,BackForwardCache,RenderDocument,Translate,OptimizationHints,MediaRouter"),
			chromedp.Flag("enable-features", "NetworkServiceInProcess2"), chromedp.Flag("disable-site-isolation-trials", true),
			chromedp.Flag("renderer-process-limit", "1"), chromedp.Flag("disable-software-rasterizer", true), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("force-prefers-reduced-motion", true), chromedp.Flag("fake-vsync-rate", "5"), chromedp.Flag("kiosk", true), chromedp.WindowSize(400, 300))
		ctx, closeProcess := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, closeTab := chromedp.NewContext(ctx)
		chromium.ctx, chromium.err, chromium.close = ctx, chromedp.Do(ctx), func() { closeTab(); closeProcess() }
	})
	if chromium.err != nil {
		t.Fatal(chromium.err)
	}
	// A tab behind another would be throttled, and take no keys.
	ctx, cancel := context.WithTimeout(chromium.ctx, 8*time.Minute)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithNewWindow(true))
	t.Cleanup(func() {
		closeTab()
		cancel()
	})
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1180, 720))
	if _, err := chromedp.Call(ctx, css.Disable, cdp.Empty{}); err != nil { // it would fetch and report each style sheet
		t.Fatal(err)
	}
	return b
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

// load navigates. Only that needs reports of the page's traffic, which cost more than the traffic.
func (b browser) load(navigation chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, enabled := chromedp.Call(b.ctx, network.Enable, network.EnableParams{})
	b.do(navigation)
	if _, disabled := chromedp.Call(b.ctx, network.Disable, cdp.Empty{}); enabled != nil || disabled != nil {
		b.t.Fatal(enabled, disabled)
	}
}

func (b browser) value(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return text
}

// see waits until a visible element that matches the selector holds the text.
func (b browser) see(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.textContent.includes(%q))", selector, text))
}

// until waits within the page, which costs far less than asking it again and again.
func (b browser) until(condition string) {
	b.t.Helper()
	const wait = `new Promise((resolve) => {
		const deadline = Date.now() + 90000;
		(function check() { (%s) ? resolve(true) : Date.now() > deadline ? resolve(false) : setTimeout(check, 100); })();
	})`
	if held, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf(wait, condition), chromedp.EvalAwaitPromise)); !held {
		b.t.Fatalf("never true (%v): %s\nin:\n%s", err, condition, b.value("document.body.innerText"))
	}
}

// visit goes to another page of the console without loading it anew.
func (b browser) visit(page string) {
	b.t.Helper()
	b.value(fmt.Sprintf("location.hash = %q", page))
}

// answer presses a key once the request's buttons are ready.
func (b browser) answer(id, key string) {
	b.t.Helper()
	b.see("#card:has(button.primary:enabled) h1", id)
	b.do(chromedp.KeyEvent(key))
}

// confirm presses Ctrl+Enter.
func (b browser) confirm() {
	b.t.Helper()
	b.do(chromedp.KeyEvent("\r", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
}

// look checks that the page fits a desktop and a phone, and saves pictures if asked.
func (b browser) look(name string) {
	b.t.Helper()
	for _, screen := range []struct {
		scheme        string
		width, height int64
	}{{"dark", 320, 640}, {"light", 1180, 720}} {
		b.do(chromedp.EmulateViewport(screen.width, screen.height))
		if b.value("document.documentElement.scrollWidth > innerWidth") == "true" {
			b.t.Errorf("%s is wider than %d pixels", name, screen.width)
		}
		if *screenshots != "" {
			media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}}}
			if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
				b.t.Fatal(err)
			}
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			if err := errors.Join(err, os.WriteFile(filepath.Join(*screenshots, name+"-"+screen.scheme+".png"), picture, 0o644)); err != nil {
				b.t.Fatal(err)
			}
		}
	}
}

func TestAnApproverWorksTheQueueInABrowser(t *testing.T) {
	t.Parallel()
	b, user := newBrowser(t), testbin.NewUser(t)
	console := user.Command("console")
	b.load(chromedp.Navigate(testbin.Start(t, console).Await(t, `(http://\S+)\n`)))
	b.see("#queue-empty", "Nothing is waiting")
	b.look("empty")

	user.Write(t, "project/release.sh", "#!/bin/sh\nset -e\ndeploy web --region eu\n")
	user.Write(t, "bin/kubectl", "#!/bin/sh\n")
	first, firstID := user.Ask(t, "--agent", "release-bot", "--description", "Ship the login fix",
		"-c", "./release.sh && kubectl -n prod rollout restart deploy/web")
	second, secondID := user.Ask(t, "--agent", "release-bot", "-c", "deploy docs")
	const hostile = "deploy '<img src=x onerror=document.title=1></pre><script>document.title=1</script>\u202egnp.exe\u200b'"
	third, thirdID := user.Ask(t, "--description", "<b>safe</b>\u2066", "-c", hostile)
	b.see("#count", "3")
	b.see("#card mark", "kubectl -n prod")
	b.see("#card:has(button.primary:enabled) .script", "deploy web --region eu")
	b.look("queue")
	b.answer(firstID, "a")
	b.confirm()
	if first.Wait() != 0 {
		t.Errorf("the approved run: %s", first)
	}

	b.answer(secondID, "g")
	b.see("#always-scope", "deploy docs")
	b.look("always")
	b.confirm()
	if second.Wait() != 0 {
		t.Errorf("the granted run: %s", second)
	}

	b.see("#card h1", thirdID)
	b.look("hostile")
	escaped := strings.NewReplacer("\u202e", `\u202e`, "\u200b", `\u200b`).Replace(hostile)
	if got := b.value(`document.querySelector(".command").textContent`); got != escaped {
		t.Errorf("the command is shown as %q", got)
	}
	if b.value(`document.querySelector("#queue-page :is(b, script, img[onerror])")`) != "null" ||
		strings.ContainsAny(b.value("document.body.textContent"), "\u202e\u200b\u2066") {
		t.Error("markup or a hidden character reached the page")
	}
	b.do(chromedp.Click("#card button.danger:enabled"), chromedp.SendKeys(`#deny-dialog input`, "a bad idea\r"))
	if third.Wait() != 77 || !strings.Contains(third.String(), ": a bad idea") {
		t.Errorf("the denied run: %s", third)
	}

	if err := console.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	b.see("#banner", "Disconnected")
}
