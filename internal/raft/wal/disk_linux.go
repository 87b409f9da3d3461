package wal

import (
	"os"

	"golang.org/x/sys/unix"
)

// bypassCache saves a copy of every byte. Where the file system has no direct
// I/O the call fails, and the same writes and syncs go through the cache.
func bypassCache(f *os.File) { _, _ = unix.FcntlInt(f.Fd(), unix.F_SETFL, unix.O_DIRECT) }

func (f osFile) sync() error { return os.NewSyscallError("fdatasync", unix.Fdatasync(int(f.Fd()))) }
