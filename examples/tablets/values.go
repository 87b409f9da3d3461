package main

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/examples/tablets/schema"
)

// parseRow reads arguments of the form COLUMN=VALUE. The row is never nil.
func parseRow(codec *schema.Codec, args []string) (schema.Row, error) {
	row := schema.Row{}
	for _, arg := range args {
		name, text, found := strings.Cut(arg, "=")
		if !found {
			return nil, fmt.Errorf("%.80q is not of the form COLUMN=VALUE", arg)
		}
		column, err := codec.Column(name)
		if err != nil {
			return nil, err
		}
		if _, twice := row[column.Name]; twice {
			return nil, fmt.Errorf("column %s is given twice", column.Name)
		}
		if strings.HasSuffix(name, " ") { // as in "name = Ada"
			text = strings.TrimPrefix(text, " ")
		}
		if row[column.Name], err = parseValue(schema.KindOf(column.Type), text); err != nil {
			return nil, fmt.Errorf("column %s: %w", column.Name, err)
		}
	}
	return row, nil
}

// parseValue takes text as it is. In other kinds, spaces around the value and letter case do not count.
func parseValue(kind schema.Kind, text string) (schema.Value, error) {
	clean, wanted := schema.Fold(text), ""
	switch kind {
	case schema.KindInt:
		if n, err := strconv.ParseInt(clean, 10, 64); err == nil {
			return schema.Int(n), nil
		}
		wanted = "a whole number of at most 64 bits, such as -1200"
	case schema.KindFloat:
		if f, err := strconv.ParseFloat(clean, 64); err == nil {
			return schema.Float(f), nil
		}
		wanted = "a number, such as 1200.5"
	case schema.KindBool:
		if i := slices.Index([]string{"false", "true", "no", "yes", "0", "1"}, clean); i >= 0 {
			return schema.Bool(i%2 == 1), nil
		}
		wanted = "true or false"
	case schema.KindBytes:
		if b, err := hex.DecodeString(strings.Join(strings.Fields(strings.TrimPrefix(clean, "0x")), "")); err == nil {
			return schema.Bytes(b), nil
		}
		wanted = "pairs of hexadecimal digits, such as 0x00ff"
	default:
		return schema.Text(text), nil
	}
	return schema.Value{}, fmt.Errorf("%.80q is not %s", text, wanted)
}

// formatRow shows a row on one line, after its key, with the columns in order of name.
func formatRow(key string, row schema.Row) string {
	line := []string{quote(key)}
	for _, name := range slices.Sorted(maps.Keys(row)) {
		line = append(line, name+"="+quote(row[name].String()))
	}
	return strings.Join(line, " ")
}

// quote leaves a plain word as it is, and quotes anything else, so that stored text cannot act on a terminal.
func quote(text string) string {
	if quoted := strconv.Quote(text); text == "" || len(quoted) != len(text)+2 || strings.ContainsAny(text, " =") {
		return quoted
	}
	return text
}
