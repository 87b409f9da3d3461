package rules

import (
	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
	"github.com/lockstep/lockstep/lint/internal/order"
)

// MapOrder is the hazard of walking a map.
var MapOrder = &known.Hazard{
	Category: "maporder", Consequence: "takes a map's entries in an order that differs between replicas",
	Advice: "range over slices.Sorted(maps.Keys(m)), break ties by the key, or keep a btree.Map",
}

func (c *checker) checkMapOrder() {
	reported := map[*flow.Site]bool{}
	for _, leak := range order.Leaks(c.Graph) {
		if reported[leak.Walk] {
			continue
		}
		f := Finding{Hazard: MapOrder, Subject: "this range", Site: leak.Walk, Notes: []Note{{c.ownPos(leak.At), leak.How}}}
		if leak.Walk.Call != nil {
			f.Subject = leak.Walk.Call.Symbol.String()
			if encoder, _ := known.EncodesMapOrder(leak.Walk.Call.Symbol); encoder.Advice != "" {
				f.Hazard = &known.Hazard{Category: MapOrder.Category, Consequence: MapOrder.Consequence, Advice: encoder.Advice}
			}
		} else if !c.isOwn(leak.Walk) {
			f.Subject = leak.Walk.Frame.Func.Symbol.Outermost().String()
			f.Notes = append(f.Notes, c.iteratorOrigin(leak.Walk)...)
		}
		before := len(c.findings)
		c.reportValue(f, leak.Value)
		reported[leak.Walk] = len(c.findings) > before
	}
}

// iteratorOrigin notes where a library's iterator over a map was asked for.
func (c *checker) iteratorOrigin(walk *flow.Site) []Note {
	for _, n := range flow.Backward(flow.Copies, walk.Arg(0).Node).Nodes {
		if n.Site.Op == ir.Param && n.Site.Frame.Func.Symbol == walk.Frame.Func.Symbol.Outermost() && n.Site.Frame != walk.Frame {
			return []Note{{c.ownPos(n.Site.Frame.Caller), "the iterator is made"}}
		}
	}
	return nil
}
