package machine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/service"
)

func TestResentRequestsApplyOnceAndThoseAfterAGapNotAtAll(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	id := d.open(fb.OpenT{})
	d.expect(d.send(id, messages("add 1", "add 10")), "1", "11")
	d.sent[id] = 0
	d.expect(d.send(id, messages("add 1", "add 10", "add 100")), "111")
	d.sent[id]++
	d.expect(d.send(id, messages("add 1000")))
}

func TestARequestMayBeCutAnywhere(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	id, long := d.open(fb.OpenT{}), strings.Repeat("x", 40)
	var results []string
	for _, b := range messages("echo "+long, "", "add 2") {
		results = append(results, d.send(id, []byte{b})...)
	}
	d.expect(results, long, service.CodeUnspecified, "2")
}

func TestAFullOutboxHoldsMessagesBackAndDropsNone(t *testing.T) {
	d := newDriver(t, machine.Limits{MaxOutboxSize: 1 << 20})
	slow, other := d.open(fb.OpenT{}), d.open(fb.OpenT{})
	d.add(slow, messages(slices.Repeat([]string{"add 1; bytes 600000"}, 5)...))
	d.commit()
	d.expect(d.send(other, messages("add 0")), "2")
	if s := d.session(slow); s.CreditBase() >= s.Received() {
		t.Fatal("a stalled session gets credit for what it has not applied")
	}
	counts := []int{len(d.results(slow)), len(d.send(slow, nil)), len(d.send(slow, nil))}
	if !slices.Equal(counts, []int{2, 2, 1}) || d.script.Total != 5 {
		t.Fatalf("results came as %v, and the total is %d", counts, d.script.Total)
	}
}

func TestASessionThatIgnoresItsCreditIsClosed(t *testing.T) {
	d := newDriver(t, machine.Limits{MaxOutboxSize: 1 << 20})
	id := d.open(fb.OpenT{})
	d.add(id, messages("bytes 2000000"))
	d.add(id, make([]byte, 3*wire.MaxWindow))
	d.commit()
	if reason, _ := d.session(id).Closed(); reason != service.ClosedForOverrun {
		t.Fatal(reason)
	}
}

func TestLimitsOnMessagesAndRepliesComeFromTheLog(t *testing.T) {
	d := newDriver(t, machine.Limits{MaxMessageSize: 10, MaxReplySize: 3})
	id := d.open(fb.OpenT{})
	d.expect(d.send(id, messages("echo 123", "echo 1234", "echo 123456")), "123", service.CodeReplyTooLarge, "refused")
}

func TestMalformedRequestsCloseOnlyTheirSession(t *testing.T) {
	for name, requests := range map[string][]byte{
		"a huge length":     {0xf8, 0xff, 0xff, 0xff, 0x7f},
		"an endless varint": slices.Repeat([]byte{0xff}, 11),
		"an unknown kind":   wire.AppendRecord(nil, 7, nil),
		"a cut key":         wire.AppendRecord(nil, wire.KeyedMessage, []byte{9, 'k'}),
		"a reused stream":   append(watch(1, "a", ""), watch(1, "b", "")...),
	} {
		d := newDriver(t, machine.Limits{})
		bad, good := d.open(fb.OpenT{}), d.open(fb.OpenT{})
		d.send(bad, append(requests, messages("add 5")...))
		if reason, _ := d.session(bad).Closed(); reason != service.ClosedForBadInput {
			t.Errorf("%s: the reason is %q", name, reason)
		}
		d.expect(d.send(good, messages("add 1")), "1")
	}
}

func TestACallbackThatIsLeftOutChangesNothingAndItsSenderIsTold(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	id := d.open(fb.OpenT{})
	d.expect(d.send(id, messages("add 5; panic", "timer 0s add 7, panic", "add 1")), service.CodePanic, "1", "1")

	d.m.Skip = append(d.m.Skip, d.m.Progress().Position+1)
	if reason, _ := d.session(d.open(fb.OpenT{})).Closed(); reason != service.ClosedByPanic {
		t.Fatalf("a session that the service has not seen is left with %q", reason)
	}
	d.expect(d.trace(), "start", "leader 1", "open 1")
}

func TestAKeyGetsItsFirstResultFromAnySessionOfThePrincipalUntilItExpires(t *testing.T) {
	d := newDriver(t, machine.Limits{KeyRetention: time.Minute})
	first, second, stranger := d.open(fb.OpenT{Principal: "a"}), d.open(fb.OpenT{Principal: "a"}), d.open(fb.OpenT{Principal: "b"})
	d.expect(d.send(first, slices.Concat(keyed("k", "add 1"), keyed("e", "add 1; fail NO"))), "1", "NO")
	d.advance(time.Minute - 1)
	d.expect(d.send(second, slices.Concat(keyed("k", "add 1"), keyed("e", "add 1; fail NO"), keyed("k", "add 2"))), "1", "NO", "refused")
	d.expect(d.send(stranger, keyed("k", "add 1")), "3")
	d.advance(1)
	d.expect(d.send(second, keyed("k", "add 1")), "4")
}

func TestAFullKeyTableRefusesNewKeysAndKeepsOldOnes(t *testing.T) {
	d := newDriver(t, machine.Limits{MaxKeyTableSize: 1})
	id := d.open(fb.OpenT{})
	d.expect(d.send(id, slices.Concat(keyed("old", "add 1"), keyed("new", "add 1"), keyed("old", "add 1"))), "1", "refused", "1")
}

func TestAWatchYieldsExactlyTheEventsAfterItsMessage(t *testing.T) {
	d := newDriver(t, machine.Limits{MaxStreams: 2})
	id := d.open(fb.OpenT{})
	d.expect(d.send(id, slices.Concat(
		messages("publish t before"), watch(1, "t", "publish t during; echo state"), messages("publish t after; publish other x"),
		watch(2, "t", "fail NO"), watch(3, "private", "add 1"), watch(4, "t", ""), watch(5, "t", ""), messages("publish t last"),
	)), "", "state", "", "NO", "FORBIDDEN", "", "refused", "")
	var streams []string
	for stream := range uint64(6) {
		streams = append(streams, fmt.Sprint(d.events(id, stream)))
	}
	d.expect(streams, "[]", "[after last]", "[]", "[]", "[last]", "[]")
	if d.script.Total != 0 {
		t.Fatal("the message of a forbidden watch was applied")
	}
}

func TestASessionsOwnStreamKeepsSendsAndTopicsInOrder(t *testing.T) {
	d := newDriver(t, machine.Limits{})
	asked, silent := d.open(fb.OpenT{Events: true}), d.open(fb.OpenT{})
	script := messages("publish a 0; subscribe a; send 1; publish a 2; subscribe b; publish b 3; send 4; unsubscribe a; publish a 5; publish b 6")
	d.send(asked, script)
	d.expect(d.events(asked, wire.OwnStream), "welcome", "1", "2", "3", "4", "6")
	d.send(silent, script)
	d.expect(d.events(silent, wire.OwnStream))
}
