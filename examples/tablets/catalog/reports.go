package catalog

import (
	"slices"

	"github.com/lockstep/lockstep/examples/tablets/schema"
	"github.com/lockstep/lockstep/service"
)

// report records what the coordinator has done or wants, and returns false if that is out of date.
func (cat *catalog) report(c service.Cluster, r schema.Report) bool {
	i := slices.IndexFunc(cat.Tables, func(t schema.Table) bool { return t.ID == r.Table })
	if i < 0 {
		return false
	}
	switch table := &cat.Tables[i]; {
	case r.Trouble != nil && *r.Trouble != table.Trouble:
		table.Trouble = *r.Trouble
		return true
	case r.Closed && table.State == schema.Dropping:
		cat.Tables = slices.Delete(cat.Tables, i, i+1)
		return true
	case r.Plan != nil && r.Plan.Revision == table.Revision:
		cat.follow(c, table, *r.Plan)
		return table.Revision != r.Plan.Revision
	case progress(table, r):
		table.Trouble = ""
		table.Revision++
		return true
	default:
		return false
	}
}

func progress(table *schema.Table, r schema.Report) bool {
	switch {
	case r.Opened && table.State == schema.Creating:
		table.State, table.Enforced = schema.Ready, min(r.Enforced, table.Version)
	case table.State != schema.Ready:
		return false
	case r.Enforced > table.Enforced && r.Enforced <= table.Version:
		table.Enforced = r.Enforced
	case r.Done != nil && slices.Contains(table.Moves, *r.Done):
		advance(table, slices.Index(table.Moves, *r.Done))
	default:
		return false
	}
	return true
}

// follow begins those of a plan's moves for which there is room. The coordinator asks again for the rest.
func (cat *catalog) follow(c service.Cluster, table *schema.Table, plan schema.Plan) {
	for i, key := range slices.Concat(plan.Splits, plan.Merges) {
		if _, err := cat.begin(c, table, key, i >= len(plan.Splits)); err != nil {
			c.Log().Debug().Err(err).Str("table", table.Name).Msg("a planned move must wait")
		}
	}
}
