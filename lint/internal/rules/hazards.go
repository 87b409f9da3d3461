package rules

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// checkHazards reports the calls and instructions that are faults in themselves.
func (c *checker) checkHazards() {
	for _, call := range c.Calls {
		f := Finding{Hazard: call.Hazard, Subject: call.Symbol.String(), Site: call.Site, Notes: whereTaken(call)}
		switch {
		case call.Symbol == (ir.Symbol{Pkg: "sync", Name: "Pool.Get"}) && c.isOwn(call.Site) && !c.isWiped(call):
			f.Hazard = known.Pool
			c.findings = append(c.findings, f)
		case readsZoneData(call):
			f.Hazard = known.ZoneData
			c.reportValue(f, call.Inputs)
		case call.Hazard != nil && !isSeeded(call):
			c.reportHazard(f, call.Inputs)
		}
	}
	for s := range c.Sites {
		switch s.Op {
		case ir.Hazard:
			f := Finding{Hazard: known.Builtin[s.Text], Subject: "this " + s.Text, Site: s}
			if s.Text == ir.Fusable && s.Product.Line != s.Pos.Line {
				f.Notes = []Note{{s.Product, "the product is taken"}}
			}
			if s.Text != ir.Uintptr || c.isOwn(s) {
				c.reportHazard(f, s.Node)
			}
		case ir.Load:
			if from := s.Arg(0); from.Op == ir.Global && known.VariableHazard(from.Symbol) != nil {
				c.reportHazard(Finding{Hazard: known.VariableHazard(from.Symbol), Subject: from.Symbol.String(), Site: s}, s.Node)
			}
		}
	}
}

func (c *checker) reportHazard(f Finding, value *flow.Node) {
	phase := f.Site.Frame.Phase
	startsWork := phase == flow.Construct && f.Site.Text == ir.Goroutine
	if f.Acts && phase.IsCallback() && !c.onlyLogs(f.Site) || startsWork {
		c.findings = append(c.findings, f)
	} else {
		c.reportValue(f, value)
	}
}

// onlyLogs reports whether a call is a method of the standard output or error stream.
func (c *checker) onlyLogs(s *flow.Site) bool {
	return s.Call != nil && len(s.Call.Args) > 0 && slices.ContainsFunc(s.Call.Args[0].Node.Targets, func(n *flow.Node) bool {
		return slices.ContainsFunc(n.Out, func(e flow.Edge) bool { return e.To == c.Log })
	})
}

// whereTaken notes where a function that is called through a variable was named.
func whereTaken(call *flow.Call) (notes []Note) {
	if call.Site.Op != ir.Call || call.Site.Arg(0).Op == ir.Closure {
		return nil
	}
	for _, n := range flow.Backward(flow.Copies, call.Site.Arg(0).Node).Nodes {
		if n.Site.Op == ir.Closure && n.Site.Symbol == call.Symbol {
			for _, e := range n.Out {
				if e.Kind == flow.Copy && e.Site.Pos.Line > 0 {
					notes = append(notes, Note{e.Site.Pos, "the function is chosen"})
				}
			}
		}
	}
	return notes
}

// isSeeded reports whether a call is on a maphash.Hash whose seed was set, so that the seed is the fault.
func isSeeded(call *flow.Call) bool {
	return call.Hazard == known.HashSeed && slices.ContainsFunc(call.Site.Frame.Sites, func(s *flow.Site) bool {
		return s.Call != nil && s.Call.Symbol.Name == "Hash.SetSeed"
	})
}

// isWiped reports whether a pooled object is emptied, so that its past cannot show.
func (c *checker) isWiped(get *flow.Call) bool {
	for _, box := range get.Site.Node.Targets {
		for _, object := range append([]*flow.Node{box}, box.Targets...) {
			overwritten := slices.ContainsFunc(c.writesTo[object], func(w flow.Write) bool {
				return w.Value != nil && w.Site.Frame != object.Site.Frame
			})
			if overwritten || c.isScratch(object) || c.assignsEveryField(object, box.Type) {
				return true
			}
		}
	}
	return false
}

// assignsEveryField reports whether one block gives each field of a struct a value.
func (c *checker) assignsEveryField(object *flow.Node, pointer *ir.Type) bool {
	if pointer == nil {
		return false
	}
	type place struct {
		frame *flow.Frame
		block int
	}
	fields, assigned := c.Program.Type(pointer.Elem).Fields, map[place]map[string]bool{}
	for _, field := range object.Children {
		for _, w := range c.writesTo[field] {
			at := place{w.Site.Frame, w.Site.Block}
			if assigned[at] == nil {
				assigned[at] = map[string]bool{}
			}
			assigned[at][field.Slot] = true
			if at.frame != object.Site.Frame && len(assigned[at]) == len(fields) {
				return true
			}
		}
	}
	return false
}
