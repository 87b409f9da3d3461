// Package snapshot is the stream in which a service saves and loads its state.
//
// A service may treat it as plain bytes, for encoding/json and the like, or as
// a series of length-framed records. Either way every byte is checked before
// the service sees it, and a stream that was cut short is an error, not an
// early end.
//
// # Format
//
// Integers are 32 bits, little-endian.
//
//	header  "LOCKSNAP", format version, service version, checksum
//	block   length (1 to 65,536), that many bytes, checksum
//	end     length 0, checksum
//
// Each checksum is the CRC-32C of everything before it but earlier checksums,
// so blocks cannot be lost or reordered unnoticed. A record is its length as an
// unsigned varint, then its bytes, and may span blocks.
package snapshot

import (
	"errors"
	"hash/crc32"
)

const (
	magic         = "LOCKSNAP"
	formatVersion = 1

	wordSize     = 4
	headerSize   = len(magic) + 2*wordSize
	maxBlockSize = 64 << 10
)

// ErrDamaged is wrapped by every error that means the stored bytes are wrong.
var ErrDamaged = errors.New("snapshot is damaged")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)
