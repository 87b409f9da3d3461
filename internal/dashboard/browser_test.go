package dashboard_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/lockstep/lockstep/internal/dashboard"
)

var screenshots = flag.String("screenshots", "", "a `directory` to fill with pictures of the page, which takes half a minute more")

// patience ends a test that is stuck. None should come near it.
const patience = time.Minute

// tab is the dashboard in Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// open shows a member's page. A script error, a breach of the content policy or a
// request to anywhere else fails the test.
func open(t *testing.T, address string) tab {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("this test needs chromium in PATH")
	} else if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.NoSandbox, chromedp.StartTimeout(patience),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true))
	ctx, expire := context.WithTimeout(context.Background(), 2*patience)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var watching sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		expire()
		watching.Wait()
	})

	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	watching.Go(func() {
		for message, err := range messages {
			if err == nil && !strings.Contains(message.Text, "net::ERR_") { // the member may be stopped
				t.Errorf("the console says: %v (%s)", message, message.URL)
			}
		}
	})
	watching.Go(func() {
		for sent, err := range requests {
			if err == nil && !strings.HasPrefix(sent.Request.URL, "http://"+address+"/lockstep/") {
				t.Errorf("the page asked for %s", sent.Request.URL)
			}
		}
	})
	page := tab{t, ctx}
	page.check(chromedp.Do(ctx, chromedp.EmulateViewport(1100, 690), chromedp.Navigate("http://"+address+dashboard.Path)))
	return page
}

func (p tab) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func evaluate[T any](p tab, format string, args ...any) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	p.check(err)
	return value
}

// await waits for a JavaScript expression to be true.
func (p tab) await(format string, args ...any) {
	p.t.Helper()
	condition := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(patience); !evaluate[bool](p, "Boolean(%s)", condition); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("gave up waiting for %s on:\n%s", condition, evaluate[string](p, "document.body.innerText"))
		}
	}
}

// awaitText waits until an element's visible text, with single spaces, matches a pattern.
func (p tab) awaitText(selector, pattern string) {
	p.t.Helper()
	p.await(`[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && new RegExp(%q).test((e.innerText ?? e.textContent).replace(/\s+/g, " ").trim()))`, selector, pattern)
}

func (p tab) prefer(scheme string) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	p.check(err)
}

// linger lets the charts grow, if there are pictures to take.
func (p tab) linger(d time.Duration) {
	if *screenshots != "" {
		time.Sleep(d)
	}
}

func (p tab) photograph(name string) {
	p.t.Helper()
	if *screenshots != "" {
		picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
		p.check(err)
		p.check(os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}
