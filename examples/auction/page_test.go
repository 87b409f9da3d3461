package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/examples/auction/schema"
)

var screenshot = flag.String("screenshot", "", "write a picture of the bidding page to this PNG `file`")

// tab is a page in Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, ctx context.Context) tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("it needs Chromium: install the package chromium")
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
	})
	b := tab{t, ctx}
	b.check(err)
	b.do(chromedp.EmulateViewport(1200, 640))
	return b
}

func (b tab) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

// await waits until an element that is shown holds the text.
func (b tab) await(selector, text string) {
	b.t.Helper()
	read := fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent).join()`, selector)
	for last := ""; ; time.Sleep(10 * time.Millisecond) {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](read))
		if err != nil {
			b.t.Fatalf("%s holds %q, and not %q: %v", selector, last, text, err)
		}
		if last = strings.NewReplacer("\u2068", "", "\u2069", "").Replace(got); strings.Contains(last, text) {
			return
		}
	}
}

// submit types into a form's first field, and presses its button.
func (b tab) submit(form, text string) {
	b.t.Helper()
	b.do(chromedp.WaitEnabled(chromedp.CSS(form+" button")), chromedp.SendKeys(chromedp.CSS(form+" input"), text), chromedp.Click(chromedp.CSS(form+" button")))
}

// watchBothWays opens the gateway's own watch as text and as binary, and gives the types of the replies.
const watchBothWays = `Promise.all(["", new Uint8Array()].map((first) => new Promise((resolve) => {
	const socket = new WebSocket("ws://" + location.host + "/lockstep/watch?topic=auctions", ["lockstep", "bearer.YWRh"]);
	socket.onopen = () => socket.send(first);
	socket.onmessage = ({ data }) => resolve(data.constructor.name);
	socket.onclose = ({ code }) => resolve(code);
}))).then(String)`

func TestThePageCarriesOnWhenTheLeaderDiesAndThenTheMemberThatServedIt(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	b := openTab(t, ctx)
	members, err := newNodes(func(err error) { t.Error(err) })
	b.check(err)
	defer func() { _ = members.Close() }()
	b.check(members.Start(1, 2, 3))
	c, err := client.Dial(ctx, members.Addresses())
	b.check(err)
	defer func() { _ = c.Close() }()
	house := remote.House{Client: c}
	leader, err := members.at(c.Leader())
	b.check(err)
	origin := leader%nodeCount + 1

	const markup = `<img src=x onerror="alert(1)">`
	_, err = house.CreateAuction(ctx, &schema.CreateAuctionT{
		Creator: schema.Initiator, StartTime: after(0), EndTime: schema.Lasting(time.Hour), Name: "Brass telescope", Description: markup,
	})
	b.check(err)
	console := chromedp.Console(b.ctx)
	b.do(chromedp.Navigate("http://" + members.Address(origin)))
	b.await("#connection", "Live through "+members.Address(origin))
	b.await("#auction-1 .description", markup)
	b.submit("#join", "<b>Ada</b>")
	b.await("#actor:has(:last-child:checked)", "<b>Ada</b>")
	b.submit("#sell", "<i>Sea chart</i>")
	b.await("#auction-2 .name", "<i>Sea chart</i>")
	b.submit("#auction-2 form", "5")
	b.await("#auction-2 output", "created auction 2")
	b.submit("#auction-1 form", "100")
	b.await("#auction-1 .standing", "<b>Ada</b> leads after 1 bid")
	kinds, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](watchBothWays, chromedp.EvalAwaitPromise))
	b.check(err)
	match(t, kinds, "^String,Blob$")

	members.Kill(leader)
	b.submit("#auction-1 form", "200")
	b.await("#auction-1 .standing", "leads after 2 bids")

	b.check(members.Start(leader))
	members.Kill(origin)
	b.submit("#auction-1 form", "300")
	b.await("#auction-1 .standing", "leads after 3 bids")
	_, err = house.Bid(ctx, &schema.BidT{Auction: 1, Bidder: schema.Responder, Price: 1<<53 + 1})
	b.check(err)
	b.await("#auction-1 .price", "9,007,199,254,740,993")
	b.await("#auction-1 .standing", "responder leads after 4 bids")
	b.await("#auction-1 form:has(output:empty) button:enabled", "Bid")
	b.await("#connection", "Live through")

	if *screenshot != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		b.check(err)
		b.check(os.WriteFile(*screenshot, picture, 0o600))
	}
	b.do(chromedp.Evaluate[chromedp.Void](`console.log("the end")`))
	for message, err := range console {
		if b.check(err); message.Text == "the end" {
			break
		}
		if message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Policy") {
			t.Error("the console has:", message.Text)
		}
	}
}
