package schema

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/service"
)

// Codec turns rows into the form that [Layout] describes, and back, for one version of a table.
type Codec struct {
	table   string
	columns []codecColumn
}

type codecColumn struct {
	Column
	field  Field
	labels []string
}

// Codec returns that of one of the listing's tables.
func (l *Listing) Codec(t *Table) *Codec {
	codec := &Codec{table: t.Name}
	for i, field := range l.Layout(t).Fields {
		codec.columns = append(codec.columns, codecColumn{t.Columns[i], field, l.Labels(t.Columns[i].Type)})
	}
	return codec
}

// Column returns the column with this name.
func (c *Codec) Column(name string) (Column, error) {
	var names []string
	for _, column := range c.columns {
		if column.Name == Fold(name) {
			return column.Column, nil
		}
		names = append(names, column.Name)
	}
	return Column{}, service.Errorf(CodeNotFound, "table %s has no column %.80q, only: %s", c.table, name, strings.Join(names, ", "))
}

// Encode checks and encodes a row.
func (c *Codec) Encode(row Row) (string, error) {
	var buffer [512]byte
	out, used := buffer[:0], 0
	for i := range c.columns {
		value, ok := row[c.columns[i].Name]
		if !ok {
			continue
		}
		if err := checkRowSize(len(out) + len(value.text)); err != nil {
			return "", err
		}
		cell, err := c.columns[i].encode(value)
		if err != nil {
			return "", err
		}
		out = binary.AppendUvarint(binary.AppendUvarint(out, c.columns[i].ID), uint64(len(cell)))
		out = append(out, cell...)
		used++
	}
	if used < len(row) {
		return c.encodeFolded(row)
	}
	return string(out), checkRowSize(len(out))
}

// encodeFolded is the slow path, for a row with a name that is not exactly a column's.
func (c *Codec) encodeFolded(row Row) (string, error) {
	folded, spelt := Row{}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(row)) {
		column, err := c.Column(name)
		if err != nil {
			return "", err
		}
		if other, twice := spelt[column.Name]; twice {
			return "", service.Errorf(CodeInvalid,
				"the row has column %s twice, as %.80q and %.80q: letter case does not count, and rows are read in lower case, so use Row.Set", column.Name, other, name)
		}
		folded[column.Name], spelt[column.Name] = row[name], name
	}
	return c.Encode(folded)
}

// Decode returns the row, without the columns that have been dropped.
func (c *Codec) Decode(encoded string) (Row, error) {
	row := make(Row, len(c.columns))
	for i := range c.columns {
		column := &c.columns[i]
		if cell, found := seekCell(&encoded, column.ID); found {
			if !column.field.accepts(cell) {
				return nil, service.Errorf(CodeInvalid, "a stored value of column %s is not of type %s", column.Name, column.Type)
			}
			row[column.Name] = column.decode(cell)
		}
	}
	return row, nil
}

func (c *codecColumn) encode(v Value) (string, error) {
	switch kind := c.field.Kind; {
	case kind == KindLabel && v.kind == KindText:
		i := slices.Index(c.labels, Fold(v.text))
		if i < 0 {
			return "", service.Errorf(CodeInvalid, "column %s is of type %s, which has no label %.80q, only: %s", c.Name, c.Type, v.text, strings.Join(c.labels, ", "))
		}
		return string([]byte{byte(i)}), nil
	case kind != v.kind:
		return "", service.Errorf(CodeInvalid, "column %s is of type %s, and was given %s", c.Name, c.Type, v.kind)
	case kind == KindInt, kind == KindFloat:
		return string(binary.BigEndian.AppendUint64(make([]byte, 0, 8), v.bits)), nil
	case kind == KindBool:
		return string([]byte{byte(v.bits)}), nil
	case !c.field.accepts(v.text):
		return "", service.Errorf(CodeInvalid, "column %s is text, and was given bytes that are not UTF-8", c.Name)
	default:
		return v.text, nil
	}
}

func (c *codecColumn) decode(cell string) Value {
	switch kind := c.field.Kind; kind {
	case KindInt, KindFloat:
		return Value{kind: kind, bits: binary.BigEndian.Uint64([]byte(cell))}
	case KindBool:
		return Bool(cell[0] == 1)
	case KindLabel:
		return Text(c.labels[cell[0]])
	default:
		return Value{kind: kind, text: cell}
	}
}
