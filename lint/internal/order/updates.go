package order

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// checkUpdate decides whether the turns' assignments to one place commute.
func (f *finder) checkUpdate(l *loop, u update) {
	if u.Value == nil {
		f.checkChange(l, u)
		return
	}
	at := u.Site
	if u.Value.Pos.Line > 0 && l.contains(u.Value) {
		at = u.Value
	}
	own := l.aliases(u)
	running := l.running(own)
	switch {
	case running.HasAny(flow.Parts(u.Value.Node).Nodes):
		f.checkRunning(l, u, own, running)
	case u.Address != nil && u.Address.Op == ir.Address && len(u.Address.Args) > 1 && l.counts(u.Address.Arg(1)):
		f.checkShuffled(l.walkedMap, u.Site, u.To.Parent)
	case l.createsGroup(u), l.varies(u.Value) && l.combinesFlags(u, running):
	case !l.varies(u.Value) && !l.dependsOn(u.Value, own):
		f.checkFlag(l, u, own)
	case !f.selects(l, u):
		f.leak(l.walkedMap, at, u.To, describe(u))
	}
}

func describe(u update) string {
	switch computed := u.Value.Op == ir.Binary || u.Value.Op == ir.Hazard; {
	case computed && u.Value.Type.Kind == ir.Float:
		return "a floating-point sum is rounded differently in each order"
	case computed:
		return "a value is built up in that order"
	}
	return "which entry wins depends on that order"
}

// checkChange handles deletions, and changes that a modelled function makes.
func (f *finder) checkChange(l *loop, u update) {
	c := u.Call
	switch {
	case c == nil || c.Behaviour == known.Put || c.Behaviour == known.Sort || c.Behaviour == known.Reset || known.Sums(c.Symbol):
	case !slices.ContainsFunc(l.updates, func(other update) bool {
		return other.To == u.To && other.Call != nil && other.Call.Behaviour == known.Reset
	}) && (!known.IsNumber(c.Symbol) || c.Symbol.Base() == "Quo"):
		f.leak(l.walkedMap, u.Site, u.To, c.Symbol.Base()+" is called in that order")
	}
}

// checkSizeReads finds turns that look at how far the changes to a map have come.
func (f *finder) checkSizeReads(l *loop, u update) {
	if u.Key == nil {
		return
	}
	for _, e := range outEdges(u.To.Parent.Child(ir.Key)) {
		if l.contains(e.Site) && e.Site.Op == ir.Len && f.ownerOf(l, e.Site.Arg(0), 0) != byEntry {
			f.leak(l.walkedMap, e.Site, e.To, "the size of a map is read part of the way through")
		}
	}
}

// checkOtherEntries finds turns that add to the walked map, or read an entry that another turn changes.
func (f *finder) checkOtherEntries(l *loop, u update) {
	if u.Site.Op != ir.MapSet || l.site.Op != ir.MapNext || !l.contains(l.site) || !same(u.Address, l.site.Arg(0), 0) {
		return
	}
	if !origins(u.Key.Node).Has(l.key) {
		if l.varies(u.Key) && u.Key.Op == ir.Binary {
			f.leak(l.walkedMap, u.Site, u.To, "an entry that is added during the walk may or may not get a turn")
		}
		return
	}
	for _, e := range u.To.Out {
		if l.contains(e.Site) && e.Site.Op == ir.Lookup && same(e.Site.Arg(0), u.Address, 0) && !f.identify(l.walkedMap, e.Site.Arg(1)) {
			f.leak(l.walkedMap, e.Site, e.To, "another entry is read, before or after its own turn")
		}
	}
}

// combinesFlags reports whether u is "all = all && x" or "any = any || x".
func (l *loop) combinesFlags(u update, running *flow.Set) bool {
	if u.Value.Type.Kind != ir.Bool {
		return false
	}
	frame, blocks := u.Site.Frame, []int{u.block}
	if u.Value.Op == ir.Phi {
		frame, blocks = u.Value.Frame, u.Value.Frame.Func.Blocks[u.Value.Block].Preds
	}
	return slices.ContainsFunc(blocks, func(b int) bool {
		return slices.ContainsFunc(l.conditions(frame, b), func(c condition) bool { return running.Has(c.test.Node) })
	})
}

