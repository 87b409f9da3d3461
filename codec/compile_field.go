package codec

import "math"

func (c *compiler) field(node schemaNode) (fieldLayout, error) {
	typ := node.child(fieldType)
	base, index := typ.base(typeBase), typ.int32(typeIndex)

	var field fieldLayout
	var err error
	switch {
	case base == baseVector64 || node.bool(fieldOffset64):
		err = unsupported("64-bit offsets")
	case base == baseArray:
		err = unsupported("fixed-length arrays")
	case base == baseUnion:
		field.kind = unionField
		field.members, err = c.union(index)
	case base == baseVector:
		field, err = c.vector(typ.base(typeElement), index)
	default:
		field, err = c.value(base, index)
	}
	field.name = node.string(fieldName)
	field.slot = node.uint16(fieldOffset)
	field.required = node.bool(fieldRequired)
	return field, err
}

// value compiles a type that a vector can hold too.
func (c *compiler) value(base baseType, index int) (fieldLayout, error) {
	switch {
	case base.scalarSize() != 0:
		return fieldLayout{kind: inlineField, size: base.scalarSize()}, nil
	case base == baseString:
		return fieldLayout{kind: stringField, size: offsetSize}, nil
	case base != baseObject || index < 0 || index >= len(c.objects):
		return fieldLayout{}, corrupt("type")
	}
	object, layout := c.objects[index], c.reach(index)
	if !object.bool(objectIsStruct) {
		return fieldLayout{kind: tableField, size: offsetSize, table: layout}, nil
	}
	size := object.int32(objectSize)
	if size <= 0 {
		return fieldLayout{}, corrupt("struct size")
	}
	return fieldLayout{kind: inlineField, size: uint32(size)}, nil
}

func (c *compiler) vector(element baseType, index int) (fieldLayout, error) {
	if element == baseUnion {
		return fieldLayout{}, unsupported("vectors of unions")
	}
	field, err := c.value(element, index)
	switch {
	case field.kind == stringField:
		field.kind = stringVector
	case field.kind == tableField:
		field.kind = tableVector
	case element == baseObject:
		field.kind = structVector
	default:
		field.kind = scalarVector
	}
	return field, err
}

func (c *compiler) union(index int) ([]unionMember, error) {
	if index < 0 || index >= len(c.enums) {
		return nil, corrupt("union")
	}
	if c.unions[index] != nil {
		return c.unions[index], nil
	}
	enum := c.enums[index]
	if enum.child(enumUnderlyingType).base(typeBase) != baseUnionType {
		return nil, unsupported("unions with an underlying type")
	}
	members := []unionMember{{name: "NONE"}}
	for _, node := range enum.children(enumValues) {
		number, typ := node.int64(enumValueNumber), node.child(enumValueType)
		if number == 0 {
			continue
		}
		if number < 0 || number > math.MaxUint8 {
			return nil, corrupt("union member")
		}
		value, err := c.value(typ.base(typeBase), typ.int32(typeIndex))
		if err != nil {
			return nil, err
		}
		if value.kind != tableField {
			return nil, unsupported("structs or strings in unions")
		}
		for len(members) <= int(number) {
			members = append(members, unionMember{})
		}
		members[number] = unionMember{name: node.string(enumValueName), table: value.table}
	}
	c.unions[index] = members
	return members, nil
}
