package dashboard_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/testnodes"
)

func TestThePageShowsGroupsWithTheWorstFirstAndCountsTheirWork(t *testing.T) {
	t.Parallel()
	c := testnodes.Run(t, 3, cluster.Config{ElectionTimeout: time.Second})
	page := open(t, c.Addresses[0])
	root := c.Dial()
	root.Create("busy", 1, 2).Do("timer 1h note late")
	root.Create("constructor", 1) // every object in JavaScript has this name
	page.check(root.Create("lonely", 3).Close())
	const first = "#groups tbody tr:first-child"
	filter := func(typed string) {
		page.await(`(input => (input.value = %q, input.dispatchEvent(new Event("input", {bubbles: true}))))(document.querySelector("#groups input"))`, typed)
	}

	busy := root.In("busy")
	c.Eventually("the group's rate is in its row and in the total", func() bool {
		busy.Do("add 1")
		return evaluate[bool](page, `[%q, "#throughput .rate"].every(selector => parseFloat(document.querySelector(selector)?.textContent) > 5)`, first+" .number")
	})
	page.awaitText(first, `^busy main Member [12] 1, 2 ok `)
	page.awaitText("#summary", ` Sessions 3 .* Timers 1 `)
	page.awaitText(row(3), ` leads 1 of its 1 group `)

	c.Stop(3)
	page.awaitText(first, `^lonely main – 3 no leader member 3 cannot be reached – –$`)
	page.awaitText("#verdict", "^1 group with no leader$")
	page.photograph("groups")
	filter(" CONS ")
	page.awaitText("#groups", `^Groups 1 of 3 .* Lag constructor main Member 1 1 ok 0 0$`)
	filter("")

	many := make([]admin.Group, 1000)
	for i := range many {
		many[i] = admin.Group{Name: fmt.Sprint("g", i), Voters: []uint64{}, Joining: []uint64{}, Leaving: []uint64{}, State: admin.OK}
	}
	many[999].State, many[999].Reason = admin.Degraded, markup
	encoded, err := json.Marshal(many)
	page.check(err)
	testnodes.Equal(t, evaluate[string](page, `import("./groups.js").then(({GroupTable}) => {
		new GroupTable().show(%s, new Map());
		const rows = [...document.querySelectorAll("#groups tbody tr")];
		return [rows.length, rows[0].cells[0].textContent, rows[3].cells[0].textContent, rows[0].querySelector(".reason").textContent].join(" ");
	})`, encoded), "100 g999 g2 "+markup)
}
