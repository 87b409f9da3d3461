package rules

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

const orDerived = ", or tag it `lockstep:\"derived\"` if it is rebuilt from other state"

// The hazards of an incomplete snapshot.
var (
	NotSaved = &known.Hazard{
		Category: "snapshot", Advice: "write it in OnTakeSnapshot" + orDerived,
		Consequence: "is changed by callbacks but never written to the snapshot, so a restored replica will differ",
	}
	NotLoaded = &known.Hazard{
		Category: "snapshot", Advice: "read it in OnLoadSnapshot" + orDerived,
		Consequence: "is written to the snapshot but never loaded from it, so a restored replica will differ",
	}
)

// field is a struct field of the state, in all objects that have it.
type field struct {
	ir.Field
	nodes  []*flow.Node
	parent *field // the first field through which it was found
	exempt bool   // it is, or is inside, a derived field or scratch space
}

type fieldIndex struct {
	all     []*field              // outermost first
	holding map[*flow.Node]*field // the innermost field that leads to each piece of state
}

func (c *checker) fields() fieldIndex {
	index := fieldIndex{holding: map[*flow.Node]*field{}}
	bySlot := map[string]*field{}
	flow.Closure(c.Services, func(n *flow.Node, set *flow.Set) {
		outer := index.holding[n]
		for _, next := range slices.Concat(n.Children, n.Targets) {
			if set.Has(next) {
				continue
			}
			set.Add(next)
			index.holding[next] = outer
			declared, isField := c.Program.Field(next.Slot)
			if !isField {
				continue
			}
			f := bySlot[next.Slot]
			if f == nil {
				f = &field{Field: declared, parent: outer, exempt: declared.Derived || outer != nil && outer.exempt || c.isScratch(next)}
				bySlot[next.Slot] = f
				index.all = append(index.all, f)
			}
			f.nodes = append(f.nodes, next)
			index.holding[next] = f
		}
	})
	return index
}

// checkSnapshots reports the outermost fields that change but do not survive a snapshot.
func (c *checker) checkSnapshots() {
	during := func(phase flow.Phase, e flow.Edge) bool { return e.Kind == flow.Part || e.Site.Frame.Phase == phase }
	saved := flow.Backward(func(e flow.Edge) bool { return during(flow.Save, e) }, c.Writers...)
	loaded := flow.Forward(func(e flow.Edge) bool {
		return during(flow.Restore, e) && (e.Kind != flow.Control || c.isRebuilt(e))
	}, c.Readers...)

	index, faulty := c.fields(), map[*field]bool{}
	restored := c.sourcesOfSaved(saved)
	for _, f := range index.all {
		if faulty[f] = faulty[f.parent]; faulty[f] || f.exempt {
			continue
		}
		contents := c.beneath(f, index)
		change, changed := c.changeIn(contents, index)
		if !changed || !c.isOwn(change.Site) && f.parent != nil {
			continue
		}
		var hazard *known.Hazard
		switch isSaved, isLoaded := saved.HasAny(contents), loaded.HasAny(contents); {
		case isSaved && !isLoaded:
			hazard = NotLoaded
		case !isSaved && (!isLoaded || c.expectsOwnData(contents, restored)):
			hazard = NotSaved
		default:
			continue
		}
		faulty[f] = true
		c.findings = append(c.findings, Finding{Hazard: hazard, Subject: ir.Label(f.Slot), Site: change.Site, Declaration: f.Pos})
	}
}

// sourcesOfSaved returns the saved state, and the values that loading copies into it.
func (c *checker) sourcesOfSaved(saved *flow.Set) *flow.Set {
	state := slices.DeleteFunc(slices.Clone(saved.Nodes), func(n *flow.Node) bool { return !c.state.Has(n) })
	return flow.Backward(func(e flow.Edge) bool {
		return e.Kind != flow.Part && e.Site.Frame.Phase == flow.Restore && e.From.Site != nil && e.From.Site.Op != ir.Const &&
			(e.Kind == flow.Copy || e.Site.Text == ir.Recoded)
	}, state...)
}

// expectsOwnData reports whether loading fills a field from data that no saved
// field gets. Such a field is not rebuilt: it waits for a record that nothing writes.
func (c *checker) expectsOwnData(contents []*flow.Node, restored *flow.Set) bool {
	computed := func(e flow.Edge) bool {
		return e.Kind != flow.Part && e.Kind != flow.Control && e.Site.Frame.Phase == flow.Restore
	}
	fromReader := flow.Backward(func(e flow.Edge) bool { return e.Kind == flow.Part || computed(e) }, contents...).HasAny(c.Readers)
	// The pointers that lead to a field say nothing about its value.
	sources := flow.Backward(func(e flow.Edge) bool { return computed(e) && (e.Kind == flow.Copy || e.Site.Op != ir.Load) }, contents...)
	return fromReader && !sources.HasAny(restored.Nodes)
}

// isRebuilt reports whether an edge of control leads to a value that loading works out, as a count or a link.
func (c *checker) isRebuilt(e flow.Edge) bool {
	writes := c.writesTo[e.To]
	return !c.state.Has(e.To) || slices.ContainsFunc(writes, func(w flow.Write) bool {
		repeats := slices.ContainsFunc(w.Site.Chain(), func(s *flow.Site) bool { return len(s.Frame.Func.Blocks[s.Block].Loops) > 0 })
		chosen := slices.ContainsFunc(w.Site.Frame.Func.Blocks[w.Site.Block].Guards, func(g ir.Guard) bool {
			test := w.Site.Frame.Cond(g.Block)
			return test.Op != ir.Binary || test.Arg(1).Text != "nil" // more than a check for errors
		})
		return w.Site == e.Site && (repeats || chosen)
	})
}

// beneath returns all the state that is held in or through f, short of the fields around it.
func (c *checker) beneath(f *field, index fieldIndex) []*flow.Node {
	return flow.Closure(f.nodes, func(n *flow.Node, set *flow.Set) {
		for _, next := range slices.Concat(n.Children, n.Targets) {
			if holder := index.holding[next]; holder != nil && !holder.encloses(f) {
				set.Add(next)
			}
		}
	}).Nodes
}

func (f *field) encloses(inner *field) bool {
	return inner.parent != nil && (inner.parent == f || f.encloses(inner.parent))
}

// changeIn finds a write by a callback of the log to any of the nodes that can affect a result.
func (c *checker) changeIn(nodes []*flow.Node, index fieldIndex) (flow.Write, bool) {
	for _, n := range nodes {
		if holder := index.holding[n]; holder != nil && holder.exempt || !c.affectsResults(n) {
			continue
		}
		for whole := n; whole != nil; whole = whole.Parent {
			for _, w := range c.writesTo[whole] {
				if w.Site.Frame.Phase == flow.Apply && !isOnce(w.Site) {
					return w, true
				}
			}
		}
	}
	return flow.Write{}, false
}

// affectsResults reports whether state is more than a metric.
func (c *checker) affectsResults(n *flow.Node) bool {
	return c.results.Has(n) || !c.logged.Has(n) && !c.metrics.Has(n)
}
