package order

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// holdsMap reports whether an encoder finds a map in an interface value.
func (f *finder) holdsMap(value *flow.Node, encoder known.Unsorted) bool {
	seen := map[*ir.Type]bool{}
	var visit func(t *ir.Type) bool
	visit = func(t *ir.Type) bool {
		if t == nil || seen[t] || slices.ContainsFunc(encoder.Unless, func(name string) bool { return t.Methods[name] != ir.Method{} }) {
			return false
		}
		seen[t] = true
		return t.Kind == ir.Map || visit(f.Program.Type(t.Elem)) ||
			slices.ContainsFunc(t.Fields, func(field ir.Field) bool { return field.Encoded && visit(f.Program.Type(field.Type)) })
	}
	return slices.ContainsFunc(value.Targets, func(box *flow.Node) bool { return visit(box.Type) })
}

// toldToSort reports whether an option to sort maps reaches a call of an encoder, or the making of its stream.
func toldToSort(c *flow.Call, encoder known.Unsorted) bool {
	options := c.Args[encoder.Value+1:]
	if len(options) == 0 {
		return false
	}
	sources := flow.Contents(options[0].Node).Nodes
	// Not the stream's content, which other calls may have written with other options.
	for _, n := range flow.Backward(flow.Copies, c.Args[0].Node).Nodes {
		if made := n.Site; made != nil && made.Call != nil && made.Call.Behaviour == known.Wrap && encoder.Value > 0 {
			sources = append(sources, flow.Contents(made.Call.Args[len(made.Call.Args)-1].Node).Nodes...)
		}
	}
	return slices.ContainsFunc(flow.Backward(func(e flow.Edge) bool { return e.Kind != flow.Control }, sources...).Nodes, func(n *flow.Node) bool {
		if n.Site == nil || n.Site.Call == nil || !known.SortsMaps(n.Site.Call.Symbol) {
			return false
		}
		return !slices.ContainsFunc(n.Site.Call.Args, func(arg *flow.Site) bool { return arg.Source().Op == ir.Const && arg.Source().Text == "false" })
	})
}
