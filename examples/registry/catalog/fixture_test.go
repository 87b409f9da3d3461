package catalog_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/registry/catalog"
	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/service/servicetest"
)

// fixture is a catalog, and a subscriber that reads the key "orders" whenever it is said to have changed.
type fixture struct {
	*servicetest.Cluster

	t       *testing.T
	session *servicetest.Session
	changes *servicetest.Stream
}

func newFixture(t *testing.T, options ...servicetest.Option) *fixture {
	f := &fixture{Cluster: servicetest.New(t, catalog.New, append([]servicetest.Option{servicetest.Reruns(8)}, options...)...), t: t}
	f.session = f.Open()
	_, f.changes, _ = f.session.Watch(schema.TopicLists, nil)
	return f
}

func orders(address string, check schema.Check) *schema.Registration {
	return &schema.Registration{ServiceID: "orders", Protocol: "https", Address: address, Port: 443, Check: check}
}

func decoded[T any](t *testing.T, data []byte, err error) (value T) {
	t.Helper()
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func ask[T any](f *fixture, query schema.Query) T {
	f.t.Helper()
	answer, err := f.session.Query(schema.Encode(query))
	return decoded[T](f.t, answer, err)
}

func (f *fixture) call(s *servicetest.Session, command schema.Command) (known bool) {
	f.t.Helper()
	reply, err := s.Call(schema.Encode(command))
	return decoded[schema.Receipt](f.t, reply, err).Known
}

func (f *fixture) register(r *schema.Registration) {
	f.t.Helper()
	f.call(f.session, schema.Command{Register: r})
}

func (f *fixture) deregister(address string) {
	f.t.Helper()
	f.call(f.session, schema.Command{Deregister: schema.NewSlot("orders", address, 443)})
}

func (f *fixture) beat(address string, pass bool) (known bool) {
	f.t.Helper()
	return f.call(f.session, schema.Command{Heartbeat: &schema.Heartbeat{ID: fmt.Sprintf("orders:%s:443", address), Pass: &pass}})
}

func (f *fixture) entries() []schema.Entry {
	return ask[[]schema.Entry](f, schema.Query{Entries: "orders"})
}

// expectChange checks that a change was announced, and the addresses that are now listed.
func (f *fixture) expectChange(want string) {
	f.t.Helper()
	var addresses []string
	for _, instance := range ask[[]schema.Instance](f, schema.Query{Lookup: "orders"}) {
		addresses = append(addresses, instance.Address)
	}
	if events, got := f.changes.Take(), strings.Join(addresses, " "); got != want || len(events) == 0 || !strings.Contains(string(events[0]), " orders [") {
		f.t.Fatalf("the list is %q, not %q, after the events %q", got, want, events)
	}
}

func (f *fixture) expectNoChange() {
	f.t.Helper()
	if events := f.changes.Take(); len(events) > 0 {
		f.t.Fatalf("got the events %q", events)
	}
}
