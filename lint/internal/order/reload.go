package order

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
)

// checkReload checks a walk that writes a snapshot. Snapshots may differ between
// replicas, so its order matters only if loading keeps it: where the code that puts
// an entry back in the map also adds it to a slice or a list.
func (f *finder) checkReload(m walkedMap) {
	var keys []*flow.Node
	for _, object := range m.maps {
		keys = append(keys, object.Child(ir.Key))
	}
	saved := origins(keys...)
	for _, put := range f.Writes {
		if put.Site.Frame.Phase == flow.Restore && put.Site.Op == ir.MapSet && saved.Has(put.To.Parent.Child(ir.Key)) {
			m.key, m.reloaded = put.Key.Source().Node, true
			f.checkLoadedEntry(m, put)
		}
	}
}

func (f *finder) checkLoadedEntry(m walkedMap, put flow.Write) {
	loaded := func(values ...*flow.Node) *flow.Set {
		return flow.Backward(func(e flow.Edge) bool {
			return e.Kind == flow.Copy && e.Site.Frame.Phase == flow.Restore && e.From.Site.Op != ir.Const
		}, values...)
	}
	entry := loaded(put.Key.Node, put.Value.Node)
	for _, w := range f.Writes {
		if w.Value == nil || !sameTurn(put.Site, w.Site) || !entry.HasAny(loaded(flow.Parts(w.Value.Node).Nodes...).Nodes) {
			continue
		}
		switch {
		case f.pushesInOrder(&loop{walkedMap: m, frame: put.Site.Frame, header: wholeFrame}, w.Site):
		case w.Site.Op == ir.Append && !slices.Contains(put.Value.Node.Targets, w.To.Parent):
			f.checkShuffled(m, w.Site, w.To.Parent)
		case w.Site.Frame.Func.Symbol.Pkg == "container/list":
			f.leak(m, w.Site, w.To, "loading fills a list in that order")
		}
	}
}

// sameTurn reports whether two sites run for the same record: in the same loops, and not in rival branches.
func sameTurn(a, b *flow.Site) bool {
	if a, b = flow.Meet(a, b); a == nil {
		return false
	}
	blocks, guards := a.Frame.Func.Blocks, b.Guards()
	return slices.Equal(blocks[a.Block].Loops, blocks[b.Block].Loops) && !slices.ContainsFunc(a.Guards(), func(g ir.Guard) bool {
		return !slices.Contains(guards, g) && slices.Contains(guards, ir.Guard{Block: g.Block, Taken: !g.Taken})
	})
}
