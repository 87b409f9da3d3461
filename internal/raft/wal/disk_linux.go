package wal

import (
	"os"

	"golang.org/x/sys/unix"
)

// bypassCache saves a copy of every byte. Where the file system has no direct
// I/O the call fails, and the same writes and syncs go through the cache.
func bypassCache(f *os.File) { _, _ = unix.FcntlInt(f.Fd(), unix.F_SETFL, unix.O_DIRECT) }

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

// writeSynced saves a system call, and a sleep between it and the write.
func (f osFile) writeSynced(p []byte, offset int64) error {
	for len(p) > 0 {
		n, err := unix.Pwritev2(int(f.Fd()), [][]byte{p}, offset, unix.RWF_DSYNC)
		if err != nil {
			return os.NewSyscallError("pwritev2", err)
		}
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}
