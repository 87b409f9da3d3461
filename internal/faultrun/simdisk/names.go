package simdisk

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// naming is a change to a directory that has not been synced: a creation if from
// is empty, a removal if to is, or else a rename.
type naming struct {
	from, to string
	trashed  string // where the file is that it removed or replaced
}

// dir is the directory whose sync makes it durable.
func (n *naming) dir() string { return filepath.Dir(cmp.Or(n.to, n.from)) }

func (d *Disk) named(n *naming) {
	// Changes inside a directory that has moved cannot be found again, so they stay.
	if n.from != "" {
		d.keepNamings(func(inner *naming) bool { return strings.HasPrefix(inner.dir()+"/", n.from+"/") })
	}
	d.namings = append(d.namings, n)
}

func (d *Disk) nextInTrash() string {
	d.trashed++
	return filepath.Join(d.trash, strconv.Itoa(d.trashed))
}

// MkdirAll implements [inject.FS].
func (d *Disk) MkdirAll(path string, perm fs.FileMode) error {
	if exists(path) {
		return nil
	}
	if err := d.MkdirAll(filepath.Dir(path), perm); err != nil {
		return err
	}
	return d.change("mkdir", &naming{to: filepath.Clean(path)}, func(*naming) error { return os.MkdirAll(path, perm) })
}

// Rename implements [inject.FS].
func (d *Disk) Rename(from, to string) error {
	return d.change("rename", &naming{from: from, to: to}, func(n *naming) error {
		if replaced := d.nextInTrash(); os.Link(to, replaced) == nil {
			n.trashed = replaced
		}
		return os.Rename(from, to)
	})
}

// Remove implements [inject.FS].
func (d *Disk) Remove(name string) error {
	return d.change("remove", &naming{from: name}, func(n *naming) error {
		n.trashed = d.nextInTrash()
		return os.Rename(name, n.trashed)
	})
}

// RemoveAll implements [inject.FS].
func (d *Disk) RemoveAll(path string) error {
	if !exists(path) {
		return nil
	}
	return d.Remove(path)
}

func (d *Disk) change(op string, n *naming, do func(*naming) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.admit(op, cmp.Or(n.from, n.to), 0); err != nil {
		return err
	}
	if err := do(n); err != nil {
		return err
	}
	d.named(n)
	return nil
}

// keepNamings makes changes of name durable.
func (d *Disk) keepNamings(which func(*naming) bool) {
	d.namings = slices.DeleteFunc(d.namings, func(n *naming) bool {
		kept := which(n)
		if kept && n.trashed != "" {
			_ = os.RemoveAll(n.trashed) // the trash is emptied at the next start
		}
		return kept
	})
}

// loseNamings undoes the changes after some point, as a journal that was cut short does.
// One that a later, durable change has made impossible to undo stays.
func (d *Disk) loseNamings() {
	for _, n := range slices.Backward(d.namings[d.rand.IntN(len(d.namings)+1):]) {
		d.struck("lost change of name")
		switch {
		case n.from == "":
			_ = os.RemoveAll(n.to)
		case n.to != "":
			_ = os.Rename(n.to, n.from)
		}
		if n.trashed != "" {
			_ = os.Rename(n.trashed, cmp.Or(n.to, n.from))
		}
	}
}
