package flow

import (
	"slices"

	"github.com/lockstep/lockstep/lint/internal/ir"
	"github.com/lockstep/lockstep/lint/internal/known"
)

type modelKey struct {
	at     *Site
	symbol ir.Symbol
	first  *Site
}

// callModel states what a function does whose code is not read. What it reads is
// added by finish, once all pointers are known.
func (s *solver) callModel(c *Call, result *Node) {
	at := c.Site
	key := modelKey{at: at, symbol: c.Symbol}
	if len(c.Args) > 0 {
		key.first = c.Args[0]
	}
	if c.Behaviour == known.Inert || s.modelled[key] {
		return
	}
	s.modelled[key] = true
	c.Inputs = &Node{Site: at}
	s.Calls = append(s.Calls, c)
	if result == at.Node {
		at.Call = c
	}
	if c.Target == known.Last {
		c.Target = len(c.Args) - 1
	}
	if c.Behaviour > known.Emit && (c.Target < 0 || c.Target >= len(c.Args)) {
		c.Behaviour = known.Pure
	}
	if !s.behave(c, result) {
		s.filler(at, c.Inputs).fill(result, result.Site.Type)
	}
	if c.Behaviour != known.Memoize {
		s.callBack(c)
	}
}

// behave reports whether it has accounted for the result.
func (s *solver) behave(c *Call, result *Node) bool {
	at := c.Site
	switch c.Behaviour {
	case known.Observe:
		s.link(at, Data, c.Inputs, s.Log)
		s.link(at, Control, at.running(), s.Log)
		s.filler(at, nil).fill(result, result.Site.Type)
		return true
	case known.Emit:
		s.link(at, Data, c.Inputs, s.Output)
		s.link(at, Control, at.running(), s.Output)
	case known.Mutate, known.Reset:
		s.mutate(c)
		if known.IsNumber(c.Symbol) && result.Site.Type.Kind == ir.Pointer {
			s.assign(at, c.Args[0].Node, result)
			return true
		}
	case known.Decode:
		s.decode(c, c.Args[c.Target].Node, c.Args[c.Target].Type)
	case known.Wrap:
		return s.wrap(c, result)
	case known.Take:
		s.mutate(c)
		fallthrough
	case known.View:
		s.view(c, result, result.Site.Type)
	case known.Extend, known.Memoize:
		s.assign(at, c.Args[c.Target].Node, result)
	case known.Clone:
		clone := s.allocate(at, result)
		s.link(at, Data, c.Args[0].Node, result)
		s.eachTarget(c.Args[0].Node, func(t *Node) { s.assign(at, t, clone) })
		return true
	case known.Sort:
		s.unboxed(c.Args[0].Node, func(t *Node) { s.write(Write{Site: at, To: s.child(t, ir.Elem), Address: c.Args[0], Call: c}) })
	case known.Get, known.Put:
		s.container(c, result)
		return true
	}
	if c.Symbol == (ir.Symbol{Pkg: "sync", Name: "Pool.Get"}) {
		s.eachTarget(c.Args[0].Node, func(pool *Node) { s.callValue(at, s.child(pool, "sync.Pool.New"), nil, result) })
		return true
	}
	return false
}

// unboxed reacts to the memory that a pointer refers to, even from inside an interface.
func (s *solver) unboxed(n *Node, react func(*Node)) {
	s.eachTarget(n, func(t *Node) {
		if t.Type != nil && (t.Type.Kind == ir.Pointer || t.Type.Kind == ir.SliceOf) {
			s.eachTarget(t, react)
		} else {
			react(t)
		}
	})
}

func (s *solver) mutate(c *Call) {
	target := c.Args[c.Target]
	s.unboxed(target.Node, func(t *Node) {
		if target.Type.Kind == ir.SliceOf {
			t = s.child(t, ir.Elem)
		}
		s.link(c.Site, Data, c.Inputs, t)
		s.write(Write{Site: c.Site, To: t, Address: target, Call: c})
	})
	if target.Type.Kind == ir.Interface && c.Site.Op != ir.Invoke {
		s.callMethod(c, target, "Write")
	}
}

// wrap makes an encoder or buffer stand for the stream under it.
func (s *solver) wrap(c *Call, result *Node) bool {
	if result.Site.Type.Kind == ir.Tuple {
		result = s.child(result, "0")
	}
	s.link(c.Site, Data, c.Args[0].Node, result)
	s.unboxed(c.Args[0].Node, func(t *Node) { s.point(result, t) })
	return true
}

// view makes each slice in a result share the memory of the argument.
func (s *solver) view(c *Call, result *Node, t *ir.Type) {
	shared := func(n *Node) {
		s.eachTarget(c.Args[c.Target].Node, func(t *Node) {
			if bytes := t.Child(flatBytes); bytes != nil || c.Symbol.Name == "Table.ByteVector" {
				s.share(s.child(t, flatBytes), n)
			} else {
				s.point(n, t)
			}
		})
	}
	elem := s.Program.Type(t.Elem)
	switch {
	case t.Kind == ir.Tuple:
		for _, field := range t.Fields {
			if ft := s.Program.Type(field.Type); ft.Kind != ir.Interface {
				s.view(c, s.child(result, field.Slot), ft)
			}
		}
	case t.Kind == ir.SliceOf && elem.Kind == ir.SliceOf, t.Kind == ir.Function:
		object := s.allocate(c.Site, result)
		object.Foreign = true
		shared(s.child(object, ir.Elem))
	case t.Kind == ir.Pointer && len(elem.Fields) > 0: // a generated FlatBuffers table
		shared(s.child(s.child(s.allocate(c.Site, result), elem.Fields[0].Slot), flatBytes))
	case t.Kind == ir.Pointer:
		shared(s.child(s.allocate(c.Site, result), ir.Elem))
	case t.Kind != ir.Bool:
		shared(result)
	}
}

