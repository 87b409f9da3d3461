package report

import (
	"strings"
	"testing"
)

func TestTheTableShowsMediansAndRatios(t *testing.T) {
	results := Results{
		{"echo", "ours", 9e6, MessagesPerSecond}, {"echo", "peer", 2e6, MessagesPerSecond},
		{"echo", "ours", 1e6, MessagesPerSecond}, {"echo", "peer", 4e6, MessagesPerSecond},
		{"echo", "ours", 6e6, MessagesPerSecond},
		{"lone", "ours", 412.3, Microseconds},
	}
	var table strings.Builder
	if err := results.Medians().WriteTable(&table, "peer"); err != nil {
		t.Fatal(err)
	}
	const want = `workload   unit    ours            peer
echo       msg/s   6.00M (2.00x)   3.00M
lone       us      412             -

In brackets: the value divided by that of peer.
`
	if table.String() != want {
		t.Fatalf("got:\n%s", &table)
	}
}
