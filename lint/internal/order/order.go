// Package order finds the values that depend on the order in which a map is walked.
//
// A walk is harmless if its turns commute: each one touches only its own entry,
// adds to an exact sum, sets a flag, or competes in a comparison that cannot tie.
// A walk that appends makes a shuffled slice, which is harmless once it is sorted
// without ties, or while it is itself only walked harmlessly. Whatever else a
// walk affects is reported to the caller, who decides whether it reaches a result.
package order

import (
	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// Leak is a value that depends on the order of a map.
type Leak struct {
	Walk  *flow.Site // where the map is walked
	At    *flow.Site // where the order starts to matter
	How   string     // a clause whose place is At
	Value *flow.Node
}

type finder struct {
	*flow.Graph
	writesAt map[*flow.Site][]flow.Write
	pointers map[*flow.Node][]*flow.Site // the instructions that take a slice of this memory
	walked   map[[2]*flow.Site]bool
	shuffled map[shuffleKey]bool
	saved    *flow.Set           // all that affects a snapshot
	reloads  map[*flow.Site]bool // the walks that were followed through a snapshot
	leaks    []Leak
}

// Leaks returns every way in which the order of a map affects a value.
func Leaks(g *flow.Graph) []Leak {
	f := &finder{
		Graph: g, writesAt: map[*flow.Site][]flow.Write{}, pointers: map[*flow.Node][]*flow.Site{},
		walked: map[[2]*flow.Site]bool{}, shuffled: map[shuffleKey]bool{},
		saved: flow.Backward(flow.AnyEdge, g.Writers...), reloads: map[*flow.Site]bool{},
	}
	for _, w := range g.Writes {
		f.writesAt[w.Site] = append(f.writesAt[w.Site], w)
	}
	f.indexSliceUses()
	for site := range g.Sites {
		if site.Op == ir.MapNext {
			m := walkedMap{site: site, maps: site.Arg(0).Node.Targets, key: site.Node.Child("1"), keyType: g.Program.Type(site.Arg(0).Arg(0).Type.Key)}
			f.checkLoop(m, site, site.Node.Child("1"), site.Node.Child("2"))
		}
	}
	for _, c := range g.Calls {
		f.checkCall(c)
	}
	return f.leaks
}

// walkedMap is where an order comes from.
type walkedMap struct {
	site    *flow.Site
	maps    []*flow.Node
	key     *flow.Node
	keyType *ir.Type
	// reloaded means that the order has come through a snapshot.
	reloaded bool
}

func (f *finder) leak(m walkedMap, at *flow.Site, value *flow.Node, how string) {
	switch {
	case m.site.Frame.Phase != flow.Save || m.reloaded:
		f.leaks = append(f.leaks, Leak{Walk: m.site, At: at, How: how, Value: value})
	case f.saved.Has(value) && !f.reloads[m.site]:
		f.reloads[m.site] = true
		f.checkReload(m)
	}
}

func (f *finder) checkCall(c *flow.Call) {
	m := walkedMap{site: c.Site, keyType: f.Program.Type("")}
	switch encoder, unsorted := known.EncodesMapOrder(c.Symbol); {
	case unsorted:
		if f.holdsMap(c.Args[encoder.Value].Node, encoder) && !toldToSort(c, encoder) {
			f.leak(m, c.Site, c.Inputs, "entries are encoded as they come")
		}
	case !known.ListsMap(c.Symbol):
	case len(c.Site.Callees) > 0:
		body := c.Site.Callees[0]
		m.maps, m.key = c.Args[0].Node.Targets, body.Sites[0].Node
		f.check(&loop{walkedMap: m, frame: body, header: wholeFrame, entry: []*flow.Node{m.key, body.Sites[1].Node}})
	case c.Site.Type.Kind == ir.SliceOf:
		for _, keys := range c.Site.Node.Targets {
			m.key = keys.Child(ir.Elem)
			f.checkShuffled(m, c.Site, keys)
		}
	default:
		f.leak(m, c.Site, c.Inputs, "entries are taken as they come")
	}
}
