package codec

import "math"

// The limits decide which messages a service accepts, so changing one changes
// what its log replays to. For the same reason none depends on the schema.
const (
	// maxMessageSize is the reach of the runtime's signed 32-bit offsets.
	maxMessageSize = math.MaxInt32

	// maxDepth bounds the stack of the walk and of UnPack.
	maxDepth = 64

	// bytesPerTable is the size of the offset that leads to a table, so a
	// message in which no offset is followed twice is always within it.
	bytesPerTable = offsetSize

	// maxExpansion is how many bytes of strings and vectors a message may
	// unpack to, for each byte of its own.
	maxExpansion = 64
)

// What UnPack adds to each element of a vector, on a 64-bit machine.
const (
	pointerCost = 8
	stringCost  = 16
)
