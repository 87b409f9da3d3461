package flow

import "github.com/lockstep/lockstep/lint/internal/ir"

// maxNesting bounds how deeply values nest by value. Real types stay well inside
// it; it stops the cycles that imprecision can make.
const maxNesting = 8

// Node is a value or a piece of memory. Its children are its fields, elements
// and keys; its targets are the nodes that it may point to.
type Node struct {
	Parent   *Node
	Slot     string
	Site     *Site // where it, or the whole that it is part of, came to be
	Children []*Node
	Targets  []*Node
	In, Out  []Edge

	Type     *ir.Type  // of an interface's content, or an allocation
	Variable ir.Symbol // of a package variable
	Foreign  bool      // memory that unread code made

	closure  *Site // of a function value: where it was made
	depth    int
	onChild  []func(*Node)
	onTarget []func(*Node)
}

// Root returns the whole that n is part of.
func (n *Node) Root() *Node {
	for n.Parent != nil {
		n = n.Parent
	}
	return n
}

// Child returns the part of n in a slot, or nil if nothing uses it.
func (n *Node) Child(slot string) *Node {
	for _, c := range n.Children {
		if c.Slot == slot {
			return c
		}
	}
	return nil
}

// Kind says how one node affects another.
type Kind uint8

// The kinds of edge.
const (
	Copy    Kind = iota // To may be From, unchanged
	Part                // To is part of From
	Sum                 // From is an operand of an operation that commutes and associates
	Data                // To is computed from From
	Control             // From decides whether To is set
)

// Edge says that From affects To, because of what happens at Site. A Part edge has no Site.
type Edge struct {
	From, To *Node
	Kind     Kind
	Site     *Site
}

// Set is a set of nodes that remembers the order of insertion.
type Set struct {
	Nodes []*Node
	has   map[*Node]bool
}

// Has reports whether n is in the set.
func (s *Set) Has(n *Node) bool { return s.has[n] }

// Add adds those of the nodes that are not nil.
func (s *Set) Add(nodes ...*Node) {
	if s.has == nil {
		s.has = map[*Node]bool{}
	}
	for _, n := range nodes {
		if n != nil && !s.has[n] {
			s.has[n] = true
			s.Nodes = append(s.Nodes, n)
		}
	}
}

// HasAny reports whether any of the nodes is in the set.
func (s *Set) HasAny(nodes []*Node) bool {
	for _, n := range nodes {
		if s.has[n] {
			return true
		}
	}
	return false
}

// Closure returns the seeds and all that step adds, when applied to each member once.
func Closure(seeds []*Node, step func(n *Node, set *Set)) *Set {
	set := new(Set)
	set.Add(seeds...)
	for i := 0; i < len(set.Nodes); i++ {
		step(set.Nodes[i], set)
	}
	return set
}

// Forward returns the seeds and what they affect through edges that follow accepts.
func Forward(follow func(Edge) bool, seeds ...*Node) *Set {
	return Closure(seeds, func(n *Node, set *Set) {
		for _, e := range n.Out {
			if follow(e) {
				set.Add(e.To)
			}
		}
	})
}

// Backward returns the seeds and what affects them through edges that follow accepts.
func Backward(follow func(Edge) bool, seeds ...*Node) *Set {
	return Closure(seeds, func(n *Node, set *Set) {
		for _, e := range n.In {
			if follow(e) {
				set.Add(e.From)
			}
		}
	})
}

// AnyEdge accepts every edge.
func AnyEdge(Edge) bool { return true }

// Copies accepts the edges that leave a value unchanged.
func Copies(e Edge) bool { return e.Kind == Copy }

// Parts returns n and its parts, without following pointers.
func Parts(n *Node) *Set {
	return Closure([]*Node{n}, func(n *Node, set *Set) { set.Add(n.Children...) })
}

// Contents returns the seeds, their parts, and all memory that these point to.
func Contents(seeds ...*Node) *Set {
	return Closure(seeds, func(n *Node, set *Set) {
		set.Add(n.Children...)
		set.Add(n.Targets...)
	})
}
