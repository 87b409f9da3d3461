package state

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/machine"
)

const (
	shownDepth    = 3
	shownElements = 8
	// shownPrefix is how much of what two texts share is shown before they part.
	shownPrefix = 64
)

func show(n *node) string { return showTo(n, shownDepth) }

func showTo(n *node, depth int) string {
	switch {
	case n.kind == null:
		return "nil"
	case n.kind == opaque && n.text != "":
		return strings.Trim(machine.Quote([]byte(n.text)), `"`)
	case n.isText():
		return machine.Quote([]byte(n.text))
	case n.kind == scalar:
		return showNumber(n)
	case n.isEmpty():
		return "empty"
	case depth == 0:
		return "..."
	case n.kind == pointer && n.edges[0].to.kind != pointer:
		return showTo(n.edges[0].to, depth)
	}
	var parts []string
	for _, e := range n.elements(shownElements) {
		part := showTo(e.to, depth-1)
		if e.field != nil {
			part = e.field.name + ": " + part
		} else if e.key != nil {
			part = showTo(e.key, depth-1) + ": " + part
		}
		parts = append(parts, part)
	}
	if n.length() > shownElements {
		parts = append(parts, fmt.Sprintf("... %d in all", n.length()))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func (n *node) isText() bool {
	return n.kind == opaque || n.typ.Kind() == reflect.String || n.kind == packed && n.typ.Elem().Kind() == reflect.Uint8
}

func showNumber(n *node) string {
	switch v := reflect.Zero(n.typ); {
	case v.CanInt():
		return strconv.FormatInt(int64(n.bits), 10)
	case v.CanUint():
		return strconv.FormatUint(n.bits, 10)
	case v.CanFloat():
		return strconv.FormatFloat(math.Float64frombits(n.bits), 'g', -1, n.typ.Bits())
	default:
		return strconv.FormatBool(n.bits != 0)
	}
}

func showApart(a, b *node) (string, string) {
	if a.isText() && commonPrefix(a.text, b.text) > shownPrefix {
		return QuoteApart(a.text, b.text)
	}
	return show(a), show(b)
}

// QuoteApart shows two long texts from shortly before the place where they part.
func QuoteApart(a, b string) (string, string) {
	from := max(commonPrefix(a, b)-shownPrefix, 0)
	quote := func(s string) string {
		return fmt.Sprintf("from byte %d: %s", from, machine.Quote([]byte(s[from:min(len(s), from+2*shownPrefix)])))
	}
	return quote(a), quote(b)
}

func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
