package flow

import (
	"github.com/lockstep/lockstep/lint/internal/ir"
)

// solver states constraints as standing reactions: "for each target of this node,
// now or later, do that". It runs them until none is left.
type solver struct {
	*Graph
	pending  []func()
	edges    map[Edge]bool
	pointers map[[2]*Node]bool

	variables   map[ir.Symbol]*Node
	initialized map[string]bool
	frames      map[frameKey]*Frame
	services    map[*ir.Type]*Site
	modelled    map[modelKey]bool
	receivers   map[methodKey]*Site
	results     []*Site // values that callbacks return
	size        int     // sites so far
	// Past maxSites, all further calls of a function in one phase share a frame.
	maxSites int
}

// maxFacts bounds time and memory. Like every limit here it is a count, not a
// duration, so that all machines give the same reports.
const maxFacts = 1_500_000

func (s *solver) exhausted() bool { return len(s.edges)+len(s.pointers)+len(s.pending) > maxFacts }

func (s *solver) drain() {
	for len(s.pending) > 0 {
		batch := s.pending
		s.pending = nil
		for _, react := range batch {
			if s.exhausted() {
				return
			}
			react()
		}
	}
}

func (s *solver) later(react func(*Node), n *Node) {
	s.pending = append(s.pending, func() { react(n) })
}

func (s *solver) eachTarget(n *Node, react func(*Node)) {
	n.onTarget = append(n.onTarget, react)
	for _, t := range n.Targets {
		s.later(react, t)
	}
}

func (s *solver) eachChild(n *Node, react func(*Node)) {
	n.onChild = append(n.onChild, react)
	for _, c := range n.Children {
		s.later(react, c)
	}
}

func (s *solver) point(n, target *Node) {
	if key := [2]*Node{n, target}; !s.pointers[key] {
		s.pointers[key] = true
		n.Targets = append(n.Targets, target)
		for _, react := range n.onTarget {
			s.later(react, target)
		}
	}
}

// share makes to point wherever from does.
func (s *solver) share(from, to *Node) { s.eachTarget(from, func(t *Node) { s.point(to, t) }) }

func (s *solver) child(n *Node, slot string) *Node {
	if c := n.Child(slot); c != nil {
		return c
	}
	if n.depth == maxNesting {
		return n
	}
	c := &Node{Parent: n, Slot: slot, Site: n.Site, Foreign: n.Foreign, depth: n.depth + 1}
	n.Children = append(n.Children, c)
	s.link(nil, Part, n, c)
	for _, react := range n.onChild {
		s.later(react, c)
	}
	return c
}

// link adds an edge and reports whether it is new.
func (s *solver) link(at *Site, kind Kind, from, to *Node) bool {
	e := Edge{From: from, To: to, Kind: kind, Site: at}
	if from == to || s.edges[e] {
		return false
	}
	s.edges[e] = true
	from.Out, to.In = append(from.Out, e), append(to.In, e)
	return true
}

// assign copies a value with all its parts and pointers.
func (s *solver) assign(at *Site, from, to *Node) {
	if s.link(at, Copy, from, to) {
		s.share(from, to)
		s.eachChild(from, func(c *Node) { s.assign(at, c, s.child(to, c.Slot)) })
	}
}

// derive makes to depend on from and on its parts.
func (s *solver) derive(at *Site, kind Kind, from, to *Node) {
	if s.link(at, kind, from, to) {
		s.eachChild(from, func(c *Node) { s.derive(at, kind, c, to) })
	}
}

// allocate makes pointer point to new memory.
func (s *solver) allocate(at *Site, pointer *Node) *Node {
	object := &Node{Site: at}
	s.point(pointer, object)
	return object
}

// temporary returns a value that exists only to model what happens at a site.
func (s *solver) temporary(at *Site, t *ir.Type) *Site {
	temp := &Site{Instr: &ir.Instr{Block: at.Block, Pos: at.Pos}, Frame: at.Frame, Type: t}
	temp.Node = &Node{Site: temp}
	return temp
}

// write records a change, which depends on its address and on being reached.
func (s *solver) write(w Write) {
	s.Writes = append(s.Writes, w)
	s.link(w.Site, Control, w.Site.running(), w.To)
	s.link(w.Site, Control, w.Address.Node, w.To)
	if w.Value != nil {
		s.assign(w.Site, w.Value.Node, w.To)
	}
}

func (s *Site) running() *Node { return s.Frame.running[s.Block] }

// Resolve returns a type, or what it stands for in a frame if it is a type parameter.
func (g *Graph) Resolve(f *Frame, id ir.TypeID) *ir.Type {
	t := g.Program.Type(id)
	if t.Kind == ir.Parameter && t.Index < len(f.typeArgs) {
		return f.typeArgs[t.Index]
	}
	return t
}

func (s *solver) resolveAll(f *Frame, ids []ir.TypeID) (types []*ir.Type) {
	for _, id := range ids {
		types = append(types, s.Resolve(f, id))
	}
	return types
}
