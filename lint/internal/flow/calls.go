package flow

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

type frameKey struct {
	fn      *ir.Func
	caller  *Site // nil for a shared frame
	closure *Site
	phase   Phase
}

// callee is a function with what it was bound to.
type callee struct {
	symbol   ir.Symbol
	typeArgs []*ir.Type
	closure  *Site
}

// callValue calls every function that a value may hold.
func (s *solver) callValue(at *Site, fn *Node, args []*Site, result *Node) {
	s.link(at, Control, fn, result)
	s.eachTarget(fn, func(t *Node) {
		if t.closure != nil {
			s.call(at, s.calleeOf(t.closure), args, result)
		} else if t.Foreign {
			s.callForeign(at, t, args, result)
		}
	})
}

func (s *solver) calleeOf(closure *Site) callee {
	c := callee{symbol: closure.Symbol, closure: closure, typeArgs: s.resolveAll(closure.Frame, closure.TypeArgs)}
	if len(c.typeArgs) == 0 {
		c.typeArgs = closure.Frame.typeArgs
	}
	return c
}

func (s *solver) call(at *Site, c callee, args []*Site, result *Node) {
	fn := s.Program.Func(c.symbol)
	model, isExact := known.Exact(c.symbol)
	if fn == nil || isExact {
		if !isExact {
			model = known.Guess(c.symbol)
		}
		s.callModel(&Call{Model: model, Site: at, Symbol: c.symbol, Args: args}, result)
		return
	}
	f := s.frame(at, fn, c, args)
	if !slices.Contains(at.Callees, f) {
		at.Callees = append(at.Callees, f)
	}
	s.link(at, Control, at.running(), f.running[0])
	if at.Op == ir.Call {
		s.link(at, Control, at.Arg(0).Node, f.running[0])
	}
	for i, arg := range args[:min(len(args), len(fn.Params))] {
		s.assign(at, arg.Node, f.Sites[i].Node)
	}
	if c.closure != nil {
		for i, bound := range c.closure.Operands() {
			s.assign(at, bound.Node, f.bindings[i])
		}
	}
	s.assign(at, f.Result, result)
}

// frame returns the frame for a call: a new one, unless the call is recursive.
func (s *solver) frame(at *Site, fn *ir.Func, c callee, args []*Site) *Frame {
	repeats := 0
	for f := at.Frame; f.Caller != nil; f = f.Caller.Frame {
		// A library's function may well be in use twice without recursing: an iterator inside a loop.
		if f.Func == fn {
			if repeats++; repeats > 1 || s.Program.Owns(fn.Symbol.Pkg) {
				return f
			}
		}
	}
	key := frameKey{fn: fn, caller: at, closure: c.closure, phase: at.Frame.Phase}
	if s.size > s.maxSites && s.frames[key] == nil {
		key.caller, key.closure = nil, nil
	}
	if s.frames[key] == nil {
		f := &Frame{Func: fn, Phase: key.phase, Caller: at, Args: args, typeArgs: c.typeArgs}
		if f.Phase == Setup && s.returnsService(fn) {
			f.Phase = Construct
		}
		s.frames[key] = f
		s.populate(f)
	}
	return s.frames[key]
}

func (s *solver) populate(f *Frame) {
	s.Frames = append(s.Frames, f)
	s.size += len(f.Func.Instrs)
	f.Result = &Node{Site: f.Caller}
	for i := range f.Func.Instrs {
		site := &Site{Instr: &f.Func.Instrs[i], Frame: f, Type: s.Resolve(f, f.Func.Instrs[i].Type)}
		site.Node = &Node{Site: site}
		f.Sites = append(f.Sites, site)
		if site.Op == ir.FreeVar {
			f.bindings = append(f.bindings, &Node{Site: site})
		}
	}
	for b := range f.Func.Blocks {
		f.running = append(f.running, s.temporary(&Site{Instr: &ir.Instr{Block: b}, Frame: f}, s.Program.Type("")).Node)
	}
	for b, block := range f.Func.Blocks {
		running := f.running[b]
		s.link(running.Site, Control, f.running[0], running)
		for _, guard := range block.Guards {
			s.link(running.Site, Control, f.Cond(guard.Block).Node, running)
			s.link(running.Site, Control, f.running[guard.Block], running)
		}
	}
	s.pending = append(s.pending, func() {
		for _, site := range f.Sites {
			s.constrain(site)
		}
	})
}

