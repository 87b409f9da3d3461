package known

import (
	"strings"

	"github.com/lockstep/lockstep/lint/internal/ir"
)

const jsonV2 = "encoding/json/v2"

var (
	// The functions of jsonV2 that write to a stream, and those that decode.
	jsonWriters  = words(`MarshalWrite MarshalEncode`)
	jsonDecoders = words(`Unmarshal UnmarshalRead UnmarshalDecode`)

	asBinary = words(`GobEncode MarshalBinary`)
	asJSON   = words(`MarshalJSON MarshalJSONTo MarshalText AppendText`)
)

// Unsorted describes an encoder that writes maps in no fixed order.
type Unsorted struct {
	// Value is the argument that it encodes. Any other may hold an option for which [SortsMaps] is true.
	Value int
	// Unless are the methods by which a type encodes itself.
	Unless []string
	// Advice, if set, says how to have it sort.
	Advice string
}

// EncodesMapOrder reports whether s is such an encoder.
func EncodesMapOrder(s ir.Symbol) (Unsorted, bool) {
	const option = "pass json.Deterministic(true)"
	switch {
	case s.Pkg == "encoding/gob" && s.Name == "Encoder.Encode":
		return Unsorted{1, asBinary, ""}, true
	case s.Name == "Marshal" && (strings.HasSuffix(s.Pkg, "protobuf/proto") || strings.Contains(s.Pkg, "vmihailenco/msgpack")):
		return Unsorted{0, asBinary, ""}, true
	case s.Pkg == jsonV2 && s.Name == "Marshal":
		return Unsorted{0, asJSON, option}, true
	case s.Pkg == jsonV2 && jsonWriters.has(s.Name):
		return Unsorted{1, asJSON, option}, true
	}
	return Unsorted{}, false
}

// SortsMaps reports whether s returns an option that has an encoder sort maps, unless its argument is false.
func SortsMaps(s ir.Symbol) bool {
	return s == ir.Symbol{Pkg: jsonV2, Name: "Deterministic"} || s == ir.Symbol{Pkg: "encoding/json", Name: "DefaultOptionsV1"}
}

// VariesItsErrors reports whether s returns errors whose wording each process picks by chance.
func VariesItsErrors(s ir.Symbol) bool {
	return s.Pkg == jsonV2 && (s.Name == "Marshal" || jsonWriters.has(s.Name) || jsonDecoders.has(s.Name))
}
