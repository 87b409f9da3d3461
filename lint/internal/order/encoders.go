package order

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// mapSearch looks for a map in what an encoder is given: by type, and behind an interface by what that may hold.
type mapSearch struct {
	*flow.Graph
	encoder known.Unsorted
	seen    map[searched]bool
}

type searched struct {
	node *flow.Node
	t    *ir.Type
}

// holdsMap reports whether an encoder finds a map in an interface value.
func (f *finder) holdsMap(value *flow.Node, encoder known.Unsorted) bool {
	return slices.ContainsFunc(value.Targets, mapSearch{f.Graph, encoder, map[searched]bool{}}.inBox)
}

func (m mapSearch) inBox(box *flow.Node) bool {
	if made := box.Site.Call; box.Foreign && made != nil && made.Behaviour == known.Decode && made.Encoder {
		return true // an object that is decoded into an interface becomes a map
	}
	return box.Type != nil && m.in(box, box.Type, box.Site.Frame)
}

// in searches a value of a type that frame made. The node is nil if nothing is known of the value.
func (m mapSearch) in(n *flow.Node, t *ir.Type, frame *flow.Frame) bool {
	if m.seen[searched{n, t}] || slices.ContainsFunc(m.encoder.Unless, func(name string) bool { return t.Methods[name] != ir.Method{} }) {
		return false
	}
	m.seen[searched{n, t}] = true
	elem := m.Resolve(frame, t.Elem)
	var targets []*flow.Node
	if n != nil {
		targets = n.Targets
	}
	switch t.Kind {
	case ir.Map:
		return true
	case ir.Interface:
		return slices.ContainsFunc(targets, m.inBox)
	case ir.Pointer:
		return m.in(nil, elem, frame) || slices.ContainsFunc(targets, func(to *flow.Node) bool { return m.in(to, elem, frame) })
	case ir.SliceOf:
		return m.in(nil, elem, frame) || slices.ContainsFunc(targets, func(to *flow.Node) bool { return m.in(to.Child(ir.Elem), elem, frame) })
	case ir.Array:
		return m.in(partOf(n, ir.Elem), elem, frame)
	}
	return slices.ContainsFunc(t.Fields, func(field ir.Field) bool {
		return field.Encoded && m.in(partOf(n, field.Slot), m.Resolve(frame, field.Type), frame)
	})
}

func partOf(n *flow.Node, slot string) *flow.Node {
	if n == nil {
		return nil
	}
	return n.Child(slot)
}

// toldToSort reports whether the options that reach a call of an encoder, or the making of its stream, have it sort maps.
// Their order is not known, so one that says not to sort counts over any other.
func toldToSort(c *flow.Call, encoder known.Unsorted) (sorts bool) {
	for _, n := range flow.Backward(func(e flow.Edge) bool { return e.Kind != flow.Control }, optionsOf(c, encoder)...).Nodes {
		if n.Site != nil && n.Site.Call != nil && known.SortsMaps(n.Site.Call.Symbol) {
			if slices.ContainsFunc(n.Site.Call.Args, func(arg *flow.Site) bool { return arg.Source().Op == ir.Const && arg.Source().Text == "false" }) {
				return false
			}
			sorts = true
		}
	}
	return sorts
}

func optionsOf(c *flow.Call, encoder known.Unsorted) []*flow.Node {
	if len(c.Args) <= encoder.Value+1 {
		return nil
	}
	options := flow.Contents(c.Args[encoder.Value+1].Node).Nodes
	if encoder.Value == 0 {
		return options
	}
	// Not the stream's content, which other calls may have written with other options.
	for _, n := range flow.Backward(flow.Copies, c.Args[0].Node).Nodes {
		if n.Site != nil && n.Site.Call != nil && n.Site.Call.Behaviour == known.Wrap {
			options = append(options, flow.Contents(n.Site.Call.Args[len(n.Site.Call.Args)-1].Node).Nodes...)
		}
	}
	// An encoder that calls a type's own method passes its options on.
	for _, caller := range c.Site.Chain()[1:] {
		if outer := caller.Call; outer != nil && outer.Encoder {
			if outerEncoder, unsorted := known.EncodesMapOrder(outer.Symbol); unsorted {
				return append(options, optionsOf(outer, outerEncoder)...)
			}
		}
	}
	return options
}
