package order

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

type shuffleKey struct {
	walk   *flow.Site
	memory *flow.Node
}

func (f *finder) indexSliceUses() {
	for s := range f.Sites {
		var slice *flow.Site
		switch {
		case s.Op == ir.Address && s.Text == ir.Elem, s.Op == ir.Slice && len(s.Args) > 1 && s.Text != ir.Emptied, s.Op == ir.Compute && s.Text == ir.Recoded:
			slice = s.Arg(0)
		case s.Op == ir.Append || s.Op == ir.CopyInto:
			slice = s.Arg(1)
		default:
			continue
		}
		for _, memory := range slice.Node.Targets {
			f.pointers[memory] = append(f.pointers[memory], s)
		}
	}
}

// shuffle is a slice that was filled in the order of a map.
type shuffle struct {
	walkedMap
	filled *flow.Site
	sorts  []*flow.Call
	total  []*flow.Call // the sorts that leave no ties
}

// checkShuffled checks every use of a slice's memory.
func (f *finder) checkShuffled(m walkedMap, filled *flow.Site, memory *flow.Node) {
	key := shuffleKey{m.site, memory}
	if f.shuffled[key] {
		return
	}
	f.shuffled[key] = true
	s := f.newShuffle(m, filled, memory)
	for _, use := range f.pointers[memory] {
		if s.exposedAt(use) && !inFilter(use) && !f.inOrderedHeap(m, use, memory) && (filled.Op != ir.Store || use != filled.Arg(0)) {
			f.checkUse(s, use)
		}
	}
	for _, c := range f.Calls {
		switch {
		case !c.Read.Has(memory) || c.Behaviour == known.Sort || known.IgnoresOrder(c.Symbol) || !s.exposedAt(c.Site):
		case c.Behaviour == known.Clone:
			f.checkShuffled(m, c.Site, c.Site.Node.Targets[0])
		case c.Behaviour != known.View:
			f.leakShuffle(s, c.Site, c.Inputs)
		}
	}
	if len(s.total) == 0 && slices.ContainsFunc(memory.Out, func(e flow.Edge) bool { return e.To == f.Output }) {
		f.leakShuffle(s, filled, f.Output)
	}
}

func (f *finder) newShuffle(m walkedMap, filled *flow.Site, memory *flow.Node) *shuffle {
	s := &shuffle{walkedMap: m, filled: filled}
	for _, c := range f.Calls {
		if c.Behaviour != known.Sort || len(c.Args) == 0 || !sorts(c, memory) {
			continue
		}
		s.sorts = append(s.sorts, c)
		if f.leavesNoTies(m, c, memory) {
			s.total = append(s.total, c)
		}
	}
	return s
}

// sorts reports whether memory is the slice that c sorts, and not one inside its elements.
func sorts(c *flow.Call, memory *flow.Node) bool {
	return flow.Closure([]*flow.Node{c.Args[0].Node}, func(n *flow.Node, set *flow.Set) {
		if n.Slot != ir.Elem {
			set.Add(n.Targets...)
			set.Add(n.Children...)
		}
	}).Has(memory)
}

func (f *finder) checkUse(s *shuffle, use *flow.Site) {
	switch {
	case use.Op == ir.Append || use.Op == ir.CopyInto:
		for _, w := range f.writesAt[use] {
			f.checkShuffled(s.walkedMap, use, w.To.Parent)
		}
	case use.Op == ir.Address && coversSlice(use):
		var entry []*flow.Node
		for _, other := range use.Frame.Sites {
			if other.Op == ir.Address && same(other, use, 0) {
				entry = append(entry, other.Node)
			}
		}
		f.checkLoop(s.walkedMap, use, entry...)
	case !seedsSearch(use):
		f.leakShuffle(s, use, use.Node)
	}
}

// inFilter reports whether a use is by a function of package slices that tests each element on its own.
func inFilter(use *flow.Site) bool {
	for f := use.Frame; f.Func.Symbol.Pkg == "slices"; f = f.Caller.Frame {
		if name := f.Func.Symbol.Name; name == "DeleteFunc" || name == "ContainsFunc" {
			return true
		}
	}
	return false
}

// seedsSearch reports whether an element is only the first candidate of a loop, as in "best := rows[0]".
func seedsSearch(address *flow.Site) bool {
	if address.Op != ir.Address || address.Arg(1).Op != ir.Const || len(address.Node.Out) != 1 {
		return false
	}
	uses := address.Node.Out[0].To.Out
	return len(uses) > 0 && !slices.ContainsFunc(uses, func(e flow.Edge) bool { return e.Kind != flow.Part && stepper(e.Site) != e.Site })
}

