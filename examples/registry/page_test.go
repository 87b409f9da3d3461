package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

var screenshot = flag.String("screenshot", "", "write a picture of the page to this PNG `file`")

// need skips a test whose program is absent, except in CI.
func need(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("it needs %s, which is not on the PATH", program)
	}
	return path
}

func TestThePageShowsHealthAndKeepsTextAsText(t *testing.T) {
	chromium := need(t, "chromium")
	r := newRig(t)
	r.dev()
	r.expect(r.send("POST", "/services", `{"serviceId":"<b>orders","protocol":"http","address":"::1","port":80,"metadata":{"zone":"<i>b"},"check":`+lasting+"}"), "200 ")
	r.register("<b>orders", "b", 80, `{"interval":100}`)
	r.awaitAnswer("/services/summary", `"passing":1`)

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	browser, stop := chromedp.NewExecAllocator(r.ctx, options...)
	defer stop()
	tab, closeTab := chromedp.NewContext(browser)
	defer closeTab()
	await := func(script, text string) {
		t.Helper()
		for got := ""; !strings.Contains(got, text); r.pause(fmt.Sprintf("%q in %q", text, got)) {
			var err error
			got, err = chromedp.Run(tab, chromedp.Evaluate[string](script+"; document.body.innerText"))
			r.check(err)
		}
	}
	r.check(chromedp.Do(tab, chromedp.EmulateViewport(1200, 400), chromedp.Navigate(r.base)))
	await("", "1 of 2")
	await(`document.querySelector("a").click()`, "zone: <i>b")
	await("", "failing: its heartbeats stopped")
	if *screenshot != "" {
		picture, err := chromedp.Run(tab, chromedp.CaptureScreenshot())
		r.check(err)
		r.check(os.WriteFile(*screenshot, picture, 0o600))
	}
	r.deregister("<b>orders", "b")
	await("", "1 of 1")
}
