package order

import (
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
)

// checkExits checks a loop that may stop early. That is harmless only in a search
// which changes nothing, and which says whether it found an entry but not which.
func (f *finder) checkExits(l *loop) {
	exits := f.exits(l)
	if len(exits) == 0 {
		return
	}
	at := exits[0].test
	for _, u := range l.effects {
		if u.Value == nil || l.varies(u.Value) || l.dependsOn(u.Value, l.aliases(u)) || u.Key != nil || f.ownerOfUpdate(l, u) == byEntry {
			for _, n := range l.afterwards(u) {
				f.leak(l.walkedMap, at, n, "the loop stops early, after whichever entries came first")
			}
		}
	}
	for _, n := range l.varying.Nodes {
		for _, e := range n.Out {
			if e.Kind != flow.Control && e.Site.In(l.frame) != nil && !l.contains(e.Site) {
				f.leak(l.walkedMap, at, e.To, "whichever entry matches first is taken")
			}
		}
	}
	if l.header != wholeFrame && len(l.outcomes(exits)) > 1 {
		f.leak(l.walkedMap, at, l.frame.Result, "whichever entry matches first decides the outcome")
	}
	f.checkSequels(l, exits)
}

// afterwards returns the places in which an update can be seen once the loop is over.
func (l *loop) afterwards(u update) (places []*flow.Node) {
	if u.Address != nil {
		if u.Key != nil {
			places = append(places, u.To.Parent.Child(ir.Key))
		}
		return append(places, u.To)
	}
	for _, n := range l.running(l.aliases(u)).Nodes {
		for _, e := range n.Out {
			if e.Kind != flow.Part && !l.contains(e.Site) {
				places = append(places, e.To)
			}
		}
	}
	return places
}

func (f *finder) ownerOfUpdate(l *loop, u update) owner {
	if u.Address == nil {
		return byAll
	}
	return f.ownerOf(l, u.Address, 0)
}

// checkSequels finds what is done to the matching entry on the way out of the loop.
func (f *finder) checkSequels(l *loop, exits []exit) {
	for _, w := range f.Writes {
		if w.Site.In(l.frame) != nil && !l.contains(w.Site) && l.varying.Has(w.Address.Node) {
			f.leak(l.walkedMap, exits[0].test, w.To, "whichever entry matches first is taken")
		}
	}
}

// exit is an early way out of a loop.
type exit struct {
	test *flow.Site
	to   int // the block after it
}

func (f *finder) exits(l *loop) (exits []exit) {
	if l.header == wholeFrame {
		if !alwaysTrue(l.frame.Caller, 0) {
			exits = append(exits, exit{test: l.frame.Caller})
		}
		return exits
	}
	for b, block := range l.frame.Func.Blocks {
		if !l.hasBlock(b) || len(block.Succs) != 2 || b == l.header {
			continue
		}
		for arm, to := range block.Succs {
			test := l.frame.Cond(b)
			if !l.hasBlock(to) && !alwaysTrue(test, 0) && !libraryFailed(test) &&
				!f.picksOne(l, condition{test, arm == 0}) && !f.forOneEntry(l, l.frame, b) {
				exits = append(exits, exit{test, to})
			}
		}
	}
	return exits
}

// outcomes returns the different lists of constants and variables that the exits return.
func (l *loop) outcomes(exits []exit) map[string]bool {
	outcomes := map[string]bool{}
	for _, s := range l.frame.Sites {
		if s.Op == ir.Return && slices.ContainsFunc(exits, func(e exit) bool { return e.to == s.Block }) {
			outcome := ""
			for _, value := range s.Operands() {
				outcome += spell(value, 0) + ","
			}
			outcomes[outcome] = true
		}
	}
	return outcomes
}

func spell(s *flow.Site, depth int) string {
	text := strconv.Itoa(int(s.Op)) + s.Text + s.Symbol.Name
	if depth < 2 {
		for _, operand := range s.Operands() {
			text += spell(operand, depth+1)
		}
	}
	return text
}

// alwaysTrue reports whether s calls a loop body that never asks to stop.
func alwaysTrue(s *flow.Site, depth int) bool {
	if s.Op == ir.Const {
		return s.Text == "true"
	}
	if len(s.Callees) == 0 || depth > maxTrace {
		return false
	}
	for _, callee := range s.Callees {
		for _, ret := range callee.Sites {
			if ret.Op != ir.Return {
				continue
			}
			unreachable := slices.ContainsFunc(callee.Func.Blocks[ret.Block].Guards, func(g ir.Guard) bool {
				return !g.Taken && alwaysTrue(callee.Cond(g.Block), depth+4)
			})
			if !unreachable && (len(ret.Args) != 1 || !alwaysTrue(ret.Arg(0), depth+1)) {
				return false
			}
		}
	}
	return true
}

// libraryFailed reports whether a test is of the error from an encoder or a
// stream, which does not fail on one entry rather than another in practice.
func libraryFailed(test *flow.Site) bool {
	if test.Op != ir.Binary || test.Arg(1).Text != "nil" {
		return false
	}
	err := test.Arg(0)
	if err.Op == ir.Member {
		err = err.Arg(0)
	}
	return err.Call != nil && (err.Call.Encoder || err.Call.Symbol.Base() == "Write")
}
