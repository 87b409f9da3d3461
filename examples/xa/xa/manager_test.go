package xa

import (
	"net"
	"testing"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/xa/coordinator"
)

func TestATransactionOutlivesItsManagersSession(t *testing.T) {
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(err)
	address, silent := listener.Addr().String(), zerolog.Nop()
	ok(listener.Close())
	node, err := cluster.Start(t.Context(), cluster.Config{ID: 1, Dir: t.TempDir(), Members: map[uint64]string{1: address}, Log: &silent}, coordinator.New)
	ok(err)
	defer func() { ok(node.Close()) }()

	m, err := Dial(t.Context(), []string{address})
	ok(err)
	defer func() { ok(m.Close()) }()
	tx, err := m.Begin(t.Context(), 0)
	ok(err)
	first := m.session
	ok(first.Close())
	if ok(tx.Commit(t.Context())); m.session == first {
		t.Fatal("no new session was opened")
	}
}
