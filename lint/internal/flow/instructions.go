package flow

import (
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/lint/internal/ir"
)

// constrain states what one instruction does.
func (s *solver) constrain(at *Site) {
	n := at.Node
	switch at.Op {
	case ir.Const, ir.Param:
	case ir.FreeVar:
		s.assign(at, at.Frame.bindings[at.Index], n)
	case ir.Global:
		s.point(n, s.variable(at))
	case ir.Closure:
		s.closure(at)
	case ir.Alloc:
		s.alloc(at)
	case ir.Alias:
		s.alias(at)
	case ir.Phi:
		s.phi(at)
	case ir.Box:
		box := s.allocate(at, n)
		box.Type = at.Arg(0).Type
		s.assign(at, at.Arg(0).Node, box)
		s.link(at, Copy, at.Arg(0).Node, n)
	case ir.Unbox:
		s.unbox(at)
	case ir.Member:
		s.assign(at, s.child(at.Arg(0).Node, at.Text), n)
		s.dependOn(at, at.Operands()[1:])
	case ir.Address:
		s.eachTarget(at.Arg(0).Node, func(t *Node) { s.point(n, s.child(t, at.Text)) })
		s.dependOn(at, at.Operands())
	case ir.Slice:
		s.assign(at, at.Arg(0).Node, n)
		s.dependOn(at, at.Operands()[1:])
	case ir.Load:
		s.load(at, at.Arg(0).Node, n)
	case ir.Store:
		s.eachTarget(at.Arg(0).Node, func(t *Node) { s.write(Write{Site: at, To: t, Address: at.Arg(0), Value: at.Arg(1)}) })
	case ir.Lookup, ir.MapNext, ir.Len:
		s.readMap(at)
	case ir.MapSet, ir.MapDelete:
		s.writeMap(at)
	case ir.Append:
		s.append(at)
	case ir.CopyInto:
		elements := s.elements(at, at.Arg(1))
		s.eachTarget(at.Arg(0).Node, func(t *Node) {
			s.write(Write{Site: at, To: s.child(t, ir.Elem), Address: at.Arg(0), Value: elements})
		})
	case ir.Call:
		s.callValue(at, at.Arg(0).Node, at.Operands()[1:], n)
	case ir.Invoke:
		s.invoke(invocation{at: at, method: at.Text, args: at.Operands()[1:], result: n}, at.Arg(0))
	case ir.Assert:
		if at.Frame.Phase.IsCallback() && s.Program.Owns(at.Frame.Func.Symbol.Pkg) {
			s.link(at, Control, at.Arg(0).Node, s.Output)
		}
	case ir.Return:
		s.returns(at)
	default:
		s.compute(at)
	}
}

// closure makes a function value, which keeps alive what it captures.
func (s *solver) closure(at *Site) {
	object := s.allocate(at, at.Node)
	object.closure = at
	for _, bound := range at.Operands() {
		s.share(bound.Node, object)
	}
}

func (s *solver) dependOn(at *Site, operands []*Site) {
	for _, operand := range operands {
		s.derive(at, Data, operand.Node, at.Node)
	}
}

func (s *solver) compute(at *Site) {
	kind := Data
	if at.Op == ir.Binary && commutes(at) {
		kind = Sum
	}
	for i, operand := range at.Operands() {
		if i == 1 && at.Text == "-" {
			kind = Data // x - total does not commute as total - x does
		}
		s.derive(at, kind, operand.Node, at.Node)
		if at.Text == ir.Recoded {
			s.eachTarget(operand.Node, func(t *Node) { s.link(at, Data, s.child(t, ir.Elem), at.Node) })
		}
	}
	if at.Type.Kind == ir.SliceOf {
		s.link(at, Data, at.Node, s.child(s.allocate(at, at.Node), ir.Elem))
	}
}

func commutes(at *Site) bool {
	exact := at.Type.Kind == ir.Integer || at.Type.Kind == ir.Parameter
	return at.Text == "min" || at.Text == "max" || exact && slices.Contains([]string{"+", "-", "*", "|", "&", "^"}, at.Text)
}

func (s *solver) alloc(at *Site) {
	object := s.allocate(at, at.Node)
	s.dependOn(at, at.Operands())
	if t := s.Resolve(at.Frame, at.Type.Elem); at.Type.Kind == ir.Pointer && t.Service && !at.Frame.Phase.IsCallback() {
		s.point(s.service(t).Node, object)
	}
}

// alias also converts between struct types, whose fields have different slots.
func (s *solver) alias(at *Site) {
	from, to := at.Arg(0).Type, at.Type
	s.assign(at, at.Arg(0).Node, at.Node)
	if to.Kind == ir.Struct && len(from.Fields) == len(to.Fields) {
		for i, field := range to.Fields {
			s.assign(at, s.child(at.Arg(0).Node, from.Fields[i].Slot), s.child(at.Node, field.Slot))
		}
	}
}

