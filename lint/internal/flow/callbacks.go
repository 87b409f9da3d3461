package flow

import (
	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

// callBack runs the user's code that a modelled function would: the functions
// that it is given, and the methods that it looks for.
func (s *solver) callBack(c *Call) {
	for _, arg := range c.Args {
		if arg.Type.Kind == ir.Function {
			s.callGiven(c, arg.Node)
		} else if arg.Type.Name.Name == "FuncMap" { // a template's functions
			s.eachTarget(arg.Node, func(m *Node) {
				s.eachTarget(s.child(m, ir.Elem), func(box *Node) { s.callGiven(c, box) })
			})
		}
	}
	if len(c.Methods) == 0 || c.Behaviour == known.Decode {
		return
	}
	seen := map[*Node]bool{}
	for _, arg := range c.Args {
		s.findMethods(c, arg.Node, arg.Type, seen)
	}
}

func (s *solver) callGiven(c *Call, fn *Node) {
	s.eachTarget(fn, func(t *Node) {
		if t.closure == nil {
			return
		}
		target := s.calleeOf(t.closure)
		params := make([]ir.TypeID, 2)
		if body := s.Program.Func(target.symbol); body != nil {
			params = body.Params
		}
		args := make([]*Site, len(params))
		for i, param := range params {
			args[i] = s.temporary(c.Site, s.Program.Type(param))
			s.supply(c, args[i], i == 0 && len(params) == 2)
		}
		result := s.temporary(c.Site, s.Program.Type(""))
		s.call(c.Site, target, args, result.Node)
		s.derive(c.Site, Data, result.Node, c.Inputs)
		if c.Behaviour == known.Sort {
			s.unboxed(c.Args[0].Node, func(t *Node) { s.link(c.Site, Control, result.Node, s.child(t, ir.Elem)) })
		}
	})
}

// supply says what a modelled function passes to its callback.
func (s *solver) supply(c *Call, arg *Site, isKey bool) {
	switch {
	case c.entry != nil && isKey:
		s.assign(c.Site, s.child(c.entry, ir.Key), arg.Node)
	case c.entry != nil:
		s.assign(c.Site, s.child(c.entry, ir.Elem), arg.Node)
	case c.Behaviour == known.Sort && c.Symbol.Pkg == "slices":
		s.assign(c.Site, s.elements(c.Site, c.Args[0]).Node, arg.Node)
	case c.Behaviour != known.Sort:
		s.filler(c.Site, c.Inputs).fill(arg.Node, arg.Type)
	}
}

// callForeign calls a function value that unread code made, such as an iterator.
func (s *solver) callForeign(at *Site, fn *Node, args []*Site, result *Node) {
	self := s.temporary(at, s.Program.Type(""))
	s.point(self.Node, fn)
	c := &Call{Site: at, Args: append([]*Site{self}, args...)}
	if fn.Child(ir.Elem) != nil {
		c.entry = fn
	}
	s.callModel(c, result)
}

// findMethods calls c's methods on n, of type t, and on all that it holds.
func (s *solver) findMethods(c *Call, n *Node, t *ir.Type, seen map[*Node]bool) {
	if seen[n] || s.callDeclared(c, n, t) {
		return
	}
	seen[n] = true
	elem := s.Resolve(c.Site.Frame, t.Elem)
	switch t.Kind {
	case ir.Interface:
		s.eachTarget(n, func(box *Node) {
			if box.Type != nil && !box.Foreign {
				s.findMethods(c, box, box.Type, seen)
			}
		})
	case ir.Pointer:
		s.eachTarget(n, func(object *Node) { s.findMethods(c, object, elem, seen) })
	case ir.SliceOf, ir.Map:
		s.eachTarget(n, func(object *Node) { s.findMethods(c, s.child(object, ir.Elem), elem, seen) })
	case ir.Struct:
		for _, field := range t.Fields {
			if field.Encoded {
				s.findMethods(c, s.child(n, field.Slot), s.Program.Type(field.Type), seen)
			}
		}
	}
}

// callDeclared calls those of c's methods that t declares, and reports whether there was one.
func (s *solver) callDeclared(c *Call, n *Node, t *ir.Type) (called bool) {
	for _, name := range c.Methods {
		m, ok := t.Methods[name]
		if !ok {
			continue
		}
		called = true
		key := methodKey{c, m.Func}
		if s.receivers[key] == nil {
			s.receivers[key] = s.temporary(c.Site, t)
			call := s.invocationBy(c, name)
			s.dispatch(call, s.receivers[key], t)
		}
		s.point(s.receivers[key].Node, n)
	}
	return called
}

type methodKey struct {
	call   *Call
	method ir.Symbol
}

// callMethod calls a method of an interface value, if it is the user's.
func (s *solver) callMethod(c *Call, receiver *Site, name string) {
	s.invoke(s.invocationBy(c, name), receiver)
}

// invocationBy returns a call whose arguments come from c, and whose result goes to it.
func (s *solver) invocationBy(c *Call, method string) invocation {
	data, result := s.temporary(c.Site, s.Program.Type("")), s.temporary(c.Site, s.Program.Type(""))
	if c.Behaviour != known.Sort {
		s.link(c.Site, Data, c.Inputs, data.Node)
	}
	c.returned = append(c.returned, result.Node)
	return invocation{at: c.Site, method: method, args: []*Site{data}, result: result.Node, ifRead: true}
}
