package wal

import (
	"os"

	"golang.org/x/sys/unix"
)

// bypassCache saves a copy of every byte. Where the file system has no direct
// I/O, or none in our blocks, the same writes and syncs go through the cache.
func bypassCache(f *os.File) {
	var about unix.Statx_t
	if unix.Statx(int(f.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_DIOALIGN, &about) != nil || about.Dio_offset_align <= blockSize {
		_, _ = unix.FcntlInt(f.Fd(), unix.F_SETFL, unix.O_DIRECT)
	}
}

func (f osFile) sync() error { return os.NewSyscallError("fdatasync", unix.Fdatasync(int(f.Fd()))) }

// ioBuffer returns a buffer on huge pages, if there are any, and the function that
// frees it. Direct I/O pins each page and may need a request for each, so on a
// virtual disk this makes a large write several times cheaper.
func ioBuffer(n int) (buffer []byte, free func()) {
	const hugePage = 2 << 20
	mapped, err := unix.Mmap(-1, 0, n+hugePage, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return alignedBuffer(n), func() {}
	}
	_ = unix.Madvise(mapped, unix.MADV_HUGEPAGE) // it is only advice
	return align(mapped, hugePage)[:n], func() { _ = unix.Munmap(mapped) }
}

// syncedWrites makes each write its own sync, which saves a system call.
const syncedWrites = unix.O_DSYNC

func (f osFile) writeSynced(p []byte, offset int64) error {
	_, err := f.WriteAt(p, offset)
	return err
}
