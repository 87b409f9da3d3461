package timers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster/clustertest"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

// watchdog publishes the name of each sender that has been silent for 50 ms.
type watchdog struct{ Pending map[string]timers.ID }

func (w *watchdog) OnSessionMessage(c service.Cluster, _ service.Session, name []byte) ([]byte, error) {
	deadline := c.Time().Add(50 * time.Millisecond)
	if !c.Timers().Reschedule(w.Pending[string(name)], deadline) {
		w.Pending[string(name)] = c.Timers().Schedule(deadline, name)
	}
	return nil, nil
}

func (w *watchdog) OnTimerEvent(c service.Cluster, t timers.Timer) {
	delete(w.Pending, string(t.Payload))
	c.Publish("silent", t.Payload)
}

func (w *watchdog) OnTakeSnapshot(to *snapshot.Writer) error { return json.NewEncoder(to).Encode(w) }
func (w *watchdog) OnLoadSnapshot(from *snapshot.Reader) error {
	return json.NewDecoder(from).Decode(w)
}

func Example() {
	ctx := context.Background()
	nodes, err := clustertest.NewNodes(1, func() service.ClusteredService { return &watchdog{map[string]timers.ID{}} })
	check(err)
	defer func() { check(nodes.Close()) }()
	check(nodes.Start(ctx, 1))
	c, err := client.Dial(ctx, nodes.Addresses())
	check(err)
	defer func() { check(c.Close()) }()

	_, silent, err := c.Watch(ctx, "silent", []byte("pump"))
	check(err)
	name, err := silent.Next(ctx)
	fmt.Println(string(name), err)
	// Output: pump <nil>
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
