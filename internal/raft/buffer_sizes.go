package raft

import (
	"sync"
	_ "unsafe" // for go:linkname
)

// Dragonboat reads these sizes only from a file in the working directory, which is not
// ours to write, so they are set here. None affects what is stored or sent.
var (
	// It keeps recent entries in an array of 512, and lets go of those that are applied
	// only when it replaces the array. With entries of a megabyte, a busy follower would
	// hold hundreds of dead ones, and a quiet member allocate 45 kB for each.
	//
	//go:linkname entrySliceSize github.com/lni/dragonboat/v4/internal/raft.entrySliceSize
	entrySliceSize uint64
	//go:linkname minFreeInEntrySlice github.com/lni/dragonboat/v4/internal/raft.minEntrySliceSize
	minFreeInEntrySlice uint64

	// It gives each replica room for thousands of proposals and messages, which is
	// a megabyte. A sequencer has at most eight entries in flight.
	//
	//go:linkname proposalQueueLength github.com/lni/dragonboat/v4.incomingProposalsMaxLen
	proposalQueueLength uint64
	//go:linkname messageQueueLength github.com/lni/dragonboat/v4.receiveQueueLen
	messageQueueLength uint64
)

// sizesLinked is false if a new dragonboat has renamed them. A test checks it.
var sizesLinked = entrySliceSize > 0 && minFreeInEntrySlice > 0 && proposalQueueLength > 0 && messageQueueLength > 0

// shrinkBuffers waits for the first host, so that a program which only links this package keeps dragonboat's own sizes.
var shrinkBuffers = sync.OnceFunc(func() {
	entrySliceSize, minFreeInEntrySlice, proposalQueueLength, messageQueueLength = 16, 4, 128, 512
})
