package wal

import (
	"math/bits"
	"os"
	"runtime"
	"time"
	"unsafe"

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

func (f *osFile) sync() error { return os.NewSyscallError("fdatasync", unix.Fdatasync(int(f.Fd()))) }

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

// A write of up to quickSize is quick if it takes less than quickTime.
const (
	quickSize   = 4 * blockSize
	quickTime   = time.Millisecond
	quickStreak = 8
)

// writeSynced may keep its processor through a small write while the disk has been
// quick. Handing it over and back, through the runtime's monitor thread, adds
// about a sixth to a lone call. The price is that a disk which stalls in such a
// write also holds up a garbage collection, and so the process, until it is done.
func (f *osFile) writeSynced(p []byte, offset int64) error {
	started, small := time.Now(), len(p) <= quickSize
	if small && KeepProcessor.Load() && f.quickWrites >= quickStreak && runtime.GOMAXPROCS(0) > 1 && bits.UintSize == 64 {
		n, _, errno := unix.RawSyscall6(unix.SYS_PWRITE64, f.Fd(), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), uintptr(offset), 0, 0)
		switch errno {
		case 0:
			p, offset = p[n:], offset+int64(n)
		case unix.EINTR:
		default:
			return os.NewSyscallError("pwrite", errno)
		}
	}
	_, err := f.WriteAt(p, offset) // whatever is left
	if f.quickWrites++; !small || time.Since(started) >= quickTime {
		f.quickWrites = 0
	}
	return err
}
