package codec

// Sizes that the FlatBuffers format fixes, in bytes.
const (
	offsetSize     = 4 // also of a vector's length
	slotSize       = 2 // one entry of a vtable
	vtableHeader   = 4 // the vtable's size, then the table's
	identifierSize = 4
)

// A tableLayout is what the walk needs to know of a table. Layouts form a cycle
// where the schema is recursive.
type tableLayout struct {
	name   string
	fields []fieldLayout // in slot order, without the deprecated ones
}

type fieldKind uint8

const (
	inlineField fieldKind = iota // a scalar or a struct: any bits are valid
	stringField
	tableField
	unionField // its type is in the slot before
	scalarVector
	structVector
	stringVector
	tableVector
)

type fieldLayout struct {
	kind     fieldKind
	required bool
	slot     uint16        // position in the vtable; even
	size     uint32        // of an inline value, or of one in a vector
	table    *tableLayout  // of a tableField or a tableVector
	members  []unionMember // of a unionField, indexed by type
	name     string
}

type unionMember struct {
	name  string
	table *tableLayout // nil for a type that the schema lacks
}

// slotOf returns the vtable position of the field with the given id.
func slotOf(id uint16) uint16 { return vtableHeader + id*slotSize }
