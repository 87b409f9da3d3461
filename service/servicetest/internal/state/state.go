// Package state copies the meaning of a service's memory, unexported fields
// included, and finds where two such copies differ.
//
// A copy is a graph with no addresses, capacities, locks or tree shapes in it,
// so two instances that hold the same things have equal copies. It is a copy,
// and not a comparison in place, because a state is also compared with later ones.
package state

import "reflect"

// State is a copy of a value and all that it reaches.
type State struct {
	// Size is about the number of values copied.
	Size int

	root *node
}

type kind uint8

const (
	null     kind = iota // a nil pointer or interface
	scalar               // bits or text
	opaque               // text stands for a library's value
	packed               // text is the memory of a slice or array of integers
	pointer              // one edge
	record               // an edge for each field that counts
	sequence             // an edge for each element
	table                // an edge for each entry, in the order of compareKeys
)

type node struct {
	kind  kind
	typ   reflect.Type
	bits  uint64 // for a composite key, its digest
	text  string
	edges []edge
}

type edge struct {
	field *Field // in a record
	key   *node  // in a table
	to    *node
}

// Field is a field of a struct type. Each has one address.
type Field struct {
	name  string
	index int
	typ   reflect.Type
	heap  bool // it holds a binary heap
	place bool // by its name, it may be an element's place in a heap
}

// isEmpty is true of nil and of a collection with nothing in it.
func (n *node) isEmpty() bool {
	switch n.kind {
	case null:
		return true
	case pointer:
		to := n.edges[0].to
		return to.kind != pointer && to.isEmpty()
	case packed, sequence, table:
		return n.text == "" && len(n.edges) == 0
	default:
		return false
	}
}

// elements returns the edges of a collection, and spells out those of a packed one.
func (n *node) elements(limit int) []edge {
	if n.kind != packed {
		return n.edges[:min(limit, len(n.edges))]
	}
	edges := make([]edge, min(limit, n.length()))
	for i := range edges {
		edges[i].to = n.unpack(i)
	}
	return edges
}

func (n *node) length() int {
	if n.kind == packed {
		return len(n.text) / int(n.typ.Elem().Size())
	}
	return len(n.edges)
}
