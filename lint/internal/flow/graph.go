// Package flow works out what a service can run, and how data moves through it.
//
// It is an inclusion-based points-to analysis. Each function gets a fresh [Frame]
// for each chain of calls that reaches it, so a helper's callers are never
// confused with each other, and every instruction knows its call chain. Fields
// are told apart; the elements of a slice or map, and the order of writes to
// memory, are not. Solving leaves a [Graph] whose edges say which value affects
// which, and every rule is a question about that graph.
package flow

import (
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// Graph is the solution for the services of one package.
type Graph struct {
	Program *ir.Program
	Frames  []*Frame
	Calls   []*Call
	Writes  []Write

	// Services point to the instances of each service type.
	Services []*Node
	// Variables are the package variables that the code uses.
	Variables []*Node
	// Messages and Payloads are the memory that callbacks borrow.
	Messages, Payloads []*Node
	// Writers and Readers are the snapshot streams.
	Writers, Readers []*Node
	// Rejections are the errors that callbacks return to clients.
	Rejections []*Node
	// Output is affected by replies, events, timer operations and snapshots; Log by logs and metrics.
	Output, Log *Node
}

// Call is a call of a function that is modelled, not read.
type Call struct {
	known.Model
	Site   *Site
	Symbol ir.Symbol
	Args   []*Site
	// Inputs is affected by all that the call reads, and affects all that it yields.
	Inputs *Node
	// Read is the memory that the arguments reach.
	Read *Set

	entry    *Node   // of a container: stands for any key and element
	returned []*Node // what the methods that it called returned
}

// Write is a change to memory.
type Write struct {
	Site    *Site
	To      *Node
	Address *Site // the pointer, slice or map that was written through
	Key     *Site // nil unless a map or container is changed
	Value   *Site // nil unless one value is stored
	Call    *Call // nil unless a modelled function does it
}

// Phase is the reason why code runs.
type Phase uint8

// The phases.
const (
	Init      Phase = iota // a package's initialization
	Setup                  // a function, such as main, that makes a service among other things
	Construct              // a function that returns a service
	Apply                  // a callback of the log
	Query
	Save
	Restore
)

// IsCallback reports whether the framework calls the code on a service.
func (p Phase) IsCallback() bool { return p >= Apply }

// Frame is one function, as reached by one chain of calls.
type Frame struct {
	Func   *ir.Func
	Phase  Phase
	Caller *Site
	Args   []*Site // those of the first call to reach it
	Sites  []*Site // by register
	Result *Node

	typeArgs []*ir.Type
	bindings []*Node
	running  []*Node // by block: affected by all that decides whether the block runs
}

// Cond returns the condition of a block's branch.
func (f *Frame) Cond(block int) *Site { return f.Sites[f.Func.Blocks[block].Cond] }

// Site is an instruction in a frame. The site at which the framework calls a
// service, or a function first runs, has a frame with no Caller and no code.
type Site struct {
	*ir.Instr
	Frame   *Frame
	Node    *Node
	Type    *ir.Type // with type parameters resolved
	Callees []*Frame
	Call    *Call // if a modelled function is called here
}

// Arg returns the site that defines operand i.
func (s *Site) Arg(i int) *Site { return s.Frame.Sites[s.Args[i]] }

// Operands returns the sites that define the operands.
func (s *Site) Operands() []*Site { return s.Frame.sites(s.Args) }

// Packed returns the variadic arguments that s holds, if it is known to.
func (s *Site) Packed() []*Site { s = s.Source(); return s.Frame.sites(s.Variadic) }

func (f *Frame) sites(regs []ir.Reg) []*Site {
	sites := make([]*Site, len(regs))
	for i, r := range regs {
		sites[i] = f.Sites[r]
	}
	return sites
}

// Source looks through parameters and conversions to the site that made the value.
func (s *Site) Source() *Site {
	for {
		switch {
		case s.Op == ir.Alias || s.Op == ir.Box:
			s = s.Arg(0)
		case s.Op == ir.Param && s.Index < len(s.Frame.Args):
			s = s.Frame.Args[s.Index]
		default:
			return s
		}
	}
}

// Chain returns s and the calls that lead to it, innermost first.
func (s *Site) Chain() (chain []*Site) {
	for ; s != nil && s.Frame.Caller != nil; s = s.Frame.Caller {
		chain = append(chain, s)
	}
	return chain
}

// In returns the site in frame f that is s or leads to it, or nil.
func (s *Site) In(f *Frame) *Site {
	for s != nil && s.Frame != f {
		s = s.Frame.Caller
	}
	return s
}

// Returns lists the values that the functions called at s return as result i.
func (s *Site) Returns(i int) (values []*Site) {
	for _, callee := range s.Callees {
		for _, site := range callee.Sites {
			if site.Op == ir.Return && i < len(site.Args) {
				values = append(values, site.Arg(i))
			}
		}
	}
	return values
}

// Sites yields every site of every frame.
func (g *Graph) Sites(yield func(*Site) bool) {
	for _, f := range g.Frames {
		for _, s := range f.Sites {
			if !yield(s) {
				return
			}
		}
	}
}
