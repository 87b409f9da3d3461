package lower

import (
	"math/big"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/lockstep/lockstep/lint/internal/ir"
)

// controlFlow returns the blocks of fn, lacking only their conditions.
func controlFlow(fn *ssa.Function) []ir.Block {
	blocks := make([]ir.Block, len(fn.Blocks))
	for i, b := range fn.Blocks {
		for _, pred := range b.Preds {
			blocks[i].Preds = append(blocks[i].Preds, pred.Index)
		}
		for _, succ := range b.Succs {
			if _, panics := succ.Instrs[len(succ.Instrs)-1].(*ssa.Panic); !panics {
				blocks[i].Succs = append(blocks[i].Succs, succ.Index)
			}
		}
	}
	findLoops(fn, blocks)
	findGuards(blocks, rank(blocks))
	return blocks
}

func findLoops(fn *ssa.Function, blocks []ir.Block) {
	for _, header := range slices.Backward(fn.DomPreorder()) {
		var include func(b *ssa.BasicBlock)
		include = func(b *ssa.BasicBlock) {
			if loops := &blocks[b.Index].Loops; header.Dominates(b) && !slices.Contains(*loops, header.Index) {
				*loops = append(*loops, header.Index)
				for _, pred := range b.Preds {
					include(pred)
				}
			}
		}
		for _, latch := range header.Preds {
			include(latch)
		}
	}
}

// rank numbers the blocks in reverse postorder, a loop's body before its exit,
// and returns them in postorder.
func rank(blocks []ir.Block) (postorder []int) {
	seen := make([]bool, len(blocks))
	var visit func(b int)
	visit = func(b int) {
		if seen[b] {
			return
		}
		seen[b] = true
		succs := slices.Clone(blocks[b].Succs)
		slices.SortFunc(succs, func(x, y int) int { return len(blocks[x].Loops) - len(blocks[y].Loops) })
		for _, succ := range succs {
			visit(succ)
		}
		blocks[b].Rank = len(blocks) - len(postorder)
		postorder = append(postorder, b)
	}
	visit(0)
	return postorder
}

// findGuards computes control dependence: a branch guards the blocks that one of
// its arms must lead to and the other need not.
func findGuards(blocks []ir.Block, postorder []int) {
	inevitable := postDominators(blocks, postorder)
	for _, b := range postorder {
		if len(blocks[b].Succs) != 2 {
			continue
		}
		for arm, succ := range blocks[b].Succs {
			only := new(big.Int).AndNot(inevitable[succ], inevitable[blocks[b].Succs[1-arm]])
			for guarded := range only.BitLen() {
				if only.Bit(guarded) == 1 {
					blocks[guarded].Guards = append(blocks[guarded].Guards, ir.Guard{Block: b, Taken: arm == 0})
				}
			}
		}
	}
}

// postDominators returns, as bit sets, the blocks that must follow each block.
func postDominators(blocks []ir.Block, postorder []int) []*big.Int {
	all := new(big.Int).Lsh(big.NewInt(1), uint(len(blocks)))
	all.Sub(all, big.NewInt(1))
	sets := slices.Repeat([]*big.Int{all}, len(blocks))
	for changed := true; changed; {
		changed = false
		for _, b := range postorder {
			set := new(big.Int)
			if len(blocks[b].Succs) > 0 {
				set.Set(all)
			}
			for _, succ := range blocks[b].Succs {
				set.And(set, sets[succ])
			}
			if set.SetBit(set, b, 1).Cmp(sets[b]) != 0 {
				sets[b], changed = set, true
			}
		}
	}
	return sets
}
