package raft

import _ "unsafe" // for go:linkname

// Dragonboat keeps recent entries in an array of 512, and lets go of those that
// are applied only when it replaces the array. With entries of a megabyte, a busy
// follower would hold hundreds of dead ones, and a quiet member allocate 45 kB for
// each. It reads these two sizes only from a file in the working directory, which
// is not ours to write, so they are set here. Neither affects what is stored or sent.
var (
	//go:linkname entrySliceSize github.com/lni/dragonboat/v4/internal/raft.entrySliceSize
	entrySliceSize uint64
	//go:linkname minFreeInEntrySlice github.com/lni/dragonboat/v4/internal/raft.minEntrySliceSize
	minFreeInEntrySlice uint64
)

// entrySliceLinked is false if a new dragonboat has renamed them. A test checks it.
var entrySliceLinked = entrySliceSize > 0 && minFreeInEntrySlice > 0

func init() { entrySliceSize, minFreeInEntrySlice = 16, 4 }
