package rules

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// checkMessages reports callbacks that keep or change a buffer that they borrow.
func (c *checker) checkMessages() {
	var messages, borrowed flow.Set
	messages.Add(c.Messages...)
	borrowed.Add(slices.Concat(c.Messages, c.Payloads)...)
	lasting := flow.Contents(slices.Concat(c.Services, c.Variables)...)
	for _, w := range c.Writes {
		switch {
		case borrowed.Has(w.To.Root()):
			c.findings = append(c.findings, Finding{Hazard: ChangedMessage, Subject: "this", Site: w.Site})
		case w.Site.Op == ir.Append && borrowed.HasAny(w.Site.Arg(0).Node.Targets) && w.Site.Arg(0).Source().Text != ir.Capped:
			c.findings = append(c.findings, Finding{Hazard: ChangedMessage, Subject: "this append", Site: w.Site})
		case lasting.Has(w.To) && holds(w, &messages, nil) && !c.isDropped(w) && !c.isCopiedInPlace(w, &messages):
			c.findings = append(c.findings, Finding{Hazard: KeptMessage, Subject: "this", Site: w.Site, Notes: c.whereStored(w, &messages)})
		}
	}
}

// holds reports whether a write stores a pointer into a message, perhaps by way of a library's reader.
// It leaves out the parts of the value that are in except, which may be nil.
func holds(w flow.Write, messages, except *flow.Set) bool {
	var parts []*flow.Node
	for _, value := range []*flow.Site{w.Key, w.Value} {
		if value != nil {
			parts = append(parts, value.Node)
		}
	}
	return slices.ContainsFunc(flow.Closure(parts, func(n *flow.Node, set *flow.Set) {
		if except != nil && except.Has(n) {
			return
		}
		set.Add(n.Children...)
		for _, t := range n.Targets {
			if messages.Has(t.Root()) || t.Type != nil || t.Site.Call != nil {
				set.Add(t)
			}
		}
	}).Nodes, func(n *flow.Node) bool { return messages.Has(n.Root()) })
}

// whereStored notes the other half of a message's way into the state: into a struct, or with it.
func (c *checker) whereStored(w flow.Write, messages *flow.Set) []Note {
	for _, n := range flow.Backward(flow.Copies, flow.Parts(w.To).Nodes...).Nodes {
		for _, earlier := range c.writesTo[n] {
			if n.Parent != nil && n.Slot != ir.Elem && earlier.Site.Pos.Line != w.Site.Pos.Line && holds(earlier, messages, nil) {
				return []Note{{c.ownPos(earlier.Site), "the buffer is put in " + ir.Label(n.Slot)}}
			}
		}
	}
	for _, other := range c.Writes {
		if w.To.Site.Frame.Phase.IsCallback() && other.Site != w.Site && c.state.Has(other.To) && other.Value != nil &&
			slices.Contains(other.Value.Node.Targets, w.To.Root()) && other.Site.Pos.Line != w.Site.Pos.Line {
			return []Note{{c.ownPos(other.Site), "it joins the state"}}
		}
	}
	return nil
}

// isDropped reports whether the function that stores a message also clears the place.
func (c *checker) isDropped(w flow.Write) bool {
	return slices.ContainsFunc(c.writesTo[w.To], func(other flow.Write) bool {
		if other.Value == nil || other.Value.Op != ir.Const || other.Key != nil {
			return false
		}
		at := other.Site.In(w.Site.Frame)
		return at != nil && at.Pos.Line > w.Site.Pos.Line && slices.Equal(at.Frame.Func.Blocks[at.Block].Guards, at.Frame.Func.Blocks[w.Site.Block].Guards)
	})
}

// isCopiedInPlace reports whether "x.f = bytes.Clone(x.f)" replaces all that a write
// holds of a message: afterwards, or for certain before x is stored.
func (c *checker) isCopiedInPlace(w flow.Write, messages *flow.Set) bool {
	var copied []*flow.Node
	for _, other := range c.Writes {
		if !copiesItself(other) {
			continue
		}
		switch copying, storing := flow.Meet(other.Site, w.Site); {
		case copying == nil:
		case storing.Precedes(copying):
			if other.To == w.To {
				return true
			}
		case !slices.ContainsFunc(copying.Guards(), func(g ir.Guard) bool { return !slices.Contains(storing.Guards(), g) }):
			copied = append(copied, other.To)
		}
	}
	return !holds(w, messages, flow.Forward(flow.Copies, copied...))
}

// copiesItself reports whether a write replaces a slice with a copy, made by Clone or append.
func copiesItself(w flow.Write) bool {
	var from *flow.Site
	switch v := w.Value; {
	case w.Site.Op != ir.Store:
		return false
	case v.Call != nil && v.Call.Behaviour == known.Clone:
		from = v.Call.Args[0]
	case v.Op == ir.Append && v.Arg(0).Op != ir.Load:
		from = v.Arg(1)
	default:
		return false
	}
	return from.Op == ir.Load && slices.Contains(from.Arg(0).Node.Targets, w.To)
}
