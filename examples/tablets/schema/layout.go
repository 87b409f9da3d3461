package schema

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/lockstep/lockstep/service"
)

// Layout is what a tablet knows of its table's schema: enough to check and compare encoded rows.
//
// An encoded row is its cells in order of column ID. A cell is the ID and the length as
// varints, and then 8 bytes for an int or a float, one for a bool or a label's index, or
// the bytes themselves. A stored row keeps the cells of dropped columns until it is next written.
type Layout struct {
	Version uint64  `json:"version"`
	Fields  []Field `json:"fields"`
}

// Field is a column in a [Layout].
type Field struct {
	ID     uint64 `json:"id"`
	Kind   Kind   `json:"kind"`
	Labels int    `json:"labels,omitzero"`
}

// Layout returns that of one of the listing's tables.
func (l *Listing) Layout(t *Table) Layout {
	layout := Layout{Version: t.Version}
	for _, column := range t.Columns {
		layout.Fields = append(layout.Fields, Field{column.ID, KindOf(column.Type), len(l.Labels(column.Type))})
	}
	return layout
}

// Check refuses an encoded row that does not fit the layout.
func (l Layout) Check(row string) error {
	if err := checkRowSize(len(row)); err != nil {
		return err
	}
	for _, field := range l.Fields {
		if id, cell, rest := cutCell(row); id == field.ID && field.accepts(cell) {
			row = rest
		}
	}
	if row != "" {
		return service.Errorf(CodeInvalid, "the row does not fit version %d of its table's schema", l.Version)
	}
	return nil
}

// Equal reports whether two encoded rows agree in every column of the layout.
func (l Layout) Equal(a, b string) bool {
	for _, field := range l.Fields {
		cellA, inA := seekCell(&a, field.ID)
		cellB, inB := seekCell(&b, field.ID)
		if inA != inB || cellA != cellB {
			return false
		}
	}
	return true
}

func (f Field) accepts(cell string) bool {
	switch f.Kind {
	case KindInt, KindFloat:
		return len(cell) == 8
	case KindBool:
		return len(cell) == 1 && cell[0] <= 1
	case KindLabel:
		return len(cell) == 1 && int(cell[0]) < f.Labels
	case KindText:
		return utf8.ValidString(cell)
	default:
		return true
	}
}

func checkRowSize(size int) error {
	if size > MaxRowSize {
		return service.Errorf(CodeLimit, "the row has %d bytes, and the limit is %d", size, MaxRowSize)
	}
	return nil
}

// seekCell returns a column's cell, and takes it and all before it off the row.
func seekCell(row *string, column uint64) (cell string, found bool) {
	for {
		id, cell, rest := cutCell(*row)
		if id == 0 || id > column {
			return "", false
		}
		if *row = rest; id == column {
			return cell, true
		}
	}
}

// cutCell returns the first cell of a row. The ID is 0 if there is none, or it is malformed.
func cutCell(row string) (id uint64, cell, rest string) {
	var buffer [2 * binary.MaxVarintLen64]byte
	head := buffer[:copy(buffer[:], row)]
	id, idSize := binary.Uvarint(head)
	if idSize <= 0 {
		return 0, "", ""
	}
	length, lengthSize := binary.Uvarint(head[idSize:])
	if lengthSize <= 0 || length > uint64(len(row)-idSize-lengthSize) {
		return 0, "", ""
	}
	row = row[idSize+lengthSize:]
	return id, row[:length], row[length:]
}
