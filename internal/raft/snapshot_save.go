package raft

import (
	"io"
	"sync/atomic"
)

// saving is the state of a group's latest attempt to save a snapshot.
type saving struct {
	unwritten atomic.Pointer[func(io.Writer) error] // captured, and not yet called
	applied   atomic.Uint64                         // the last entry that the next attempt must cover
	failure   atomic.Pointer[error]
}

func (s *saving) begin(write func(io.Writer) error) {
	s.failure.Store(nil)
	s.unwritten.Store(&write)
}

// write calls the captured function, unless that has been done.
func (s *saving) write(out io.Writer) error {
	if write := s.unwritten.Swap(nil); write != nil {
		return (*write)(out)
	}
	return nil
}

// abort keeps the first cause. The state machine may stand still until what it
// captured is called, and dragonboat does not call it if the file cannot be made.
func (s *saving) abort(cause error) {
	s.failure.CompareAndSwap(nil, &cause)
	_ = s.write(failingWriter{cause}) // it returns the cause
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }
