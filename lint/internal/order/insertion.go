package order

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// keptSorted returns the slices into which each turn inserts where a binary search without ties says.
func (f *finder) keptSorted(l *loop) *flow.Set {
	sorted := new(flow.Set)
	for _, w := range f.Writes {
		if w.Site.Op != ir.Store || !l.contains(w.Site) {
			continue
		}
		if at := w.Address; at.Op == ir.Address && len(at.Args) > 1 && l.varies(w.Value) && f.isPlaceInOrder(l, at.Arg(1), at.Arg(0)) {
			sorted.Add(at.Arg(0).Node.Targets...)
		}
	}
	for _, frame := range f.Frames {
		if frame.Func.Symbol == (ir.Symbol{Pkg: "slices", Name: "Insert"}) && l.contains(frame.Caller) && f.isPlaceInOrder(l, frame.Args[1], frame.Args[0]) {
			sorted.Add(frame.Result.Targets...)
		}
	}
	return sorted
}

// isPlaceInOrder reports whether an index is the result of a binary search, of this slice, that leaves no ties.
func (f *finder) isPlaceInOrder(l *loop, index, slice *flow.Site) bool {
	search := index.Source()
	if search.Op == ir.Member {
		search = search.Arg(0)
	}
	if search.Op != ir.Call || !l.contains(search) || !known.Searches(search.Arg(0).Symbol) {
		return false
	}
	if !slices.ContainsFunc(search.Operands()[1:], func(arg *flow.Site) bool { return arg.Type.Kind == ir.Function }) {
		return slices.ContainsFunc(search.Arg(1).Node.Targets, func(n *flow.Node) bool { return slices.Contains(slice.Node.Targets, n) })
	}
	compared, nodes := comparedUnder(search)
	return f.identify(l.walkedMap, compared...) || slices.ContainsFunc(slice.Node.Targets, func(memory *flow.Node) bool {
		return f.covers(spellings(nodes...), memory.Child(ir.Elem), f.Program.Type(slice.Type.Elem))
	})
}

// changes reports whether u writes to one of the slices, or assigns one.
func (u update) changes(memory *flow.Set) bool {
	return memory.Has(u.To.Parent) || u.Value != nil && memory.HasAny(u.Value.Node.Targets)
}
