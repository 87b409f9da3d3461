package state

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Role is what a field has been shown to be, if not plain state.
type Role uint8

const (
	// Scratch is not compared.
	Scratch Role = iota + 1
	// Index is compared without regard to order or to empty entries.
	Index
)

// Roles are the exceptions to a comparison.
type Roles map[*Field]Role

// Difference is the first place at which two states differ.
type Difference struct {
	// Path is in Go's syntax, from the service's type on.
	Path string
	// A and B show the two values.
	A, B string
	// Collections are the fields on the path that hold one, outermost first.
	Collections []Collection
}

// Collection is a field that holds a slice, map, tree or buffer.
type Collection struct {
	Field *Field

	a, b *node
}

// Reordered reports whether the two sides differ only in order or in empty entries.
func (c Collection) Reordered() bool { return sameContents(c.a, c.b) }

// Compare returns nil if the states are equal.
func Compare(a, b *State, roles Roles) *Difference {
	c := comparison{roles: roles, assumed: map[[2]*node]bool{}}
	if c.equal(a.root, b.root) {
		return nil
	}
	slices.Reverse(c.path)
	slices.Reverse(c.found.Collections)
	if len(c.path) > 24 { // as down a linked list
		c.path = slices.Replace(c.path, 12, len(c.path)-12, "...")
	}
	t := a.root.typ
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name, _, _ := strings.Cut(t.Name(), "[")
	c.found.Path = name + strings.Join(c.path, "")
	return &c.found
}

type comparison struct {
	roles   Roles
	assumed map[[2]*node]bool // pairs that are equal unless shown otherwise, which ends cycles
	found   Difference
	path    []string // innermost first
}

func (c *comparison) equal(a, b *node) bool {
	switch {
	case a.isEmpty() && b.isEmpty():
		return true
	case a.typ != b.typ:
		return c.differ(show(a)+" ("+a.typ.String()+")", show(b)+" ("+b.typ.String()+")")
	case a.kind != b.kind:
		return c.differ(show(a), show(b))
	case a.kind == record:
		return c.equalRecords(a, b)
	case a.kind == packed:
		return a.text == b.text || c.differPacked(a, b)
	case a.kind == scalar || a.kind == opaque:
		return a.bits == b.bits && a.text == b.text || c.differ(showApart(a, b))
	case c.assumed[[2]*node{a, b}]:
		return true
	}
	c.assumed[[2]*node{a, b}] = true
	switch a.kind {
	case pointer:
		return c.equal(a.edges[0].to, b.edges[0].to)
	case table:
		return c.equalTables(a.edges, b.edges)
	default:
		return c.equalSequences(a, b)
	}
}

func (c *comparison) equalRecords(a, b *node) bool {
	for i, e := range a.edges {
		other, role := b.edges[i].to, c.roles[e.field]
		if role == Scratch || role == Index && sameContents(e.to, other) || c.equal(e.to, other) {
			continue
		}
		if e.field.holdsCollection() {
			c.found.Collections = append(c.found.Collections, Collection{Field: e.field, a: e.to, b: other})
		}
		return c.within(".%s", e.field.name)
	}
	return true
}

func (c *comparison) equalSequences(a, b *node) bool {
	if len(a.edges) != len(b.edges) {
		return c.differ(show(a), show(b))
	}
	for i, e := range a.edges {
		if !c.equal(e.to, b.edges[i].to) {
			return c.within("[%d]", i)
		}
	}
	return true
}

func (c *comparison) equalTables(a, b []edge) bool {
	const absent = "no such entry"
	for i := range max(len(a), len(b)) {
		switch {
		case i == len(b) || i < len(a) && compareKeys(a[i].key, b[i].key) < 0:
			return c.differ(show(a[i].to), absent) || c.within("[%s]", show(a[i].key))
		case i == len(a) || compareKeys(a[i].key, b[i].key) > 0:
			return c.differ(absent, show(b[i].to)) || c.within("[%s]", show(b[i].key))
		case !c.equal(a[i].to, b[i].to):
			return c.within("[%s]", show(a[i].key))
		}
	}
	return true
}

func (c *comparison) differPacked(a, b *node) bool {
	size := int(a.typ.Elem().Size())
	if size == 1 || len(a.text) != len(b.text) {
		return c.differ(showApart(a, b))
	}
	i := commonPrefix(a.text, b.text) / size
	return c.differ(show(a.unpack(i)), show(b.unpack(i))) || c.within("[%d]", i)
}

// differ notes the two values. Like within, it returns false.
func (c *comparison) differ(a, b string) bool {
	c.found.A, c.found.B = a, b
	return false
}

// within notes one part of the path, on the way back out.
func (c *comparison) within(format string, part any) bool {
	c.path = append(c.path, fmt.Sprintf(format, part))
	return false
}
