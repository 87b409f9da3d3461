package codec

import (
	"fmt"

	flatbuffers "github.com/google/flatbuffers/go"
)

// A Verifier checks messages whose root is one table of a schema. It is
// immutable, and so safe for concurrent use.
type Verifier struct {
	root       *tableLayout
	identifier string // empty if messages need none
}

// NewVerifier returns a verifier for the named table of a schema written by
// "flatc --binary --schema". The name is the full one ("auction.Command"), or
// the short one if only one table has it. If the table is the schema's
// root_type, messages must carry the schema's file_identifier, if it has one.
//
// It fails if the table can hold something that flatc's Go code cannot read.
func NewVerifier(binarySchema []byte, table string) (*Verifier, error) {
	v, err := compile(binarySchema, table)
	if err != nil {
		return nil, fmt.Errorf("codec: verifier for %q: %w", table, err)
	}
	return v, nil
}

// MustVerifier is like [NewVerifier] but panics on an error. It suits a package
// variable made from an embedded schema.
func MustVerifier(binarySchema []byte, table string) *Verifier {
	v, err := NewVerifier(binarySchema, table)
	if err != nil {
		panic(err)
	}
	return v
}

// Verify returns nil if the generated getters and UnPack can safely read buf,
// for as long as buf does not change. Otherwise its error wraps [ErrMalformed]
// and names the field at fault. It allocates only when it fails.
func (v *Verifier) Verify(buf []byte) error {
	w := newWalk(buf)
	if f := w.message(v.root, v.identifier); f != nil {
		return f.within(v.root.name)
	}
	return nil
}

// Read verifies buf and returns its root table, which aliases buf. root must be
// the generated GetRootAs function of the table that v was made for.
func (v *Verifier) Read[T any](buf []byte, root func([]byte, flatbuffers.UOffsetT) *T) (*T, error) {
	if err := v.Verify(buf); err != nil {
		return nil, err
	}
	return root(buf[:len(buf):len(buf)], 0), nil
}
