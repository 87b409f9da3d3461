package coordinator

import (
	"encoding/json"
	"strings"

	"github.com/lockstep/lockstep/examples/xa/protocol"
	"github.com/lockstep/lockstep/service"
)

// OnQuery implements [service.Querier].
func (co *coordinator) OnQuery(v service.View, _ service.Caller, q []byte) ([]byte, error) {
	r, err := decode(q)
	if err != nil {
		return nil, err
	}
	switch r.Op {
	case protocol.OpStatus:
		return co.status(v, r.XID)
	case protocol.OpShow:
		t, err := co.find(v, r.XID)
		if err != nil {
			return nil, err
		}
		return json.Marshal(t)
	case protocol.OpList:
		return json.Marshal(co.inDoubt(protocol.GlobalID(r.After)))
	case protocol.OpPending:
		return json.Marshal(co.pending(r.Database, r.After))
	case protocol.OpDatabases:
		return json.Marshal(co.databases())
	case protocol.OpVerdicts:
		return co.verdicts(r.Parts)
	default:
		return nil, protocol.BadRequest("%.40q is not a query: use status, show or list", r.Op)
	}
}

func (co *coordinator) status(v service.View, xid protocol.XID) ([]byte, error) {
	t, err := co.find(v, xid)
	if err != nil {
		return nil, err
	}
	return statusOf(t, xid), nil
}

// inDoubt lists what is not yet known to have ended as it should.
func (co *coordinator) inDoubt(after protocol.GlobalID) []*transaction {
	page := []*transaction{}
	co.transactions.Ascend(after+"\x00", func(_ protocol.GlobalID, t *transaction) bool {
		if t.State == protocol.Active || t.State == protocol.Heuristic || !cleared(t) {
			page = append(page, t)
		}
		return len(page) < protocol.PageSize
	})
	return page
}

func (co *coordinator) verdicts(ids []protocol.PartID) ([]byte, error) {
	verdicts := make([]protocol.Decision, len(ids))
	for i, id := range ids {
		xid, _, _, ok := id.Split()
		if !ok {
			return nil, protocol.BadRequest("%.100q is not a part's id", id)
		}
		verdicts[i] = protocol.Abort
		if t, found := co.transactions.Get(xid.Global()); found {
			verdicts[i] = verdict(t, id)
		}
	}
	return json.Marshal(verdicts)
}

func (co *coordinator) pending(database, after string) []protocol.Duty {
	page, prefix := []protocol.Duty{}, dutyKey(database, "")
	co.duties.Ascend(prefix+after+"\x00", func(key string) bool {
		id, ours := strings.CutPrefix(key, prefix)
		if ours {
			t, _ := co.transactions.Get(protocol.XID(id).Global())
			page = append(page, *partOf(t, protocol.PartID(id)))
		}
		return ours && len(page) < protocol.PageSize
	})
	return page
}

func (co *coordinator) databases() []string {
	names := []string{}
	for from, more := "", true; more && len(names) < protocol.PageSize; {
		more = false
		co.duties.Ascend(from, func(key string) bool {
			name, _, _ := strings.Cut(key, " ")
			names, from, more = append(names, name), name+"!", true // "!" sorts past each dutyKey of that name
			return false
		})
	}
	return names
}

// index brings the duties of a decided transaction up to date.
func (co *coordinator) index(t *transaction) {
	for _, b := range t.Branches {
		for _, part := range b.Parts {
			database := string(part.ID[strings.LastIndexByte(string(part.ID), '.')+1:])
			if key := dutyKey(database, part.ID); part.Cleared {
				co.duties.Delete(key)
			} else {
				co.duties.Insert(key)
			}
		}
	}
}

// dutyKey sorts by database, so that one that is down does not hold up the others.
func dutyKey(database string, id protocol.PartID) string { return database + " " + string(id) }
