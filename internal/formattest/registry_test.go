package formattest

import (
	"fmt"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/registry/catalog"
	"github.com/lockstep/lockstep/examples/registry/schema"
	"github.com/lockstep/lockstep/internal/testnodes"
)

var registryExample = example{newService: catalog.New, fill: fillRegistry, check: checkRegistry}

func fillRegistry(_ *testing.T, live *testnodes.Cluster, snapshot func()) {
	session := live.Dial()
	register := func(port int, interval time.Duration, healthPath string) {
		session.Do(string(schema.Encode(schema.Command{Register: &schema.Registration{
			ServiceID: "orders", Tag: "blue",
			Protocol: "http", Address: "127.0.0.1", Port: port, Metadata: map[string]string{"zone": "a"},
			Check: schema.Check{Interval: schema.Millis(interval.Milliseconds()), DeregisterAfter: schema.Millis(2 * time.Hour.Milliseconds()), HealthPath: healthPath},
		}})))
	}
	register(1, time.Hour, "")
	register(2, soon, "")
	register(3, time.Hour, "/health/") // no prober runs
	register(4, time.Hour, "")

	snapshot()
	session.Do(string(schema.Encode(schema.Command{Deregister: schema.NewSlot("orders|blue", "127.0.0.1", 4)})))
	session.Do(string(schema.Encode(schema.Command{Heartbeat: &schema.Heartbeat{ID: "orders|blue:127.0.0.1:2", Pass: new(false)}})))
	register(5, time.Hour, "")
}

func checkRegistry(t *testing.T, groups replayed) {
	answer := groups.ask(t, client.DefaultGroup, schema.Encode(schema.Query{Entries: "orders|blue"}))
	var rows []string
	for _, entry := range fromJSON[[]schema.Entry](t, answer) {
		rows = append(rows, fmt.Sprintf("%d in %s is %s", entry.Port, entry.Metadata["zone"], entry.Health))
	}
	testnodes.Equal(t, fmt.Sprintf("%q", rows), `["1 in a is passing" "2 in a is failing" "3 in a is starting" "5 in a is passing"]`)
	summary := fromJSON[schema.Summary](t, groups.ask(t, client.DefaultGroup, schema.Encode(schema.Query{Summary: new("")})))
	testnodes.Equal(t, [3]int{summary.Keys, summary.Instances, summary.Passing}, [3]int{1, 4, 2})
}
