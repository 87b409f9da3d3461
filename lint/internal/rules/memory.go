package rules

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/flow"
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// The hazards of touching the wrong memory.
var (
	Variable = &known.Hazard{
		Category: "global", Advice: "make it a field of the service",
		Consequence: "changes at run time, but is in no snapshot and is shared by every service in the process",
	}
	KeptMessage = &known.Hazard{
		Category: "message", Advice: "keep a copy, from bytes.Clone",
		Consequence: "keeps the message's buffer, which each node reuses at its own pace",
	}
	ChangedMessage = &known.Hazard{
		Category: "message", Advice: "work on a copy, from bytes.Clone",
		Consequence: "writes to a borrowed buffer, so the log or timer differs from its copy on other replicas",
	}
	ChangedState = &known.Hazard{
		Category: "readonly", Advice: "change state only in a callback of the log, or work on a copy; tag a cache that changes no answer `lockstep:\"derived\"`",
		Consequence: "changes state in a callback that runs on just one replica",
	}
)

// checkVariables reports package variables that change and are used.
func (c *checker) checkVariables() {
	for _, v := range c.Variables {
		if !c.Program.Owns(v.Variable.Pkg) {
			continue
		}
		subject := "package variable " + v.Variable.String()
		if w, ok := c.changeTo(v); ok {
			f := Finding{Hazard: Variable, Subject: subject, Site: w.Site}
			if use := c.firstUse(w.To); use != nil && use.Pos.Line != w.Site.Pos.Line {
				f.Notes = []Note{{use.Pos, "it is read"}}
			}
			c.findings = append(c.findings, f)
		} else if pos, ok := c.changeElsewhere(v); ok {
			for _, n := range flow.Contents(v).Nodes {
				if use := c.firstUse(n); use != nil && c.results.Has(n) {
					c.findings = append(c.findings, Finding{Hazard: Variable, Subject: subject, Site: use, Notes: []Note{{pos, "it is changed"}}})
					break
				}
			}
		}
	}
}

// changeTo finds a write that matters, by a service or its constructor, to what a variable holds.
func (c *checker) changeTo(v *flow.Node) (flow.Write, bool) {
	for _, n := range flow.Contents(v).Nodes {
		for _, w := range c.writesTo[n] {
			matters := c.matters(w.Site, n) || w.Key != nil && c.matters(w.Site, n.Parent.Child(ir.Key))
			if w.Site.Frame.Phase >= flow.Construct && matters && n.Site.Frame.Phase == flow.Init && !isOnce(w.Site) {
				return w, true
			}
		}
	}
	return flow.Write{}, false
}

// isOnce reports whether a site runs under a sync.Once, as late initialization does.
func isOnce(s *flow.Site) bool {
	return slices.ContainsFunc(s.Chain(), func(s *flow.Site) bool {
		return s.Call != nil && s.Call.Symbol == ir.Symbol{Pkg: "sync", Name: "Once.Do"}
	})
}

// changeElsewhere finds an assignment to a variable in code that the analysis did not run.
func (c *checker) changeElsewhere(v *flow.Node) (ir.Pos, bool) {
	ran := map[*ir.Func]bool{}
	for _, f := range c.Frames {
		ran[f.Func] = true
	}
	for _, pkg := range c.Program.Packages {
		for _, fn := range pkg.Funcs {
			for _, instr := range fn.Instrs {
				if !ran[fn] && !pkg.Library && changes(fn, instr) == v.Variable {
					return instr.Pos, true
				}
			}
		}
	}
	return ir.Pos{}, false
}

// changes returns the package variable that an instruction assigns to or into, if any.
func changes(fn *ir.Func, instr ir.Instr) ir.Symbol {
	switch instr.Op {
	case ir.Store, ir.MapSet, ir.MapDelete:
		instr = fn.Instrs[instr.Args[0]]
	case ir.Call:
		callee := fn.Instrs[instr.Args[0]].Symbol
		if b := known.Guess(callee).Behaviour; len(instr.Args) < 2 || callee.Pkg != "flag" && (callee.Pkg != "sync/atomic" || b != known.Mutate && b != known.Put) {
			return ir.Symbol{}
		}
		instr = fn.Instrs[instr.Args[1]]
	default:
		return ir.Symbol{}
	}
	for instr.Op == ir.Address || instr.Op == ir.Load {
		instr = fn.Instrs[instr.Args[0]]
	}
	return instr.Symbol
}

// checkReadOnly reports queries and snapshots that change the service.
func (c *checker) checkReadOnly() {
	fields := c.fields()
	for _, w := range c.Writes {
		phase := w.Site.Frame.Phase
		if phase != flow.Query && phase != flow.Save || !c.state.Has(w.To) || w.Site.Op == ir.Append || !c.results.Has(w.To) {
			continue
		}
		if field := fields.holding[w.To]; field != nil && !field.exempt {
			c.findings = append(c.findings, Finding{Hazard: ChangedState, Subject: "this write to " + ir.Label(field.Slot), Site: w.Site})
		}
	}
}
