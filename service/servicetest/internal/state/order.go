package state

import (
	"cmp"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
)

// digestDepth is how many pointers and collections a digest looks through. A
// fixed depth gives equal graphs equal digests, wherever their cycles are entered.
const digestDepth = 6

// putInOrder sorts what has no order of its own, once the whole graph is there.
func putInOrder(tables, heaps []*node) {
	for _, n := range heaps {
		if n.kind == packed {
			n.kind, n.edges, n.text = sequence, n.elements(math.MaxInt), ""
		}
		forgetPlaces(n)
	}
	d := digests{}
	for _, n := range heaps {
		of := make(map[*node]uint64, len(n.edges))
		for _, e := range n.edges {
			of[e.to] = d.of(e.to, digestDepth)
		}
		slices.SortFunc(n.edges, func(a, b edge) int { return cmp.Compare(of[a.to], of[b.to]) })
	}
	for _, n := range tables {
		for _, e := range n.edges {
			if len(e.key.edges) > 0 {
				e.key.bits = d.of(e.key, digestDepth)
			}
		}
		slices.SortFunc(n.edges, func(a, b edge) int {
			if order := compareKeys(a.key, b.key); order != 0 {
				return order
			}
			return cmp.Compare(d.of(a.to, digestDepth), d.of(b.to, digestDepth)) // NaNs, or pointers to equal things
		})
	}
}

func compareKeys(a, b *node) int {
	order := cmp.Or(cmp.Compare(a.bits, b.bits), cmp.Compare(a.text, b.text))
	if order == 0 && a.typ != b.typ {
		return cmp.Compare(a.typ.String(), b.typ.String())
	}
	return order
}

// forgetPlaces zeroes a field in which every element of a heap has its own place.
func forgetPlaces(heap *node) {
	places := map[*Field][]*node{}
	for i, element := range heap.edges {
		n := element.to
		if n.kind == pointer {
			n = n.edges[0].to
		}
		for _, e := range n.edges {
			if e.field != nil && e.field.place && e.to.kind == scalar && e.to.bits == uint64(i) {
				places[e.field] = append(places[e.field], e.to)
			}
		}
	}
	for _, found := range places {
		if len(found) == len(heap.edges) {
			for _, place := range found {
				place.bits = 0
			}
		}
	}
}

type digests map[digestKey]uint64

type digestKey struct {
	n     *node
	depth int
}

// of is blind to the order of a collection, as some are not yet sorted.
func (d digests) of(n *node, depth int) (sum uint64) {
	switch {
	case n.isEmpty():
		return 0
	case len(n.edges) == 0:
		return xxh3.HashStringSeed(n.text, n.bits)
	case n.kind == record:
		for _, e := range n.edges {
			sum = mix(sum, d.of(e.to, depth))
		}
		return sum
	case depth == 0:
		return 1
	}
	sum, known := d[digestKey{n, depth}]
	if !known {
		for _, e := range n.edges {
			sum += mix(d.ofKey(e, depth-1), d.of(e.to, depth-1))
		}
		d[digestKey{n, depth}] = sum
	}
	return sum
}

func (d digests) ofKey(e edge, depth int) uint64 {
	if e.key == nil {
		return 0
	}
	return d.of(e.key, depth)
}

// loosely is 0 for nothing, and also passes over entries that hold nothing.
func (d digests) loosely(n *node, depth int) (sum uint64) {
	if n.kind == record || n.kind == scalar || n.kind == opaque || depth == 0 {
		return mix(1, d.of(n, digestDepth))
	}
	for _, e := range n.elements(math.MaxInt) {
		isZero := n.kind == table && e.to.kind == scalar && e.to.bits == 0 && e.to.text == ""
		if held := d.loosely(e.to, depth-1); held != 0 && !isZero {
			sum += mix(d.ofKey(e, digestDepth), held)
		}
	}
	return sum
}

// sameContents reports whether two collections differ at most in order and in empty entries.
func sameContents(a, b *node) bool {
	d := digests{}
	return d.loosely(a, digestDepth) == d.loosely(b, digestDepth)
}

func mix(a, b uint64) uint64 {
	x := (a*0x9e3779b97f4a7c15 + b + 1) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>29) * 0x94d049bb133111eb
	return x ^ x>>32
}
