package faultrun

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// destroy runs a fault that may cost a member all its data. The cluster is promised
// to survive that only one member at a time, so the last such must have rejoined.
func (s *strike) destroy(do func(*node) bool) {
	if !s.destroying.TryLock() {
		s.last()
		return
	}
	defer s.destroying.Unlock()
	ctx, cancel := context.WithTimeout(s.ctx, 500*time.Millisecond)
	defer cancel()
	if s.awaitRedundant(ctx) == nil {
		n := s.victim()
		s.announce("%v", n)
		s.countIf(do(n))
	}
}

func (s *strike) wipe() {
	s.destroy(func(n *node) bool {
		_, release := n.Kill()
		defer release()
		defer time.Sleep(s.length / 2)
		return os.RemoveAll(n.dir) == nil
	})
}

func (s *strike) flipLogByte() { s.flipIn(".wal") }

func (s *strike) flipSnapshotByte() {
	s.snapshotAt(s.members())
	s.flipIn(".gbsnap")
}

// flipIn damages a file, under a running member or a stopped one, and restarts the member.
func (s *strike) flipIn(extension string) {
	s.destroy(func(n *node) (flipped bool) {
		n.damaged.Store(true)
		if s.rand.IntN(2) == 0 {
			flipped = s.flip(n, extension)
			s.last()
		}
		_, release := n.Kill()
		defer release()
		return flipped || s.flip(n, extension)
	})
}

// flip changes a byte in the part of a file that has been written.
func (s *strike) flip(n *node, extension string) bool {
	var paths []string
	_ = filepath.WalkDir(filepath.Join(n.dir, "raft"), func(path string, _ fs.DirEntry, _ error) error { // a running member removes files
		if filepath.Ext(path) == extension {
			paths = append(paths, path)
		}
		return nil
	})
	for _, i := range s.rand.Perm(len(paths)) {
		content, _ := os.ReadFile(paths[i]) // likewise
		if content = bytes.TrimRight(content, "\x00"); len(content) == 0 {
			continue
		}
		file, err := os.OpenFile(paths[i], os.O_WRONLY, 0)
		if err != nil {
			continue
		}
		at := s.rand.IntN(len(content))
		for tries := 50; content[at] == 0 && tries > 0; tries-- { // much of the log is padding
			at = s.rand.IntN(len(content))
		}
		s.diary.note("  byte %d of %s", at, paths[i])
		_, err = file.WriteAt([]byte{content[at] ^ 1<<s.rand.IntN(8)}, int64(at))
		return errors.Join(err, file.Close()) == nil
	}
	return false
}
