package codec_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/codec"
	"github.com/lockstep/lockstep/codec/internal/sample"
)

func readSchema(t testing.TB, name string) []byte {
	t.Helper()
	schema, err := os.ReadFile(filepath.Join("testdata", name+".bfbs"))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestTableIsFoundByItsFullOrUnambiguousName(t *testing.T) {
	for table, want := range map[string]string{
		"east.Item": "",
		"Holder":    "",
		"Item":      "ambiguous: use one of east.Item, west.Item",
		"st.Item":   "no such table",
		"":          "no such table",
	} {
		_, err := codec.NewVerifier(readSchema(t, "names"), table)
		wantVerdict(t, err, want)
	}
}

func TestStructCannotBeTheRoot(t *testing.T) {
	_, err := codec.NewVerifier(sample.Schema, "sample.Point")
	wantVerdict(t, err, "no such table")
}

func TestFeaturesThatGoLacksAreRefusedByName(t *testing.T) {
	const lacks = ": flatc's Go code does not support "
	for table, want := range map[string]string{
		"Plain":       "",
		"Retired":     "",
		"UnionVector": "UnionVector.items" + lacks + "vectors of unions",
		"Indirect":    "UnionVector.items" + lacks + "vectors of unions",
		"StructUnion": "StructUnion.item" + lacks + "structs or strings in unions",
		"StringUnion": "StringUnion.item" + lacks + "structs or strings in unions",
		"WideUnion":   "WideUnion.item" + lacks + "unions with an underlying type",
		"Array":       "Matrix.cells" + lacks + "fixed-length arrays",
		"Vector64":    "Vector64.data" + lacks + "64-bit offsets",
		"Offset64":    "Offset64.text" + lacks + "64-bit offsets",
	} {
		t.Run(table, func(t *testing.T) {
			_, err := codec.NewVerifier(readSchema(t, "unsupported"), table)
			wantVerdict(t, err, want)
		})
	}
	_, err := codec.NewVerifier(readSchema(t, "defaults"), "Greeting")
	wantVerdict(t, err, lacks+"default values for strings and vectors")
}

func TestJunkSchemaIsAnErrorButNotAMalformedMessage(t *testing.T) {
	for _, junk := range [][]byte{nil, []byte("table Rich {}"), buildRich(richValue().Pack)} {
		_, err := codec.NewVerifier(junk, "Rich")
		wantVerdict(t, err, "flatc --binary --schema")
		if errors.Is(err, codec.ErrMalformed) {
			t.Errorf("%v wraps ErrMalformed", err)
		}
	}
}

func TestMustVerifierPanicsOnAnError(t *testing.T) {
	defer func() {
		err, _ := recover().(error)
		wantVerdict(t, err, `"Absent": the schema has no such table`)
	}()
	codec.MustVerifier(sample.Schema, "Absent")
}
