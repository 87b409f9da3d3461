package flow

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/ir"
)

// Meet returns the sites that lead to a and b in the innermost frame that has both, or nil.
func Meet(a, b *Site) (toA, toB *Site) {
	for _, toA := range a.Chain() {
		if toB := b.In(toA.Frame); toB != nil {
			return toA, toB
		}
	}
	return nil, nil
}

// Precedes reports whether s comes before another site of its frame.
func (s *Site) Precedes(other *Site) bool {
	if s.Block == other.Block {
		return slices.Index(s.Frame.Sites, s) < slices.Index(s.Frame.Sites, other)
	}
	blocks := s.Frame.Func.Blocks
	return blocks[s.Block].Rank < blocks[other.Block].Rank
}

// Guards returns the earlier branches in its frame that decide whether s runs, directly or not.
func (s *Site) Guards() (guards []ir.Guard) {
	blocks := s.Frame.Func.Blocks
	for queue := []int{s.Block}; len(queue) > 0; queue = queue[1:] {
		for _, g := range blocks[queue[0]].Guards {
			if blocks[g.Block].Rank < blocks[queue[0]].Rank && !slices.Contains(guards, g) {
				guards, queue = append(guards, g), append(queue, g.Block)
			}
		}
	}
	return guards
}