// aliases returns every place that the update's instruction may assign.
func (l *loop) aliases(u update) *flow.Set {
	own := new(flow.Set)
	for _, other := range l.updates {
		if other.Site == u.Site {
			own.Add(flow.Parts(other.To).Nodes...)
		}
	}
	return own
}

// running returns the values within a turn that are a place's total so far.
func (l *loop) running(place *flow.Set) *flow.Set {
	return flow.Forward(func(e flow.Edge) bool {
		if e.Kind == flow.Part {
			return true
		}
		if !l.contains(e.Site) || !l.local(e.To) || e.Site == l.site { // the turn's entry is no total, even of the same map
			return false
		}
		summed := e.Site.Call != nil && known.Sums(e.Site.Call.Symbol)
		return e.Kind == flow.Copy && (e.Site.Call == nil || e.Site.Call.Behaviour != known.Extend) || e.Kind == flow.Sum || summed
	}, place.Nodes...)
}

func (l *loop) dependsOn(value *flow.Site, place *flow.Set) bool {
	return flow.Backward(func(e flow.Edge) bool { return l.contains(e.Site) && e.Kind != flow.Control && l.local(e.To) }, value.Node).HasAny(place.Nodes)
}

// counts reports whether an index is a counter that the turns advance.
func (l *loop) counts(index *flow.Site) bool {
	return !l.varies(index) && slices.ContainsFunc(l.updates, func(u update) bool { return l.running(l.aliases(u)).Has(index.Node) })
}

// checkRunning checks that only the final value of a sum or a list is used.
func (f *finder) checkRunning(l *loop, u update, own, running *flow.Set) {
	operators := map[string]bool{}
	for _, n := range running.Nodes {
		for _, e := range n.Out {
			switch {
			case !l.contains(e.Site) || own.Has(e.To):
			case e.Site.Op == ir.Append && e.Kind == flow.Copy:
				for _, w := range f.writesAt[e.Site] {
					f.checkShuffled(l.walkedMap, e.Site, w.To.Parent)
				}
			case e.Kind == flow.Sum && e.Site.Op == ir.Binary && e.Site.Text != "-":
				operators[e.Site.Text] = true
			case running.Has(e.To) || f.isHarmlessRead(l, u, e):
			default:
				f.leak(l.walkedMap, e.Site, e.To, "a running total is used part of the way through")
			}
		}
	}
	if len(operators) > 1 {
		f.leak(l.walkedMap, u.Value, u.To, "a value is built up in that order")
	}
	// A callee may pick between the old value and the entry's, as a hand-written max does.
	if picked := l.picked(u.Value, running); picked != nil && !f.selects(l, *picked) {
		f.leak(l.walkedMap, u.Value, u.To, "which entry wins depends on that order")
	}
}

// picked returns the entry's own value, if the function that computes value may return that.
func (l *loop) picked(value *flow.Site, running *flow.Set) *update {
	for _, callee := range value.Callees {
		for _, s := range callee.Sites {
			if s.Op == ir.Return && len(s.Args) == 1 && l.varies(s.Arg(0)) && !running.HasAny(flow.Parts(s.Arg(0).Node).Nodes) {
				return &update{Site: s, Value: s.Arg(0), block: s.Block}
			}
		}
	}
	return nil
}

func (f *finder) isHarmlessRead(l *loop, u update, e flow.Edge) bool {
	at := e.Site
	fillsSlice := at.Op == ir.Address && len(at.Args) > 1
	if fillsSlice && at.Arg(1).Node == e.From {
		return slices.ContainsFunc(l.updates, func(other update) bool { return other.Address == at })
	}
	picks := l.picked(u.Value, l.running(l.aliases(u))) != nil
	return picks || at.Op == ir.Binary && at.Arg(1).Text == "nil" || e.Kind == flow.Control || checksOverflow(at) || l.reachesQuorum(u, at) || skipsDuplicate(u, at)
}

