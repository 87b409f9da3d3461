package simdisk

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/lockstep/lockstep/internal/inject"
)

// sectorSize is the most that a power cut leaves whole.
const sectorSize = 512

// write is one that has not been synced.
type write struct {
	file    *os.File // its own descriptor, which outlives the writer's
	inode   uint64
	offset  int64
	old     []byte // what it covered, with zeros past the end
	oldSize int64
}

type file struct {
	*os.File

	disk      *Disk
	inode     uint64
	isDir     bool
	synced    bool // opened with O_DSYNC
	appending bool
}

// OpenFile implements [inject.FS].
func (d *Disk) OpenFile(name string, flag int, perm fs.FileMode) (inject.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	creating := flag&os.O_CREATE != 0 && !exists(name)
	if creating {
		if err := d.admit("open", name, 0); err != nil {
			return nil, err
		}
	}
	realFlag := flag &^ (syscall.O_DSYNC | os.O_APPEND)
	if flag&os.O_WRONLY != 0 { // what a write covers is read first
		realFlag = realFlag&^os.O_WRONLY | os.O_RDWR
	}
	raw, err := os.OpenFile(name, realFlag, perm)
	if err != nil {
		return nil, err
	}
	if creating {
		d.named(&naming{to: name})
	}
	info, err := raw.Stat()
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return &file{raw, d, inodeOf(info), info.IsDir(), flag&syscall.O_DSYNC != 0, flag&os.O_APPEND != 0}, nil
}

func (f *file) Write(p []byte) (int, error) {
	whence := io.SeekCurrent
	if f.appending {
		whence = io.SeekEnd
	}
	offset, err := f.Seek(0, whence)
	if err != nil {
		return 0, err
	}
	n, err := f.WriteAt(p, offset)
	if err == nil {
		_, err = f.Seek(int64(n), io.SeekCurrent)
	}
	return n, err
}

// ReadFrom hides that of os.File, which would pass Write by.
func (f *file) ReadFrom(r io.Reader) (int64, error) { return io.Copy(struct{ io.Writer }{f}, r) }

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	d := f.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	w, err := f.remember(offset, len(p))
	if err != nil {
		return 0, err
	}
	n, err := f.File.WriteAt(p, offset)
	if err == nil && f.synced {
		if err = d.awaitSync(f.Name()); err == nil {
			d.keepWrites(func(other *write) bool { return other == w })
		}
	}
	return n, err
}

func (f *file) remember(offset int64, length int) (*write, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if err := f.disk.admit("write", f.Name(), max(offset+int64(length)-info.Size(), 0)); err != nil {
		return nil, err
	}
	descriptor, err := syscall.Dup(int(f.Fd()))
	if err != nil {
		return nil, err
	}
	w := &write{os.NewFile(uintptr(descriptor), f.Name()), f.inode, offset, make([]byte, length), info.Size()}
	_, _ = f.ReadAt(w.old, offset) // it is short at the end of the file
	f.disk.writes = append(f.disk.writes, w)
	return w, nil
}

// Sync covers what was done before it began.
func (f *file) Sync() error {
	d := f.disk
	d.mu.Lock()
	defer d.mu.Unlock()
	writes, namings := slices.Clone(d.writes), slices.Clone(d.namings)
	if err := d.awaitSync(f.Name()); err != nil {
		return err
	}
	if f.isDir {
		d.keepNamings(func(n *naming) bool { return n.dir() == filepath.Clean(f.Name()) && slices.Contains(namings, n) })
	} else {
		d.keepWrites(func(w *write) bool { return w.inode == f.inode && slices.Contains(writes, w) })
	}
	return nil
}

// keepWrites makes writes durable.
func (d *Disk) keepWrites(which func(*write) bool) {
	d.writes = slices.DeleteFunc(d.writes, func(w *write) bool {
		kept := which(w)
		if kept {
			_ = w.file.Close()
		}
		return kept
	})
}

// loseWrites gives each file one fate: all of its unsynced sectors are lost, or each by chance.
func (d *Disk) loseWrites() {
	tearing := map[uint64]bool{}
	for _, w := range d.writes {
		tearing[w.inode] = d.rand.IntN(3) > 0
	}
	for _, w := range slices.Backward(d.writes) {
		if tearing[w.inode] {
			d.struck("torn write")
		} else {
			d.struck("lost write")
		}
		for at, end := w.offset, w.offset+int64(len(w.old)); at < end; at += sectorSize - at%sectorSize {
			if !tearing[w.inode] || d.rand.IntN(2) == 0 {
				_, _ = w.file.WriteAt(w.old[at-w.offset:min(at+sectorSize-at%sectorSize, end)-w.offset], at)
			}
		}
		if !tearing[w.inode] && w.oldSize < w.offset+int64(len(w.old)) {
			_ = w.file.Truncate(w.oldSize)
		}
	}
}