// coversSlice reports whether an element's address is taken by a loop that runs to the slice's end.
func coversSlice(address *flow.Site) bool {
	index := stepper(address.Arg(1))
	if index == nil || len(index.Frame.Func.Blocks[index.Block].Succs) != 2 {
		return false
	}
	test := index.Frame.Cond(index.Block)
	loops := address.Frame.Func.Blocks[address.Block].Loops
	return len(loops) > 0 && loops[0] == index.Block && test.Op == ir.Binary && test.Arg(1).Op == ir.Len
}

func (f *finder) leakShuffle(s *shuffle, use *flow.Site, value *flow.Node) {
	if len(s.sorts) > 0 && len(s.total) == 0 {
		f.leak(s.walkedMap, s.sorts[0].Site, value, "the sort leaves ties in that order")
	} else {
		f.leak(s.walkedMap, use, value, "a slice that was filled in that order is used unsorted")
	}
}

func (f *finder) leavesNoTies(m walkedMap, sort *flow.Call, memory *flow.Node) bool {
	if len(sort.Site.Callees) == 0 {
		return true // by the elements' own order
	}
	compared, nodes := comparedUnder(sort.Site)
	element, t := memory.Child(ir.Elem), f.Program.Type(sort.Args[0].Source().Type.Elem)
	return f.covers(spellings(nodes...), element, t) || f.identify(m, compared...)
}

// inOrderedHeap reports whether a use of memory is by package heap, under an order without ties.
func (f *finder) inOrderedHeap(m walkedMap, use *flow.Site, memory *flow.Node) bool {
	return slices.ContainsFunc(use.Chain(), func(s *flow.Site) bool {
		if s.Frame.Func.Symbol.Pkg != "container/heap" {
			return false
		}
		compared, nodes := comparedUnder(s.Frame.Caller)
		return spellings(nodes...).Has(memory.Child(ir.Elem)) || f.identify(m, compared...)
	})
}

// comparedUnder returns the values that are put in order during a call.
func comparedUnder(call *flow.Site) (sites []*flow.Site, nodes []*flow.Node) {
	for frames := slices.Clone(call.Callees); len(frames) > 0; frames = frames[1:] {
		for _, s := range frames[0].Sites {
			for _, operand := range comparison(s) {
				sites, nodes = append(sites, operand), append(nodes, operand.Node)
				if operand.Op == ir.Slice && len(operand.Args) == 1 { // a whole array, as in bytes.Compare(a[:], b[:])
					nodes = append(nodes, operand.Node.Targets...)
				}
			}
			for _, callee := range s.Callees {
				if callee.Caller == s {
					frames = append(frames, callee)
				}
			}
		}
	}
	return sites, nodes
}

// pushesInOrder reports whether a site is part of an insertion into a heap
// or a search tree whose order has no ties. Its shape may differ, but not what it yields.
func (f *finder) pushesInOrder(l *loop, at *flow.Site) bool {
	for _, s := range at.Chain() {
		if s.Frame.Func.Symbol == (ir.Symbol{Pkg: "container/heap", Name: "Push"}) {
			compared, nodes := comparedUnder(s.Frame.Caller)
			pushed := s.Frame.Args[1].Source()
			return f.covers(spellings(nodes...), pushed.Node, pushed.Type) || f.identify(l.walkedMap, compared...)
		}
		if name := s.Frame.Func.Symbol.Base(); (name == "Put" || name == "Insert") && l.contains(s.Frame.Caller) {
			if compared, _ := comparedUnder(s.Frame.Caller); f.identify(l.walkedMap, compared...) {
				return true
			}
		}
	}
	return false
}

// exposedAt reports whether a site may see the slice in the map's order.
func (s *shuffle) exposedAt(use *flow.Site) bool {
	for _, sort := range s.sorts {
		if use.In(sort.Site.Frame) == sort.Site {
			return false
		}
	}
	if len(s.total) == 0 {
		return true
	}
	// A use that does not follow the filling sees what an earlier callback left, which was sorted.
	if filled, used := flow.Meet(s.filled, use); filled == nil || used.Precedes(filled) {
		return false
	}
	return !slices.ContainsFunc(s.total, func(sort *flow.Call) bool {
		sorted, used := flow.Meet(sort.Site, use)
		return sorted != nil && sorted.Precedes(used) && isCertain(sorted, used)
	})
}

// isCertain reports whether the sort runs whenever the use does, unless there is nothing to sort.
func isCertain(sort, use *flow.Site) bool {
	blocks, shared := sort.Frame.Func.Blocks, use.Guards()
	return !slices.ContainsFunc(blocks[sort.Block].Guards, func(g ir.Guard) bool {
		test := sort.Frame.Cond(g.Block)
		bySize := test.Op == ir.Binary && test.Arg(0).Op == ir.Len && same(test.Arg(0).Arg(0), sortedSlice(sort), 0)
		return !slices.Contains(shared, g) && !slices.Contains(blocks[g.Block].Loops, g.Block) && !bySize
	})
}

func sortedSlice(sort *flow.Site) *flow.Site {
	if len(sort.Args) < 2 {
		return sort
	}
	return sort.Arg(1)
}
