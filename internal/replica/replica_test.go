package replica_test

import (
	"testing"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/replica"
	"github.com/lockstep/lockstep/internal/signal"
	"github.com/lockstep/lockstep/internal/testservice"
)

// A superseded connection may begin to watch after the one that replaced it.
func TestAWatcherOutlivesAnotherOfItsSession(t *testing.T) {
	r, err := replica.New(replica.Config{NewService: testservice.New, Log: zerolog.Nop(), Fail: func(err error) { t.Error(err) }})
	if err != nil {
		t.Fatal(err)
	}
	live := signal.New()
	defer r.Watch(1, live)()
	r.Watch(1, signal.New())()

	entry := wire.NewEntryBuilder()
	marker := &fb.MarkerT{Rules: machine.Rules, ServiceVersion: 1, Limits: machine.Limits{}.WithDefaults().Wire()}
	entry.Entry = fb.EntryT{Term: 1, Marker: marker, Opens: []*fb.OpenT{{Events: true}}}
	if !r.Apply(1, entry.Finish()) || len(live) == 0 {
		t.Fatal("the live connection was not woken")
	}
}
