// Package breadcrumb remembers which callback a process was in when it died.
//
// A stack overflow or a kill gives the process no chance to say. So the position
// is kept in a mapped file, where noting it costs one store to memory and the
// system keeps it when the process is gone.
package breadcrumb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The file is two words: the position running, and the one at which the run before died.
const size = 16

// Trail is an open breadcrumb file.
type Trail struct {
	// Died is the position at which the last run ended, or 0 if it was in no callback.
	Died uint64
	// Repeated means that the run before that ended there too.
	Repeated bool

	mapped []byte
}

// Open reads the file, which may be missing, and begins a new run in it.
func Open(path string) (_ *Trail, err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	var words [size]byte
	_, _ = file.ReadAt(words[:], 0) // a short file is one of zeros
	t := &Trail{Died: binary.NativeEndian.Uint64(words[:])}
	t.Repeated = t.Died != 0 && t.Died == binary.NativeEndian.Uint64(words[8:])
	if _, err := file.WriteAt(binary.NativeEndian.AppendUint64(make([]byte, 8), t.Died), 0); err != nil {
		return nil, err
	}
	if t.mapped, err = unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED); err != nil {
		return nil, fmt.Errorf("cannot map %s: %w", path, err)
	}
	return t, nil
}

// Running is where to keep the position of the callback in progress, or else 0.
func (t *Trail) Running() *uint64 { return (*uint64)(unsafe.Pointer(&t.mapped[0])) }

// Close must wait until nothing uses Running.
func (t *Trail) Close() error { return unix.Munmap(t.mapped) }

// Forgive ends this run as if it were the first to die where the last one did.
func (t *Trail) Forgive() {
	binary.NativeEndian.PutUint64(t.mapped, t.Died)
	clear(t.mapped[8:])
}

// Unsaved returns a trail that has no file, for a process that only watches itself.
func Unsaved() (*Trail, error) {
	mapped, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	return &Trail{mapped: mapped}, err
}
