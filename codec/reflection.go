package codec

// A binary schema is itself a FlatBuffer, described by FlatBuffers'
// reflection.fbs. These are the ids of the fields that are read from it.
const (
	schemaObjects    = 0
	schemaEnums      = 1
	schemaIdentifier = 2
	schemaRoot       = 4
	schemaFeatures   = 6

	objectName     = 0
	objectFields   = 1
	objectIsStruct = 2
	objectSize     = 4

	fieldName       = 0
	fieldType       = 1
	fieldOffset     = 3
	fieldDeprecated = 6
	fieldRequired   = 7
	fieldOffset64   = 13

	typeBase    = 0
	typeElement = 1
	typeIndex   = 2

	enumValues         = 1
	enumUnderlyingType = 3

	enumValueName   = 0
	enumValueNumber = 1
	enumValueType   = 3
)

// featureDefaults is reflection.AdvancedFeatures.DefaultVectorsAndStrings.
const featureDefaults = 1 << 3

// baseType is reflection.BaseType.
type baseType uint8

const (
	baseNone baseType = iota
	baseUnionType
	baseBool
	baseInt8
	baseUint8
	baseInt16
	baseUint16
	baseInt32
	baseUint32
	baseInt64
	baseUint64
	baseFloat32
	baseFloat64
	baseString
	baseVector
	baseObject
	baseUnion
	baseArray
	baseVector64
)

// scalarSize returns zero if b is not a scalar.
func (b baseType) scalarSize() uint32 {
	switch b {
	case baseUnionType, baseBool, baseInt8, baseUint8:
		return 1
	case baseInt16, baseUint16:
		return 2
	case baseInt32, baseUint32, baseFloat32:
		return 4
	case baseInt64, baseUint64, baseFloat64:
		return 8
	default:
		return 0
	}
}

// schemaVerifier returns the verifier for binary schemas. It must cover every
// field that a schemaNode is asked for.
func schemaVerifier() *Verifier {
	scalar := func(name string, id uint16, size uint32) fieldLayout {
		return fieldLayout{name: name, slot: slotOf(id), size: size}
	}
	required := func(name string, id uint16, kind fieldKind, t *tableLayout) fieldLayout {
		return fieldLayout{name: name, slot: slotOf(id), size: offsetSize, kind: kind, table: t, required: true}
	}
	optional := func(name string, id uint16, kind fieldKind, t *tableLayout) fieldLayout {
		return fieldLayout{name: name, slot: slotOf(id), size: offsetSize, kind: kind, table: t}
	}
	table := func(fields ...fieldLayout) *tableLayout { return &tableLayout{fields: fields} }

	typ := table(
		scalar("base_type", typeBase, 1),
		scalar("element", typeElement, 1),
		scalar("index", typeIndex, 4),
	)
	field := table(
		required("name", fieldName, stringField, nil),
		required("type", fieldType, tableField, typ),
		scalar("offset", fieldOffset, 2),
		scalar("deprecated", fieldDeprecated, 1),
		scalar("required", fieldRequired, 1),
		scalar("offset64", fieldOffset64, 1),
	)
	object := table(
		required("name", objectName, stringField, nil),
		required("fields", objectFields, tableVector, field),
		scalar("is_struct", objectIsStruct, 1),
		scalar("bytesize", objectSize, 4),
	)
	enumValue := table(
		required("name", enumValueName, stringField, nil),
		scalar("value", enumValueNumber, 8),
		required("union_type", enumValueType, tableField, typ),
	)
	enum := table(
		required("values", enumValues, tableVector, enumValue),
		required("underlying_type", enumUnderlyingType, tableField, typ),
	)
	schema := table(
		required("objects", schemaObjects, tableVector, object),
		required("enums", schemaEnums, tableVector, enum),
		optional("file_ident", schemaIdentifier, stringField, nil),
		optional("root_table", schemaRoot, tableField, object),
		scalar("advanced_features", schemaFeatures, 8),
	)
	schema.name = "reflection.Schema"
	return &Verifier{root: schema, identifier: "BFBS"}
}
