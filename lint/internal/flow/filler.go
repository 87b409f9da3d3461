package flow

import "github.com/lockstep/lockstep/lint/internal/ir"

// filler invents the memory behind a value that unread code made: one object
// for each type and field, so that recursive types end.
type filler struct {
	*solver
	at      *Site
	source  *Node // affects all that is filled, if not nil
	encoded bool  // only the fields that encoders see are filled
	objects map[fillKey]*Node
	onFill  func(n *Node, t *ir.Type)
}

type fillKey struct {
	t    *ir.Type
	slot string // of the innermost struct field around it
}

func (s *solver) filler(at *Site, source *Node) *filler {
	return &filler{solver: s, at: at, source: source, objects: map[fillKey]*Node{}}
}

func (f *filler) fill(n *Node, t *ir.Type) { f.fillIn("", n, t) }

func (f *filler) fillIn(slot string, n *Node, t *ir.Type) {
	if f.onFill != nil {
		f.onFill(n, t)
	}
	if f.source != nil && len(t.Fields) == 0 {
		f.link(f.at, Data, f.source, n)
	}
	switch t.Kind {
	case ir.Struct, ir.Tuple:
		for _, field := range t.Fields {
			if (field.Encoded || !f.encoded) && n.depth < maxNesting {
				f.fillIn(field.Slot, f.child(n, field.Slot), f.Resolve(f.at.Frame, field.Type))
			}
		}
	case ir.Array:
		f.fillIn(slot, f.child(n, ir.Elem), f.Resolve(f.at.Frame, t.Elem))
	case ir.Pointer, ir.SliceOf, ir.Map, ir.Interface, ir.Function:
		f.point(n, f.object(slot, t))
	}
}

func (f *filler) object(slot string, t *ir.Type) *Node {
	key := fillKey{t, slot}
	if object := f.objects[key]; object != nil {
		return object
	}
	object := &Node{Site: f.at, Foreign: true}
	f.objects[key] = object
	elem := f.Resolve(f.at.Frame, t.Elem)
	switch t.Kind {
	case ir.Pointer:
		f.fillIn(slot, object, elem)
	case ir.Map:
		f.fillIn(slot, f.child(object, ir.Key), f.Resolve(f.at.Frame, t.Key))
		f.fillIn(slot, f.child(object, ir.Elem), elem)
	case ir.SliceOf:
		f.fillIn(slot, f.child(object, ir.Elem), elem)
	default:
		object.Type = t
		if f.source != nil {
			f.link(f.at, Data, f.source, object)
		}
	}
	return object
}
