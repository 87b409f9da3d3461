package formattest

import (
	"fmt"
	"testing"
	"time"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/xa/coordinator"
	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/internal/testnodes"
)

var xaExample = example{newService: coordinator.New, fill: fillXA, check: checkXA}

func fillXA(t *testing.T, live *testnodes.Cluster, snapshot func()) {
	session := live.Dial()
	send := func(r protocol.Request) protocol.XID {
		return fromJSON[protocol.Status](t, []byte(session.Do(string(r.Encode())))).XID
	}
	vote := func(xid protocol.XID, database string) {
		send(protocol.Request{Op: protocol.OpVote, XID: xid, Databases: []string{database}})
	}
	// halfVoted begins a transaction of two branches, and returns the one that has yet to vote.
	halfVoted := func(timeout time.Duration) protocol.XID {
		root := send(protocol.Request{Op: protocol.OpBegin, TimeoutMS: timeout.Milliseconds()})
		branch := send(protocol.Request{Op: protocol.OpBranch, XID: root})
		vote(root, "accounts")
		return branch
	}
	vote(halfVoted(time.Hour), "ledger")
	straddling := halfVoted(time.Hour)
	halfVoted(soon)

	snapshot()
	vote(straddling, "ledger")
	halfVoted(time.Hour)
}

func checkXA(t *testing.T, groups replayed) {
	ask := func(r protocol.Request) []byte { return groups.ask(t, client.DefaultGroup, r.Encode()) }
	var states []protocol.State
	for _, transaction := range fromJSON[[]protocol.Transaction](t, ask(protocol.Request{Op: protocol.OpList})) {
		states = append(states, transaction.State)
	}
	testnodes.Equal(t, fmt.Sprint(states), "[committing committing aborting active]")
	for database, duties := range map[string]int{"accounts": 3, "ledger": 2} {
		testnodes.Equal(t, len(fromJSON[[]protocol.Duty](t, ask(protocol.Request{Op: protocol.OpPending, Database: database}))), duties)
	}
}