func (s *solver) phi(at *Site) {
	f := at.Frame
	for i, pred := range f.Func.Blocks[at.Block].Preds {
		s.assign(at, at.Arg(i).Node, at.Node)
		s.link(at, Control, f.running[pred], at.Node)
		if len(f.Func.Blocks[pred].Succs) == 2 {
			s.link(at, Control, f.Cond(pred).Node, at.Node)
		}
	}
}

func (s *solver) unbox(at *Site) {
	from, to, want := at.Arg(0).Node, at.Node, s.Resolve(at.Frame, at.TypeArgs[0])
	if at.Type.Kind == ir.Tuple {
		s.link(at, Data, from, s.child(at.Node, "1"))
		to = s.child(at.Node, "0")
	}
	if want.Kind == ir.Interface {
		s.assign(at, from, to)
		return
	}
	s.link(at, Control, from, to)
	s.eachTarget(from, func(box *Node) {
		switch {
		case box.Type == nil:
		case box.Type.Kind == ir.Interface:
			s.filler(at, box).fill(to, want)
		case s.mayBe(box.Type, want):
			s.assign(at, box, to)
		}
	})
}

// mayBe compares types, taking any two instances of a generic type as equal.
func (s *solver) mayBe(a, b *ir.Type) bool {
	if a.Kind == ir.Pointer && b.Kind == ir.Pointer && a.Name.Name == "" {
		a, b = s.Program.Type(a.Elem), s.Program.Type(b.Elem)
	}
	return a == b || a.Kind == ir.Parameter || b.Kind == ir.Parameter || len(a.Args) > 0 && a.Name == b.Name
}

func (s *solver) load(at *Site, pointer, to *Node) {
	s.link(at, Data, pointer, to)
	s.eachTarget(pointer, func(t *Node) { s.assign(at, t, to) })
}

func (s *solver) readMap(at *Site) {
	n := at.Node
	s.dependOn(at, at.Operands())
	s.eachTarget(at.Arg(0).Node, func(m *Node) {
		switch {
		case at.Op == ir.Len:
			if keys := at.Arg(0).Type.Kind == ir.Map; keys {
				s.link(at, Data, s.child(m, ir.Key), n)
			}
		case at.Op == ir.MapNext:
			s.link(at, Data, s.child(m, ir.Key), s.child(n, "0"))
			s.assign(at, s.child(m, ir.Key), s.child(n, "1"))
			s.assign(at, s.child(m, ir.Elem), s.child(n, "2"))
		case at.Type.Kind == ir.Tuple:
			s.link(at, Data, s.child(m, ir.Key), n)
			s.assign(at, s.child(m, ir.Elem), s.child(n, "0"))
		default:
			s.link(at, Data, s.child(m, ir.Key), n)
			s.assign(at, s.child(m, ir.Elem), n)
		}
	})
}

func (s *solver) writeMap(at *Site) {
	s.eachTarget(at.Arg(0).Node, func(m *Node) {
		keys := s.child(m, ir.Key)
		if at.Op == ir.MapSet {
			s.assign(at, at.Arg(1).Node, keys)
			s.link(at, Control, at.running(), keys)
			s.write(Write{Site: at, To: s.child(m, ir.Elem), Address: at.Arg(0), Key: at.Arg(1), Value: at.Arg(2)})
			return
		}
		w := Write{Site: at, To: keys, Address: at.Arg(0)}
		if len(at.Args) > 1 {
			w.Key = at.Arg(1)
			s.derive(at, Control, w.Key.Node, keys)
		}
		s.write(w)
	})
}

// elements returns a value that stands for any element of a slice or string.
func (s *solver) elements(at, slice *Site) *Site {
	element := s.temporary(at, s.Resolve(at.Frame, slice.Type.Elem))
	s.link(at, Data, slice.Node, element.Node)
	s.eachTarget(slice.Node, func(t *Node) { s.assign(at, s.child(t, ir.Elem), element.Node) })
	return element
}

// append puts the new elements in new memory only. The result points to the old
// memory too, so nothing is lost, and the old slice is not taken to have grown.
func (s *solver) append(at *Site) {
	s.assign(at, at.Arg(0).Node, at.Node)
	s.link(at, Control, at.Arg(1).Node, at.Node)
	grown := s.child(s.allocate(at, at.Node), ir.Elem)
	s.write(Write{Site: at, To: grown, Address: at, Value: s.elements(at, at.Arg(1))})
}

func (s *solver) returns(at *Site) {
	for i, value := range at.Operands() {
		to := at.Frame.Result
		if len(at.Args) > 1 {
			to = s.child(to, strconv.Itoa(i))
		}
		s.assign(at, value.Node, to)
		s.link(at, Control, at.running(), to)
	}
}
