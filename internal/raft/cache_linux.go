package raft

import (
	"os"

	"golang.org/x/sys/unix"
)

// uncache lets the kernel reuse the pages of a file that have reached the disk.
func uncache(f *os.File) { _ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) }
