package rules

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// isScratch reports whether memory is emptied around each use, and so holds no state.
func (c *checker) isScratch(field *flow.Node) bool {
	buffers := c.buffers(field)
	return slices.ContainsFunc(c.emptyings(buffers), func(emptying *flow.Site) bool {
		earlier := func(s *flow.Site) bool { return s != nil && s.Pos.Line > 0 && s.Pos.Line < emptying.Pos.Line }
		usedBefore := slices.ContainsFunc(emptying.Frame.Sites, func(s *flow.Site) bool {
			return s.Op == ir.Address && s.Text == field.Slot && earlier(s)
		})
		if !usedBefore {
			return !filtersInPlace(emptying)
		}
		// Emptying afterwards counts if it follows every filling, unlike the flush of a batch.
		blocks := emptying.Frame.Func.Blocks
		return slices.ContainsFunc(buffers.Nodes, func(n *flow.Node) bool {
			return slices.ContainsFunc(c.writesTo[n], func(w flow.Write) bool {
				at := w.Site.In(emptying.Frame)
				return earlier(at) && slices.Equal(blocks[at.Block].Guards, blocks[emptying.Block].Guards)
			})
		})
	})
}

// emptyings returns the calls of Reset and the expressions x[:0] that apply to the buffers.
func (c *checker) emptyings(buffers *flow.Set) (sites []*flow.Site) {
	for _, n := range buffers.Nodes {
		for _, w := range c.writesTo[n] {
			if w.Call != nil && w.Call.Behaviour == known.Reset {
				sites = append(sites, w.Site)
			}
		}
		for _, load := range n.Out {
			for _, use := range load.To.Out {
				if load.Kind == flow.Copy && use.Kind == flow.Copy && use.Site.Op == ir.Slice && use.Site.Text == ir.Emptied {
					sites = append(sites, use.Site)
				}
			}
		}
	}
	return sites
}

// filtersInPlace tells "kept := s.x[:0]; for range s.x" from the reuse of a buffer.
func filtersInPlace(emptying *flow.Site) bool {
	if emptying.Op != ir.Slice || emptying.Arg(0).Op != ir.Load {
		return false
	}
	return slices.ContainsFunc(emptying.Frame.Sites, func(s *flow.Site) bool {
		return s.Op == ir.Address && s.Text == ir.Elem && s.Arg(0).Op == ir.Load &&
			s.Arg(0).Arg(0).Text == emptying.Arg(0).Arg(0).Text && s.Arg(0).Pos.Line == emptying.Pos.Line+1
	})
}

// buffers returns a field and the memory behind it, short of other structs' fields.
func (c *checker) buffers(field *flow.Node) *flow.Set {
	return flow.Closure([]*flow.Node{field}, func(n *flow.Node, set *flow.Set) {
		set.Add(n.Targets...)
		for _, child := range n.Children {
			if _, isField := c.Program.Field(child.Slot); !isField {
				set.Add(child)
			}
		}
	})
}
