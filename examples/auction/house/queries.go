package house

import (
	"github.com/tidwall/btree"

	"github.com/lockstep/lockstep/examples/auction/schema"
	"github.com/lockstep/lockstep/service"
)

// OnQuery implements [service.Querier].
func (h *house) OnQuery(_ service.View, _ service.Caller, q []byte) ([]byte, error) {
	query, err := schema.Queries.Read(q, schema.GetRootAsQuery)
	if err != nil {
		return nil, service.Errorf(schema.CodeMalformedMessage, "%v", err)
	}
	if question := query.UnPack().Question; question != nil {
		switch question := question.Value.(type) {
		case *schema.ListParticipantsT:
			return h.listParticipants(question), nil
		case *schema.ListAuctionsT:
			return h.listAuctions(question), nil
		}
	}
	return nil, service.Errorf(schema.CodeUnknownMessage, "question %d is unknown", query.QuestionType())
}

func (h *house) listParticipants(list *schema.ListParticipantsT) []byte {
	rows, next := page(h.participants, list.From, list.Limit)
	for _, row := range rows {
		row.Principal = "" // not for other callers to see
	}
	return schema.Encode(&schema.ParticipantPageT{Rows: rows, Next: next})
}

func (h *house) listAuctions(list *schema.ListAuctionsT) []byte {
	rows, next := page(h.auctions, list.From, list.Limit)
	return schema.Encode(&schema.AuctionPageT{Rows: rows, Next: next})
}

// page returns copies of the first rows whose id is at least from, and the id of
// the row after them, if there is one.
func page[Row any](tree *btree.Map[int64, Row], from int64, limit uint32) (rows []*Row, next *int64) {
	if limit == 0 || limit > schema.MaxPageSize {
		limit = schema.MaxPageSize
	}
	tree.Ascend(from, func(id int64, row Row) bool {
		if len(rows) == int(limit) {
			next = &id
			return false
		}
		rows = append(rows, &row)
		return true
	})
	return rows, next
}