// flatBytes is the slot of the buffer that a FlatBuffers table reads from.
const flatBytes = "github.com/google/flatbuffers/go.Table.Bytes"

// decode fills what pointer, of type t, refers to.
func (s *solver) decode(c *Call, pointer *Node, t *ir.Type) {
	at, elem := c.Site, s.Resolve(c.Site.Frame, t.Elem)
	s.eachTarget(pointer, func(n *Node) {
		switch {
		case t.Kind == ir.Interface:
			if n.Type != nil && n.Type.Kind != ir.Interface {
				s.decode(c, n, n.Type)
			}
			return
		case t.Kind == ir.SliceOf && elem.Kind == ir.Interface:
			s.decode(c, s.child(n, ir.Elem), elem)
			return
		case t.Kind == ir.SliceOf:
			n = s.child(n, ir.Elem)
		}
		f := s.filler(at, c.Inputs)
		f.encoded = c.Encoder
		f.onFill = func(n *Node, t *ir.Type) { s.callDeclared(c, n, t) }
		f.fill(n, elem)
		s.Writes = append(s.Writes, Write{Site: at, To: n, Address: c.Args[c.Target], Call: c})
	})
}

// container treats a library's collection as a map.
func (s *solver) container(c *Call, result *Node) {
	at, receiver := c.Site, c.Args[0]
	entry := &Node{Site: at}
	s.eachTarget(receiver.Node, func(t *Node) {
		s.share(t, receiver.Node) // an iterator stands for its collection
		s.assign(at, s.child(t, ir.Key), s.child(entry, ir.Key))
		s.assign(at, s.child(t, ir.Elem), s.child(entry, ir.Elem))
		if c.Behaviour == known.Put {
			s.put(c, t)
		}
	})
	s.link(at, Data, s.child(entry, ir.Key), c.Inputs)
	c.entry = entry

	results, types := []*Node{result}, []*ir.Type{result.Site.Type}
	if t := result.Site.Type; t.Kind == ir.Tuple {
		results, types = nil, nil
		for _, field := range t.Fields {
			results, types = append(results, s.child(result, field.Slot)), append(types, s.Program.Type(field.Type))
		}
	}
	for i, n := range results {
		s.link(at, Data, c.Inputs, n)
		slot := ir.Elem
		if len(results) == 3 && i == 0 || c.Symbol.Base() == "Key" || c.Symbol.Base() == "Keys" {
			slot = ir.Key
		}
		switch {
		case types[i].Kind == ir.Bool || c.Symbol.Base() == "Len":
		case s.pointee(types[i]).Name.Pkg == c.Symbol.Pkg && types[i].Kind != ir.Interface:
			s.share(receiver.Node, n) // a copy or an iterator
		case c.Symbol.Base() == "Keys" || c.Symbol.Base() == "Values" || c.Symbol.Base() == "Items":
			s.assign(at, s.child(entry, slot), s.child(s.allocate(at, n), ir.Elem))
		default:
			s.assign(at, s.child(entry, slot), n)
		}
	}
}

func (s *solver) put(c *Call, container *Node) {
	w := Write{Site: c.Site, To: s.child(container, ir.Elem), Address: c.Args[0], Call: c}
	if len(c.Args) > 1 {
		w.Key = c.Args[1]
		s.assign(c.Site, w.Key.Node, s.child(container, ir.Key))
		if name := c.Symbol.Base(); name != "Delete" && name != "LoadAndDelete" {
			w.Value = c.Args[len(c.Args)-1]
		}
	}
	s.link(c.Site, Control, c.Site.running(), s.child(container, ir.Key))
	s.write(w)
}

// finish adds what modelled calls and the framework read, now that all pointers are known.
func (s *solver) finish() {
	for _, c := range s.Calls {
		if s.exhausted() {
			return
		}
		c.Read = s.reads(c)
		kind := Data
		if known.Sums(c.Symbol) {
			kind = Sum
		}
		for _, n := range c.Read.Nodes {
			s.link(c.Site, kind, n, c.Inputs)
		}
	}
	for _, result := range s.results {
		for _, n := range Contents(result.Node).Nodes {
			s.link(result, Data, n, s.Output)
		}
	}
}

func (s *solver) reads(c *Call) *Set {
	seeds := slices.Clone(c.returned)
	for i, arg := range c.Args {
		isTarget := i == c.Target && (c.Behaviour == known.Decode || c.Behaviour == known.Reset)
		if !isTarget {
			seeds = append(seeds, arg.Node)
		}
	}
	if slices.Contains([]known.Behaviour{known.Get, known.Put, known.Clone, known.Wrap}, c.Behaviour) {
		return Closure(seeds, func(n *Node, set *Set) { set.Add(n.Children...) })
	}
	return Closure(seeds, func(n *Node, set *Set) {
		if n.closure == nil {
			set.Add(n.Targets...)
		}
		for _, child := range n.Children {
			if field, ok := s.Program.Field(child.Slot); !ok || field.Encoded || !c.Encoder {
				set.Add(child)
			}
		}
	})
}
