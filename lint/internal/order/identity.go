package order

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// comparison returns the two values that s puts in order, if it does.
func comparison(s *flow.Site) []*flow.Site {
	switch {
	case s.Op == ir.Binary && slices.Contains([]string{"<", "<=", ">", ">=", "-"}, s.Text):
		return s.Operands()
	case s.Call != nil && known.Compares(s.Call.Symbol) && len(s.Call.Args) == 2:
		return s.Call.Args
	}
	return nil
}

// same reports whether two sites compute the same expression.
func same(a, b *flow.Site, depth int) bool {
	if a, b = a.Source(), b.Source(); a == b {
		return true
	}
	switch a.Op {
	case ir.Alloc, ir.Param, ir.FreeVar, ir.Phi, ir.MapNext:
		return false
	}
	return depth < maxTrace && len(a.Args)+len(a.Text)+len(a.Symbol.Name) > 0 && a.Op == b.Op && a.Text == b.Text && a.Symbol == b.Symbol &&
		slices.EqualFunc(a.Operands(), b.Operands(), func(x, y *flow.Site) bool { return same(x, y, depth+1) })
}

// origins returns the values that the seeds are copies of. The parts of a split
// string share one node without being equal, so the search stops short of them.
func origins(seeds ...*flow.Node) *flow.Set {
	return flow.Backward(func(e flow.Edge) bool {
		return e.Kind == flow.Copy && e.From.Site.Op != ir.Const && (!e.From.Foreign || e.From.Slot != ir.Elem || e.From.Site.Call == nil || e.From.Site.Call.Symbol.Pkg == "reflect")
	}, seeds...)
}

// spellings is origins, also looking through concatenation and formatting.
func spellings(seeds ...*flow.Node) *flow.Set {
	return flow.Backward(func(e flow.Edge) bool {
		s := e.Site
		return e.Kind == flow.Copy || e.Kind == flow.Data && (s.Text == ir.Recoded || s.Op == ir.Binary && s.Type.Kind == ir.String ||
			s.Call != nil && known.Spells(s.Call.Symbol))
	}, seeds...)
}

// identify reports whether no two entries of the map agree in all the values.
func (f *finder) identify(m walkedMap, values ...*flow.Site) bool {
	var seeds []*flow.Node
	for _, v := range values {
		seeds = append(seeds, flow.Parts(v.Node).Nodes...)
		if v.Op == ir.Slice { // an array, as in bytes.Compare(a[:], b[:])
			seeds = append(seeds, v.Node.Targets...)
		}
	}
	if m.key != nil && f.covers(spellings(seeds...), m.key, m.keyType) {
		return true
	}
	from := origins(seeds...)
	for _, object := range m.maps {
		// A field that was stored under its own value: orders[o.ID] = o.
		if keys := object.Child(ir.Key); keys != nil && m.keyType.Kind != ir.Struct {
			if sources := m.withoutComputed(origins(keys).Nodes); from.HasAny(sources) || hasSessionID(sources) && hasSessionID(from.Nodes) {
				return true
			}
		}
	}
	return slices.ContainsFunc(from.Nodes, func(n *flow.Node) bool {
		return f.repeatsKey(m, n) || f.isSerial(n, from) || f.holdsDistinctConstants(m, n)
	})
}

func hasSessionID(values []*flow.Node) bool {
	return slices.ContainsFunc(values, func(n *flow.Node) bool { return n.Site.Call != nil && known.IsSessionID(n.Site.Call.Symbol) })
}

// withoutComputed drops the values that the walk works out from its key, such as a key in lower case.
// They may become keys of this map later, but two entries can still agree in them.
func (m walkedMap) withoutComputed(values []*flow.Node) []*flow.Node {
	computed := flow.Forward(func(e flow.Edge) bool {
		return e.Kind != flow.Control && e.Site.In(m.site.Frame) != nil && e.To.Slot != ir.Key && e.Site.Op != ir.Store && e.Site.Op != ir.MapSet
	}, m.key)
	return slices.DeleteFunc(values, computed.Has)
}

// rebuildsIndex reports whether loading a snapshot stores under a field "id".
// That restores an index which held each id once, however deep the entries lie.
func rebuildsIndex(key *flow.Site) bool {
	return key.Frame.Phase == flow.Restore && slices.ContainsFunc(origins(key.Node).Nodes, isIDField)
}

func isIDField(n *flow.Node) bool { return strings.HasSuffix(strings.ToLower(n.Slot), ".id") }

// repeatsKey reports whether n is the entry's own field "id" and has the key's type.
// Such a field is taken for the key even where the code does not show that, as after decoding.
func (f *finder) repeatsKey(m walkedMap, n *flow.Node) bool {
	field, ok := f.Program.Field(n.Slot)
	if !ok || !isIDField(n) || field.Type != m.keyType.ID && m.keyType.Kind != ir.Parameter {
		return false
	}
	return slices.ContainsFunc(m.maps, func(object *flow.Node) bool {
		entry := object.Child(ir.Elem)
		return entry != nil && (entry == n.Parent || slices.Contains(entry.Targets, n.Parent))
	})
}

// holdsDistinctConstants reports whether n is the elements of a walked table in which none is repeated.
func (f *finder) holdsDistinctConstants(m walkedMap, n *flow.Node) bool {
	if n.Slot != ir.Elem || len(m.maps) != 1 || n.Parent != m.maps[0] {
		return false
	}
	seen := map[string]bool{}
	for _, e := range n.In {
		if e.Kind != flow.Copy {
			continue
		}
		if e.Site.Op != ir.MapSet || e.Site.Arg(1).Op != ir.Const || e.Site.Arg(2).Op != ir.Const || seen[e.Site.Arg(2).Text] {
			return false
		}
		seen[e.Site.Arg(2).Text] = true
	}
	return len(seen) > 0 && n.Site.Frame.Phase == flow.Init
}

// covers reports whether set holds n, whose type is t, or each of its fields.
func (f *finder) covers(set *flow.Set, n *flow.Node, t *ir.Type) bool {
	if n == nil || set.Has(n) {
		return n != nil
	}
	return len(t.Fields) > 0 && !slices.ContainsFunc(t.Fields, func(field ir.Field) bool {
		return !f.covers(set, n.Child(field.Slot), f.Program.Type(field.Type))
	})
}

// isSerial reports whether n is a number that is given out only once: an id from
// the framework, or the value of a counter that there is just one of.
func (f *finder) isSerial(n *flow.Node, from *flow.Set) bool {
	if c := n.Site.Call; c != nil && known.IsUnique(c.Symbol) {
		return true
	}
	if n.Parent == nil || n.Slot == ir.Elem || n.Site.Frame.Phase.IsCallback() {
		return false
	}
	return slices.ContainsFunc(n.In, func(e flow.Edge) bool {
		step := e.From.Site
		return e.Kind == flow.Copy && step.Op == ir.Binary && step.Text == "+" && step.Arg(1).Text == "1" && from.Has(e.From) &&
			slices.Contains(step.Arg(0).Node.In, flow.Edge{From: n, To: step.Arg(0).Node, Kind: flow.Copy, Site: step.Arg(0)}) &&
			f.isSingle(n)
	})
}

// isSingle reports whether n belongs to no element of a map or slice.
func (f *finder) isSingle(n *flow.Node) bool {
	for _, w := range f.Writes {
		if w.To.Slot == ir.Elem && (w.To.Root() == n.Root() || slices.Contains(w.To.Targets, n.Root())) {
			return false
		}
	}
	return true
}
