//go:build !linux

package wal

import "os"

// O_DSYNC does not reach the medium on macOS.
const syncedWrites = 0

func bypassCache(*os.File) {}

// sync is F_FULLFSYNC on macOS, the only call there that reaches the medium.
func (f *osFile) sync() error { return f.Sync() }

func ioBuffer(n int) (buffer []byte, free func()) { return alignedBuffer(n), func() {} }

func (f *osFile) writeSynced(p []byte, offset int64) error {
	if _, err := f.WriteAt(p, offset); err != nil {
		return err
	}
	return f.sync()
}