// skipsDuplicate reports whether s asks a list for the very value that u appends to it.
func skipsDuplicate(u update, s *flow.Site) bool {
	return s.Call != nil && s.Call.Symbol == ir.Symbol{Pkg: "slices", Name: "Contains"} && u.Value.Op == ir.Append &&
		slices.ContainsFunc(u.Value.Arg(1).Packed(), func(added *flow.Site) bool { return same(added, s.Call.Args[1], 0) })
}

// reachesQuorum reports whether s ends the loop once a count, which only rises, is large enough.
func (l *loop) reachesQuorum(u update, s *flow.Site) bool {
	block := s.Frame.Func.Blocks[s.Block]
	return u.Value.Op == ir.Binary && u.Value.Text == "+" && u.Value.Arg(1).Op == ir.Const && s.Frame == l.frame &&
		len(block.Succs) == 2 && s.Frame.Cond(s.Block) == s && !l.hasBlock(block.Succs[0])
}

// checksOverflow reports whether s compares with, or subtracts from, the limit of an integer type.
func checksOverflow(s *flow.Site) bool {
	return s.Op == ir.Binary && slices.ContainsFunc(s.Operands(), func(x *flow.Site) bool {
		if x.Op == ir.Binary {
			x = x.Arg(0)
		}
		return x.Op == ir.Const && (x.Text == "9223372036854775807" || x.Text == "18446744073709551615")
	})
}

// createsGroup reports whether u gives a missing key of a map a new, blank value.
func (l *loop) createsGroup(u update) bool {
	made := u.Value.Source()
	if returned := made.Returns(0); len(returned) == 1 {
		made = returned[0]
	}
	if u.Key == nil || made.Op != ir.Alloc && made.Call == nil || made.Call != nil && l.varies(made) {
		return false
	}
	for _, s := range made.Frame.Sites {
		if s.Op == ir.Store && s.Arg(0).Op == ir.Address && s.Arg(0).Arg(0) == made && l.varies(s.Arg(1)) && !same(s.Arg(1), u.Key, 0) {
			return false
		}
	}
	return true
}

// checkFlag checks an assignment of a value that is the same in every turn.
func (f *finder) checkFlag(l *loop, u update, own *flow.Set) {
	competes := false
	for _, other := range l.updates {
		if other.To == u.To && other.Value != nil && other.Value.Op == ir.Const && u.Value.Op == ir.Const && other.Value.Text != u.Value.Text {
			f.leak(l.walkedMap, u.Site, u.To, "which entry wins depends on that order")
		}
		competes = competes || l.varies(other.Value) && f.selects(l, other)
	}
	if competes || u.Key != nil {
		return // the flag says "there is a candidate", or is a member of a set
	}
	// Any other effect that depends on the flag happens only for the entries that come first.
	for _, other := range l.effects {
		if !own.Has(other.To) &&
			slices.ContainsFunc(l.conditions(other.Site.Frame, other.block), func(c condition) bool { return l.dependsOn(c.test, own) }) {
			f.leak(l.walkedMap, other.Site, other.To, "whichever entry comes first is taken")
		}
	}
}

// selects reports whether u keeps the best entry by a comparison that leaves no doubt.
func (f *finder) selects(l *loop, u update) bool {
	var tests []*flow.Node
	for _, c := range l.conditions(u.Site.Frame, u.block) {
		tests = append(tests, c.test.Node)
	}
	var compared []*flow.Site
	kept := new(flow.Set)
	for _, other := range l.updates {
		kept.Add(flow.Parts(other.To).Nodes...)
	}
	within := func(e flow.Edge) bool { return e.Kind == flow.Part || l.contains(e.Site) && l.local(e.To) }
	for _, n := range flow.Backward(within, tests...).Nodes {
		if !l.local(n) || n.Site.Node != n {
			continue
		}
		pair := comparison(n.Site)
		for i, operand := range pair {
			if l.varies(operand) && l.dependsOn(pair[1-i], kept) {
				compared = append(compared, operand)
			}
		}
	}
	return slices.ContainsFunc(compared, func(s *flow.Site) bool { return same(s, u.Value, 0) }) ||
		len(compared) > 0 && f.identify(l.walkedMap, compared...)
}
