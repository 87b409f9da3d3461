package wal

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
)

// fakeDisk keeps what has been synced apart from what has only been written.
type fakeDisk struct {
	names   map[string]*fakeFile
	durable map[string]*fakeFile
	pending []func(map[string]*fakeFile) // changes to names since the last sync

	// beforeChange runs before each write, rename, removal and sync, and may fail it.
	beforeChange func() error
	syncs, made  int
	written      int  // bytes, by writeSynced
	full         bool // no file can grow
}

type fakeFile struct {
	disk             *fakeDisk
	content, durable []byte
}

func newFakeDisk() *fakeDisk {
	return &fakeDisk{names: map[string]*fakeFile{}, durable: map[string]*fakeFile{}, beforeChange: func() error { return nil }}
}

// afterPowerCut returns what might be found on the disk if the power failed now.
// Any of the unsynced changes to names and sectors may have happened, whatever
// their order, and a sector may have been written only in part.
func (d *fakeDisk) afterPowerCut(random *rand.Rand) *fakeDisk {
	names := maps.Clone(d.durable)
	for _, change := range d.pending {
		if random.IntN(2) == 0 {
			change(names)
		}
	}
	survivor := newFakeDisk()
	for _, name := range slices.Sorted(maps.Keys(names)) {
		content := names[name].afterPowerCut(random)
		survivor.names[name] = &fakeFile{disk: survivor, content: content, durable: slices.Clone(content)}
	}
	survivor.durable = maps.Clone(survivor.names)
	return survivor
}

func (f *fakeFile) afterPowerCut(random *rand.Rand) []byte {
	grown := max(len(f.content)-len(f.durable), 0)
	kept := append(slices.Clone(f.durable), make([]byte, []int{0, grown, grown, random.IntN(grown + 1)}[random.IntN(4)])...)
	chance := []float64{0, 0.5, 0.97, 1}[random.IntN(4)]
	for at := 0; at < min(len(kept), len(f.content)); at += sectorSize {
		sector := f.content[at:min(at+sectorSize, len(f.content))]
		if random.Float64() < chance {
			copy(kept[at:], sector)
		} else if random.IntN(3) == 0 {
			copy(kept[at:], sector[:random.IntN(len(sector))&^7])
		}
	}
	return kept
}

// clone returns the disk as another process would find it.
func (d *fakeDisk) clone() *fakeDisk {
	clone := newFakeDisk()
	for name, f := range d.names {
		clone.names[name] = &fakeFile{disk: clone, content: slices.Clone(f.content), durable: slices.Clone(f.content)}
	}
	clone.durable = maps.Clone(clone.names)
	return clone
}

func (d *fakeDisk) size() (size int64) {
	for _, f := range d.names {
		size += int64(len(f.content))
	}
	return size
}

func (d *fakeDisk) path(name string) string { return "log/" + name }
func (d *fakeDisk) list() ([]string, error) { return slices.Collect(maps.Keys(d.names)), nil }

func (d *fakeDisk) changeNames(change func(map[string]*fakeFile)) error {
	if err := d.beforeChange(); err != nil {
		return err
	}
	change(d.names)
	d.pending = append(d.pending, change)
	return nil
}

func (d *fakeDisk) open(name string, flag int) (file, error) {
	if flag&os.O_TRUNC != 0 {
		f := &fakeFile{disk: d}
		d.made++
		return f, d.changeNames(func(names map[string]*fakeFile) { names[name] = f })
	}
	if d.names[name] == nil {
		return nil, fs.ErrNotExist
	}
	return d.names[name], nil
}

func (d *fakeDisk) rename(from, to string) error {
	f := d.names[from]
	return d.changeNames(func(names map[string]*fakeFile) {
		delete(names, from)
		names[to] = f
	})
}

func (d *fakeDisk) remove(name string) error {
	return d.changeNames(func(names map[string]*fakeFile) { delete(names, name) })
}

func (d *fakeDisk) sync() error {
	if err := d.beforeChange(); err != nil {
		return err
	}
	d.durable, d.pending = maps.Clone(d.names), nil
	return nil
}

func (f *fakeFile) ReadAt(p []byte, offset int64) (int, error) {
	if n := copy(p, f.content[min(int(offset), len(f.content)):]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

func (f *fakeFile) WriteAt(p []byte, offset int64) (int, error) {
	if len(p)%blockSize != 0 || offset%blockSize != 0 {
		return 0, errors.New("the write is not of whole blocks")
	}
	if err := f.disk.beforeChange(); err != nil {
		return 0, err
	}
	if f.disk.full && int(offset)+len(p) > len(f.content) {
		return 0, syscall.ENOSPC
	}
	f.content = append(f.content, make([]byte, max(int(offset)+len(p)-len(f.content), 0))...)
	return copy(f.content[offset:], p), nil
}

func (f *fakeFile) sync() error {
	if err := f.disk.beforeChange(); err != nil {
		return err
	}
	f.disk.syncs++
	f.durable = slices.Clone(f.content)
	return nil
}

func (f *fakeFile) size() (int64, error) { return int64(len(f.content)), nil }
func (f *fakeFile) Close() error         { return nil }

// buffer gives less than the store's own large sizes, to keep thousands of opens quick.
func (*fakeDisk) buffer(n int) ([]byte, func()) {
	if n == bufferSize || n == 1<<20 {
		n = 4 * blockSize
	}
	return make([]byte, n), func() {}
}

func (f *fakeFile) writeSynced(p []byte, offset int64) error {
	if _, err := f.WriteAt(p, offset); err != nil {
		return err
	}
	if err := f.disk.beforeChange(); err != nil {
		return err
	}
	f.disk.syncs++
	f.disk.written += len(p)
	f.durable = append(f.durable, make([]byte, max(int(offset)+len(p)-len(f.durable), 0))...)
	copy(f.durable[offset:], p)
	return nil
}