// invocation is a call of a method by name.
type invocation struct {
	at     *Site
	method string
	args   []*Site // without the receiver
	result *Node
	// ifRead skips a method whose code is not read.
	ifRead bool
	depth  int
}

// invoke calls a method of an interface value, or of a value whose type is a parameter.
func (s *solver) invoke(call invocation, receiver *Site) {
	if t := receiver.Type; t.Kind != ir.Interface && t.Kind != ir.Parameter {
		s.invokeOn(call, receiver.Node, t)
		return
	}
	s.link(call.at, Control, receiver.Node, call.result)
	s.eachTarget(receiver.Node, func(box *Node) {
		if box.Type != nil {
			s.invokeOn(call, box, box.Type)
		}
	})
}

// invokeOn calls a method of value, whose type t is concrete or was made by unread code.
func (s *solver) invokeOn(call invocation, value *Node, t *ir.Type) {
	address := s.temporary(call.at, t)
	if t.Kind == ir.Pointer {
		s.assign(call.at, value, address.Node)
		t = s.Program.Type(t.Elem)
	} else {
		s.point(address.Node, value)
	}
	s.dispatch(call, address, t)
}

// dispatch calls a method of the t at address, looking through embedded fields.
func (s *solver) dispatch(call invocation, address *Site, t *ir.Type) {
	at := call.at
	if m, ok := t.Methods[call.method]; ok {
		receiver := address
		if !m.ByPointer {
			receiver = s.temporary(at, t)
			s.load(at, address.Node, receiver.Node)
		}
		s.call(at, callee{symbol: m.Func, typeArgs: s.resolveAll(at.Frame, t.Args)}, append([]*Site{receiver}, call.args...), call.result)
		return
	}
	field, promoted := s.promoter(t, call.method, 0)
	if !promoted {
		if !call.ifRead && (t.Kind == ir.Interface || !known.Followed(t.Name.Pkg)) {
			symbol := ir.Symbol{Pkg: t.Name.Pkg, Name: t.Name.Name + "." + call.method}
			s.call(at, callee{symbol: symbol}, append([]*Site{address}, call.args...), call.result)
		}
		return
	}
	if call.depth++; call.depth > maxEmbedding {
		return
	}
	inner := s.temporary(at, s.Program.Type(field.Type))
	if kind := inner.Type.Kind; kind != ir.Pointer && kind != ir.Interface {
		s.eachTarget(address.Node, func(n *Node) { s.point(inner.Node, s.child(n, field.Slot)) })
		s.dispatch(call, inner, inner.Type)
		return
	}
	s.eachTarget(address.Node, func(n *Node) { s.assign(at, s.child(n, field.Slot), inner.Node) })
	s.invoke(call, inner)
}

// maxEmbedding bounds the search for a promoted method, since a type may embed itself.
const maxEmbedding = 4

// promoter returns the embedded field of t that has a method, or failing that one that may.
func (s *solver) promoter(t *ir.Type, method string, depth int) (likely ir.Field, found bool) {
	for _, field := range t.Fields {
		if !field.Embedded || depth == maxEmbedding {
			continue
		}
		inner := s.pointee(s.Program.Type(field.Type))
		if _, declared := inner.Methods[method]; declared {
			return field, true
		}
		if _, deeper := s.promoter(inner, method, depth+1); deeper || !found && (inner.Kind == ir.Interface || !known.Followed(inner.Name.Pkg)) {
			likely, found = field, true
		}
	}
	return likely, found
}

func (s *solver) pointee(t *ir.Type) *ir.Type {
	if t.Kind == ir.Pointer {
		return s.Program.Type(t.Elem)
	}
	return t
}
