package xa

import (
	"testing"

	"github.com/lockstep/lockstep/cluster/clustertest"
	"github.com/lockstep/lockstep/examples/xa/coordinator"
)

func TestATransactionOutlivesItsManagersSession(t *testing.T) {
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	nodes, err := clustertest.NewNodes(1, coordinator.New)
	ok(err)
	defer func() { ok(nodes.Close()) }()
	ok(nodes.Start(t.Context(), 1))

	m, err := Dial(t.Context(), nodes.Addresses())
	ok(err)
	defer func() { ok(m.Close()) }()
	tx, err := m.Begin(t.Context(), 0)
	ok(err)
	first, err := m.sessions.Client(t.Context())
	ok(err)
	ok(first.Close())
	ok(tx.Commit(t.Context()))
	second, err := m.sessions.Client(t.Context())
	if ok(err); second == first {
		t.Fatal("no new session was opened")
	}
}
