package order

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// wholeFrame is the header of a loop whose body is a callback.
const wholeFrame = -1

// loop is code that runs once for each entry, in no fixed order.
type loop struct {
	walkedMap
	frame  *flow.Frame
	header int
	entry  []*flow.Node // what differs from turn to turn

	varying *flow.Set
	updates []update
	effects []update // also those that touch only the turn's own entry
}

// update is an assignment whose effect outlasts the turn.
type update struct {
	flow.Write
	// block is where, in Site's frame, it is decided. For a variable that is not Site's own.
	block int
}

func (l *loop) hasBlock(b int) bool {
	return l.header == wholeFrame || slices.Contains(l.frame.Func.Blocks[b].Loops, l.header)
}

// contains reports whether a site runs as part of a turn.
func (l *loop) contains(s *flow.Site) bool {
	s = s.In(l.frame)
	return s != nil && l.hasBlock(s.Block)
}

// carries reports whether n is a variable that one turn hands to the next.
func (l *loop) carries(n *flow.Node) bool {
	s := n.Root().Site
	return s != nil && s.Op == ir.Phi && s.Frame == l.frame && s.Block == l.header && s.Node == n.Root()
}

// local reports whether n is made afresh in each turn.
func (l *loop) local(n *flow.Node) bool { return l.contains(n.Site) && !l.carries(n) }

func (l *loop) varies(s *flow.Site) bool {
	return s != nil && l.varying.HasAny(flow.Contents(s.Node).Nodes)
}

// checkLoop checks the innermost loop around a site.
func (f *finder) checkLoop(m walkedMap, at *flow.Site, entry ...*flow.Node) {
	if key := [2]*flow.Site{m.site, at}; !f.walked[key] {
		f.walked[key] = true
		if loops := at.Frame.Func.Blocks[at.Block].Loops; len(loops) > 0 && (at.Op != ir.MapNext || loops[0] == at.Block) {
			f.check(&loop{walkedMap: m, frame: at.Frame, header: loops[0], entry: entry})
			return
		}
		for _, n := range entry { // the body never comes round again
			for _, e := range outEdges(n) {
				f.leak(m, at, e.To, "whichever entry comes first is taken")
			}
		}
	}
}

func outEdges(n *flow.Node) []flow.Edge {
	if n == nil {
		return nil
	}
	return n.Out
}

func (f *finder) check(l *loop) {
	l.varying = flow.Forward(func(e flow.Edge) bool {
		chooses := e.Kind != flow.Control || !slices.ContainsFunc(f.writesAt[e.Site], func(w flow.Write) bool { return w.To == e.To })
		return e.Kind == flow.Part || l.contains(e.Site) && l.local(e.To) && chooses
	}, l.entry...)
	f.collectUpdates(l)
	sorted := f.keptSorted(l)
	for _, u := range l.updates {
		if !u.changes(sorted) && !f.forOneEntry(l, u.Site.Frame, u.block) {
			f.checkUpdate(l, u)
		}
	}
	for _, u := range l.effects {
		f.checkSizeReads(l, u)
		f.checkOtherEntries(l, u)
	}
	for _, c := range f.Calls {
		if c.Behaviour == known.Emit && l.contains(c.Site) && !f.forOneEntry(l, c.Site.Frame, c.Site.Block) {
			f.leak(l.walkedMap, c.Site, f.Output, c.Symbol.Base()+" is called in that order")
		}
		if c.Symbol == (ir.Symbol{}) && l.contains(c.Site) && l.frame.Caller.Call != nil { // a library's yield, as in iter.Pull
			f.leak(l.walkedMap, l.frame.Caller, l.frame.Caller.Call.Inputs, "entries are taken as they come")
		}
	}
	f.checkExits(l)
	f.checkRecursion(l)
}

// checkRecursion finds the lists that grow outside a loop, in a function that its turns call again.
func (f *finder) checkRecursion(l *loop) {
	recurses := slices.ContainsFunc(l.frame.Sites, func(s *flow.Site) bool { return l.contains(s) && slices.Contains(s.Callees, l.frame) })
	for _, s := range l.frame.Sites {
		if recurses && s.Op == ir.Append && s.Arg(0).Op == ir.Load && !l.contains(s) {
			for _, w := range f.writesAt[s] {
				f.checkShuffled(l.walkedMap, s, w.To.Parent)
			}
		}
	}
}

func (f *finder) collectUpdates(l *loop) {
	for _, s := range l.frame.Sites {
		if l.carries(s.Node) && !l.isIndex(s) {
			l.collectAssignments(s, s, map[*flow.Site]bool{s: true})
		}
	}
	l.effects = slices.Clone(l.updates)
	for _, w := range f.Writes {
		if !l.contains(w.Site) || w.Site.Op == ir.Append || f.pushesInOrder(l, w.Site) {
			continue
		}
		u := update{Write: w, block: w.Site.Block}
		switch owner := f.ownerOf(l, w.Address, 0); {
		case owner == byEntry || w.Key != nil && (f.identify(l.walkedMap, w.Key) || rebuildsIndex(w.Key)):
			l.effects = append(l.effects, u)
		case owner == byAll || !l.local(w.To):
			l.updates, l.effects = append(l.updates, u), append(l.effects, u)
		}
	}
}

