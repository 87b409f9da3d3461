// Package codec verifies untrusted FlatBuffers.
//
// The Go code that flatc generates checks nothing. Given bad bytes it panics
// midway through a handler, reads past the message, or allocates whatever a
// length states. A [Verifier] checks a message against the binary form of its
// schema first, so that every generated getter and UnPack is safe afterwards:
//
//	//go:generate flatc --go --gen-object-api --gen-onefile auction.fbs
//	//go:generate flatc --binary --schema auction.fbs
//
//	//go:embed auction.bfbs
//	var schema []byte
//
//	var commands = codec.MustVerifier(schema, "auction.Command")
//
//	cmd, err := commands.Read(msg, GetRootAsCommand)
//
// The verdict and the error's text depend only on the schema and the message,
// so a service may verify in a callback and reply with the error.
//
// # Limits
//
// Offsets may share a target, so a small message can describe a huge value.
// The verifier counts an object each time it is reached, as UnPack copies it,
// and refuses a message of n bytes that holds more than n/4 tables or 64n bytes
// of strings and vectors. A message that shares nothing is within both limits.
// Tables nest at most 64 deep.
package codec
