// Package schema is what the auction house and its clients agree on: the code
// generated from auction.fbs, the verifiers for it, and the codes and limits.
package schema

import (
	_ "embed"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lockstep/lockstep/codec"
)

//go:generate flatc --go --gen-object-api --gen-onefile --go-namespace schema auction.fbs
//go:generate gofmt -w auction_generated.go
//go:generate flatc --binary --schema auction.fbs version1.fbs

//go:embed auction.bfbs
var binarySchema []byte

//go:embed version1.bfbs
var version1Schema []byte

// A verifier for each root table. Generated getters check nothing, so no buffer
// is read until one of these has passed it.
var (
	Commands         = codec.MustVerifier(binarySchema, "auction.Command")
	Queries          = codec.MustVerifier(binarySchema, "auction.Query")
	Events           = codec.MustVerifier(binarySchema, "auction.Event")
	ParticipantPages = codec.MustVerifier(binarySchema, "auction.ParticipantPage")
	AuctionPages     = codec.MustVerifier(binarySchema, "auction.AuctionPage")
	Records          = codec.MustVerifier(binarySchema, "auction.Record")
)

// Version1Commands passes and rejects exactly what a binary that has only version 1
// does. It does not look inside a [SetBudget], so that must not be read after it.
var Version1Commands = codec.MustVerifier(version1Schema, "auction.Command")

// Object is the unpacked form of a table, such as [*CommandT].
type Object interface {
	Pack(*flatbuffers.Builder) flatbuffers.UOffsetT
}

// Encode returns a new buffer whose root is root.
func Encode(root Object) []byte {
	b := flatbuffers.NewBuilder(0)
	b.Finish(root.Pack(b))
	return b.FinishedBytes()
}