// isIndex reports whether a variable is the one that steps through a shuffled slice.
func (l *loop) isIndex(variable *flow.Site) bool {
	if l.entry[0] == nil || l.entry[0].Site.Op != ir.Address {
		return false
	}
	return stepper(l.entry[0].Site.Arg(1)) == variable
}

// stepper returns the loop variable that an index is, or is one step from.
func stepper(index *flow.Site) *flow.Site {
	if index.Op == ir.Binary && index.Arg(1).Op == ir.Const && index.Block == index.Arg(0).Block {
		index = index.Arg(0)
	}
	if index.Op == ir.Phi && slices.Contains(index.Frame.Func.Blocks[index.Block].Loops, index.Block) {
		return index
	}
	return nil
}

// collectAssignments finds the values that a turn may leave in a variable.
func (l *loop) collectAssignments(variable, phi *flow.Site, seen map[*flow.Site]bool) {
	for i, pred := range l.frame.Func.Blocks[phi.Block].Preds {
		switch value := phi.Arg(i); {
		case !l.hasBlock(pred) || seen[value]:
		case value.Op == ir.Phi && l.local(value.Node):
			seen[value] = true
			l.collectAssignments(variable, value, seen)
		default:
			l.updates = append(l.updates, update{Site: variable, To: variable.Node, Value: value, block: pred})
		}
	}
}

// owner says whose memory an address leads to.
type owner uint8

const (
	byUnknown owner = iota
	byEntry         // only this turn's entry leads to it
	byAll           // several entries may lead to it
)

// maxTrace bounds every search that follows a value back through its definitions.
const maxTrace = 12

func (f *finder) ownerOf(l *loop, s *flow.Site, depth int) owner {
	if slices.ContainsFunc(l.entry, func(n *flow.Node) bool { return n != nil && n.Root() == s.Node }) {
		return byEntry
	}
	if depth > maxTrace || !l.contains(s) {
		return byUnknown
	}
	var from []*flow.Site
	switch s.Op {
	case ir.Lookup:
		return f.ownerOfElement(l, s.Arg(0), s.Arg(1), depth)
	case ir.Address, ir.Load, ir.Member, ir.Slice, ir.Unbox, ir.Append:
		if s.Op == ir.Address && len(s.Args) > 1 && f.identify(l.walkedMap, s.Arg(1)) {
			return byEntry
		}
		from = s.Operands()[:1]
	case ir.Phi:
		from = s.Operands()
	case ir.Call, ir.Invoke:
		if s.Call != nil && s.Call.Behaviour == known.Get && len(s.Call.Args) > 1 {
			return f.ownerOfElement(l, s.Call.Args[0], s.Call.Args[1], depth)
		}
		from = s.Returns(0)
	default:
		if source := s.Source(); source != s {
			from = append(from, source)
		}
	}
	result := byUnknown
	for _, site := range from {
		result = max(result, f.ownerOf(l, site, depth+len(from)))
	}
	return result
}

func (f *finder) ownerOfElement(l *loop, container, key *flow.Site, depth int) owner {
	switch {
	case f.identify(l.walkedMap, key) || f.ownerOf(l, container, depth+1) == byEntry:
		return byEntry
	case slices.ContainsFunc(container.Node.Targets, l.local):
		return byUnknown
	}
	return byAll
}

// condition is a branch that has gone one way.
type condition struct {
	test  *flow.Site
	taken bool
}

// conditions returns the branches within a turn that decide whether a block runs.
func (l *loop) conditions(frame *flow.Frame, block int) (found []condition) {
	for {
		blocks := []int{block}
		for i := 0; i < len(blocks); i++ {
			for _, g := range frame.Func.Blocks[blocks[i]].Guards {
				forwards := frame.Func.Blocks[g.Block].Rank < frame.Func.Blocks[blocks[i]].Rank
				if forwards && (frame != l.frame || l.hasBlock(g.Block)) && !slices.Contains(blocks, g.Block) {
					blocks = append(blocks, g.Block)
					found = append(found, condition{frame.Cond(g.Block), g.Taken})
				}
			}
		}
		if frame == l.frame || frame.Caller == nil {
			return found
		}
		frame, block = frame.Caller.Frame, frame.Caller.Block
	}
}

// forOneEntry reports whether a block runs for at most one entry.
func (f *finder) forOneEntry(l *loop, frame *flow.Frame, block int) bool {
	return slices.ContainsFunc(l.conditions(frame, block), func(c condition) bool { return f.picksOne(l, c) })
}

func (f *finder) picksOne(l *loop, c condition) bool {
	test := c.test
	if test.Op != ir.Binary || test.Text != map[bool]string{true: "==", false: "!="}[c.taken] {
		return false
	}
	if test.Arg(0).Source().Op == ir.Len && test.Arg(1).Text == "1" {
		return !l.varies(test.Arg(0))
	}
	x, y := test.Arg(0), test.Arg(1)
	if l.varies(y) {
		x, y = y, x
	}
	return l.varies(x) && !l.varies(y) && !l.carries(y.Node) && f.identify(l.walkedMap, x)
}
