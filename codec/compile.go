package codec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A compiler turns the objects that one table can reach into layouts.
type compiler struct {
	objects, enums []schemaNode
	layouts        []*tableLayout  // by object index; nil until reached
	unions         [][]unionMember // by enum index; nil until reached
	pending        []int           // objects reached whose fields are yet to be read
}

func compile(binarySchema []byte, table string) (*Verifier, error) {
	if err := schemaVerifier().Verify(binarySchema); err != nil {
		// Not wrapped: ErrMalformed blames a message's sender.
		return nil, errors.New(`not the output of "flatc --binary --schema": ` + err.Error())
	}
	schema := schemaRootNode(binarySchema)
	if schema.int64(schemaFeatures)&featureDefaults != 0 {
		return nil, unsupported("default values for strings and vectors")
	}
	c := compiler{objects: schema.children(schemaObjects), enums: schema.children(schemaEnums)}
	c.layouts = make([]*tableLayout, len(c.objects))
	c.unions = make([][]unionMember, len(c.enums))

	root, err := c.find(table)
	if err != nil {
		return nil, err
	}
	v := &Verifier{root: c.reach(root)}
	for len(c.pending) > 0 {
		next := c.pending[0]
		c.pending = c.pending[1:]
		if err := c.fill(c.layouts[next], c.objects[next]); err != nil {
			return nil, err
		}
	}

	if schema.has(schemaRoot) && schema.child(schemaRoot).string(objectName) == v.root.name {
		v.identifier = schema.string(schemaIdentifier)
	}
	if v.identifier != "" && len(v.identifier) != identifierSize {
		return nil, corrupt("file identifier")
	}
	return v, nil
}

// find returns the index of the table with the given full or short name.
func (c *compiler) find(table string) (int, error) {
	var matches []string
	var match int
	for i, object := range c.objects {
		switch name := object.string(objectName); {
		case object.bool(objectIsStruct):
		case name == table:
			return i, nil
		case name[strings.LastIndexByte(name, '.')+1:] == table:
			matches, match = append(matches, name), i
		}
	}
	switch len(matches) {
	case 0:
		return 0, errors.New("the schema has no such table")
	case 1:
		return match, nil
	default:
		return 0, fmt.Errorf("the name is ambiguous: use one of %s", strings.Join(matches, ", "))
	}
}

// reach returns an object's layout, which may not be filled yet.
func (c *compiler) reach(object int) *tableLayout {
	if c.layouts[object] == nil {
		c.layouts[object] = &tableLayout{name: c.objects[object].string(objectName)}
		c.pending = append(c.pending, object)
	}
	return c.layouts[object]
}

// fill compiles an object's fields. The walk needs only a struct's size, but its
// fields too may be of a kind to refuse.
func (c *compiler) fill(t *tableLayout, object schemaNode) error {
	for _, node := range object.children(objectFields) {
		if node.bool(fieldDeprecated) {
			continue // no getter is generated
		}
		field, err := c.field(node)
		if err == nil && !object.bool(objectIsStruct) {
			err = checkSlot(field)
		}
		if err != nil {
			return fmt.Errorf("%s.%s: %w", t.name, node.string(fieldName), err)
		}
		t.fields = append(t.fields, field)
	}
	slices.SortStableFunc(t.fields, func(a, b fieldLayout) int { return cmp.Compare(a.slot, b.slot) })
	return nil
}

func checkSlot(field fieldLayout) error {
	first := slotOf(0)
	if field.kind == unionField {
		first = slotOf(1)
	}
	if field.slot < first || field.slot%slotSize != 0 {
		return corrupt("vtable slot")
	}
	return nil
}

func corrupt(what string) error {
	return fmt.Errorf("the schema is corrupt: invalid %s", what)
}

func unsupported(feature string) error {
	return fmt.Errorf("flatc's Go code does not support %s", feature)
}
