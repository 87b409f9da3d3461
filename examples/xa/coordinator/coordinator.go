// Package coordinator is the replicated service that decides transactions. It does no I/O.
//
// It presumes abort: a prepared part is committed only if the coordinator holds a
// decision to commit, and a vote that names the part. So an abort may be forgotten
// at any time, and a commit only once recovery has seen all of it in the databases.
package coordinator

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/service"
)

type transaction = protocol.Transaction

type coordinator struct {
	transactions *btree.Map[protocol.GlobalID, *transaction]
	// duties has the dutyKey of each uncleared part of a decided transaction.
	duties *btree.Set[string]
}

// New returns a coordinator with no transactions.
func New() service.ClusteredService {
	return &coordinator{transactions: new(btree.Map[protocol.GlobalID, *transaction]), duties: new(btree.Set[string])}
}

// OnSessionMessage implements [service.ClusteredService].
func (co *coordinator) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	r, err := decode(msg)
	if err != nil {
		return nil, err
	}
	var act func(service.Cluster, service.Caller, *transaction, protocol.Request) error
	switch r.Op {
	case protocol.OpBegin:
		return co.begin(c, s, r)
	case protocol.OpBranch:
		return co.branch(c, s, r)
	case protocol.OpReport:
		return nil, co.report(c, s, r.Reports)
	case protocol.OpStatus:
		return co.status(c, r.XID)
	case protocol.OpVote:
		act = co.vote
	case protocol.OpAbort:
		act = co.abort
	case protocol.OpFinish:
		act = co.finish
	case protocol.OpForget:
		act = co.forget
	default:
		return nil, protocol.BadRequest("%.40q is not a message: use begin, branch, vote, abort, finish, status or forget", r.Op)
	}
	t, err := co.find(c, r.XID)
	if err == nil {
		t = co.edit(t)
		err = act(c, s, t, r)
	}
	if err != nil {
		return nil, err
	}
	return statusOf(t, r.XID), nil
}

// decode refuses unknown fields: a vote whose "databases" was misspelt would commit without them.
func decode(msg []byte) (r protocol.Request, err error) {
	decoder := json.NewDecoder(bytes.NewReader(msg))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&r); err != nil {
		return r, protocol.BadRequest("the request is not a JSON object of known fields: %.200v", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return r, protocol.BadRequest("the request goes on after its JSON object")
	}
	return r, nil
}

func (co *coordinator) find(v service.View, xid protocol.XID) (*transaction, error) {
	if err := xid.Check(); err != nil {
		return nil, err
	}
	t, found := co.transactions.Get(xid.Global())
	if inherited(v, xid.Global()) && (!found || t.Decision == protocol.Undecided) {
		return nil, service.Errorf(protocol.CodeUnknown, "%s is unknown: another cluster began it, or this one before it was restored, and it may have committed", xid)
	}
	if !found || xid.Branch() >= len(t.Branches) {
		return nil, service.Errorf(protocol.CodeUnknown, "%s is unknown: it has ended and been forgotten, or never began here", xid)
	}
	return t, nil
}

// inherited reports whether another cluster gave out id, such as the one whose backup this was restored from.
// That cluster went on after the backup, so only a decision that it had made by then can be believed.
func inherited(v service.View, id protocol.GlobalID) bool {
	return !strings.HasPrefix(string(id), protocol.Prefix(v.ClusterID()))
}

// edit replaces t with a copy that may be changed, since a snapshot may be reading t.
func (co *coordinator) edit(t *transaction) *transaction {
	fresh := *t
	fresh.Branches = slices.Clone(t.Branches)
	for i := range fresh.Branches {
		fresh.Branches[i].Parts = slices.Clone(t.Branches[i].Parts)
	}
	co.transactions.Set(t.ID, &fresh)
	return &fresh
}

func statusOf(t *transaction, xid protocol.XID) []byte {
	status, _ := json.Marshal(protocol.Status{ // strings and numbers cannot fail
		XID: xid, State: t.State, Decision: t.Decision, Reason: t.Reason, Branches: len(t.Branches),
	})
	return status
}
