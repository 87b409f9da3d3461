package house

import (
	"errors"
	"reflect"
	"testing"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lockstep/lockstep/codec"
	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
)

const (
	seller   = schema.Initiator
	buyer    = schema.Responder
	stranger = 999

	// The period of the auction that lot describes.
	delay  = 10 * time.Second
	length = 30 * time.Second
)

// lot is a valid auction, after any edits.
func lot(edits ...func(*schema.CreateAuctionT)) *schema.CreateAuctionT {
	create := &schema.CreateAuctionT{
		Creator: seller, StartTime: schema.FromNow(delay), EndTime: schema.Lasting(length), Name: "Vase", Description: "Blue",
	}
	for _, edit := range edits {
		edit(create)
	}
	return create
}

type action interface{ Message() []byte }

// fixture is a house with one client, which watches it.
type fixture struct {
	*servicetest.Cluster

	t       testing.TB
	session *servicetest.Session
	stream  *servicetest.Stream
}

func newFixture(t testing.TB, options ...servicetest.Option) *fixture {
	t.Helper()
	f := &fixture{t: t, Cluster: servicetest.New(t, New, options...)}
	f.session = f.Open()
	var err error
	if _, f.stream, err = f.session.Watch(schema.Topic, nil); err != nil {
		t.Fatal(err)
	}
	return f
}

// withOpenAuction returns a house whose auction 1 has just opened.
func withOpenAuction(t testing.TB, options ...servicetest.Option) *fixture {
	t.Helper()
	f := newFixture(t, options...)
	f.accept(lot())
	f.Advance(delay)
	f.events()
	return f
}

// actAs sends later messages from a new session, which has this principal.
func (f *fixture) actAs(principal string) { f.session = f.OpenAs(principal) }

func (f *fixture) house() *house { return f.Service().(*house) }

// contents is a deep copy of a house's state.
type contents struct {
	Settings     schema.SettingsT
	Participants []schema.ParticipantT
	Auctions     []schema.AuctionT
	Accounts     []schema.AccountT
}

func contentsOf(h *house) contents {
	return contents{h.settings, h.participants.Values(), h.auctions.Values(), h.accounts.Values()}
}

func (f *fixture) accept(a action) []byte {
	f.t.Helper()
	reply, err := f.session.Call(a.Message())
	if err != nil {
		f.t.Fatalf("%+v was rejected: %v", a, err)
	}
	return reply
}

func (f *fixture) create(create *schema.CreateAuctionT) schema.AuctionT {
	f.t.Helper()
	return *f.event(f.accept(create)).Change.Value.(*schema.AuctionT)
}

// reject checks a rejection's code, and that it changed and published nothing.
func (f *fixture) reject(code string, msg []byte) {
	f.t.Helper()
	f.events()
	before := contentsOf(f.house())
	_, err := f.session.Call(msg)
	equal(f.t, "code", codeOf(err), code)
	equal(f.t, "state after a rejection", contentsOf(f.house()), before)
	equal(f.t, "events of a rejection", len(f.events()), 0)
}

// expect is reject or, if code is empty, accept.
func (f *fixture) expect(code string, a action) {
	f.t.Helper()
	if code == "" {
		f.accept(a)
	} else {
		f.reject(code, a.Message())
	}
}

func (f *fixture) event(data []byte) *schema.EventT {
	f.t.Helper()
	return read(f.t, schema.Events, data, schema.GetRootAsEvent).UnPack()
}

// events returns those published since the last call.
func (f *fixture) events() (events []*schema.EventT) {
	f.t.Helper()
	for _, data := range f.stream.Take() {
		events = append(events, f.event(data))
	}
	return events
}

// expectUpdates checks that the new events are these updates, published just now.
func (f *fixture) expectUpdates(want ...schema.UpdateT) {
	f.t.Helper()
	var got []schema.UpdateT
	for _, event := range f.events() {
		equal(f.t, "event's time", schema.Time(event.Time), f.Now())
		got = append(got, *event.Change.Value.(*schema.UpdateT))
	}
	equal(f.t, "updates", got, want)
}

func (f *fixture) query(q []byte) []byte {
	f.t.Helper()
	answer, err := f.Query(q)
	if err != nil {
		f.t.Fatal(err)
	}
	return answer
}

func (f *fixture) auctions(list schema.ListAuctionsT) *schema.AuctionPageT {
	f.t.Helper()
	return read(f.t, schema.AuctionPages, f.query(list.Query()), schema.GetRootAsAuctionPage).UnPack()
}

func (f *fixture) participants(list schema.ListParticipantsT) *schema.ParticipantPageT {
	f.t.Helper()
	return read(f.t, schema.ParticipantPages, f.query(list.Query()), schema.GetRootAsParticipantPage).UnPack()
}

func read[T any](t testing.TB, v *codec.Verifier, data []byte, root func([]byte, flatbuffers.UOffsetT) *T) *T {
	t.Helper()
	table, err := v.Read(data, root)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func codeOf(err error) string {
	if rejection, ok := errors.AsType[*service.Error](err); ok {
		return rejection.Code
	}
	return ""
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
