package schema_test

import (
	"maps"
	"math"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/tablets/schema"
)

var (
	listing = schema.Listing{
		Types: []schema.Type{{Name: "color", Labels: []string{"red", "blue"}}},
		Tables: []schema.Table{{Name: "t", Columns: []schema.Column{
			{ID: 1, Name: "i", Type: "int"}, {ID: 2, Name: "f", Type: "float"}, {ID: 5, Name: "b", Type: "bool"},
			{ID: 300, Name: "t", Type: "text"}, {ID: 301, Name: "x", Type: "bytes"}, {ID: 1 << 40, Name: "c", Type: "color"},
		}}},
	}
	codec, layout = listing.Codec(&listing.Tables[0]), listing.Layout(&listing.Tables[0])
)

func TestRowsComeBackAsTheyWent(t *testing.T) {
	earlier := map[string]bool{}
	for _, row := range []schema.Row{
		{},
		{"t": schema.Text("")},
		{"x": schema.Bytes(nil)},
		{"b": schema.Bool(false), "c": schema.Text("red")},
		{
			"i": schema.Int(math.MinInt64), "f": schema.Float(math.NaN()), "b": schema.Bool(true),
			"t": schema.Text(strings.Repeat("é", 500)), "x": schema.Bytes([]byte{0, 255}), "c": schema.Text("blue"),
		},
	} {
		encoded, err := codec.Encode(row)
		if err != nil || layout.Check(encoded) != nil {
			t.Fatalf("%v: %v, %v", row, err, layout.Check(encoded))
		}
		if got, err := codec.Decode(encoded); err != nil || got == nil || !maps.Equal(got, row) {
			t.Errorf("got %v, %v; want %v", got, err, row)
		}
		earlier[encoded] = true
		for other := range earlier {
			if layout.Equal(encoded, other) != (encoded == other) {
				t.Errorf("%q and %q compare wrongly", encoded, other)
			}
		}
	}
}

func TestARowThatDoesNotFitIsRefusedWithItsCause(t *testing.T) {
	for cause, row := range map[string]schema.Row{
		`no column "z"`:                      {"z": schema.Int(1)},
		`i twice, as "I" and "i"`:            {"i": schema.Int(1), "I": schema.Int(2)},
		"of type int, and was given text":    {"i": schema.Text("1")},
		"of type int, and was given nothing": {"i": {}},
		"of type color, and was given int":   {"c": schema.Int(1)},
		`no label "green"`:                   {"c": schema.Text("green")},
		"not UTF-8":                          {"t": schema.Text("\xff")},
		"the limit is 131072":                {"x": schema.Bytes(make([]byte, schema.MaxRowSize))},
	} {
		if _, err := codec.Encode(row); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

func TestAnAccessorOfAnotherKindGivesZero(t *testing.T) {
	for _, v := range []schema.Value{{}, schema.Int(3), schema.Float(1.5), schema.Bool(true), schema.Text("a"), schema.Bytes([]byte{1})} {
		for kind, given := range map[schema.Kind]bool{
			schema.KindInt: v.Int() != 0, schema.KindFloat: v.Float() != 0, schema.KindBool: v.Bool(),
			schema.KindText: v.Text() != "", schema.KindBytes: v.Bytes() != nil,
		} {
			if given != (kind == v.Kind()) {
				t.Errorf("the %s %v has a value as %s: %v", v.Kind(), v, kind, given)
			}
		}
	}
}

func TestGetAndSetTakeAnySpelling(t *testing.T) {
	row := schema.Row{"i": schema.Int(1), "B": schema.Bool(true)}
	row.Set("I", schema.Int(row.Get(" I ").Int()+1))
	row.Set("b", schema.Bool(!row.Get("b").Bool()))
	if want := (schema.Row{"i": schema.Int(2), "b": schema.Bool(false)}); !maps.Equal(row, want) || row.Get("f").Kind() != 0 {
		t.Errorf("got %v, want %v", row, want)
	}
}

func FuzzARowThatPassesTheCheckDecodes(f *testing.F) {
	for _, row := range []string{"", "\x05\x01\x01", "\x05\x01\x02", "\x01\x01\x00", "\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"} {
		f.Add(row)
	}
	f.Fuzz(func(t *testing.T, encoded string) {
		row, err := codec.Decode(encoded)
		if layout.Check(encoded) != nil {
			return
		}
		if again, _ := codec.Encode(row); err != nil || !layout.Equal(again, encoded) {
			t.Fatalf("%q gave %v, %v", encoded, row, err)
		}
	})
}
