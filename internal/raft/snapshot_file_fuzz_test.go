package raft

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"testing"

	pb "github.com/lni/dragonboat/v4/raftpb"

	"github.com/lockstep/lockstep/snapshot"
)

// wrap returns a snapshot file of one block.
func wrap(state []byte) []byte {
	header := pb.SnapshotHeader{Version: 2}
	header.HeaderChecksum = binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(pb.MustMarshal(&header)))
	encoded, file := pb.MustMarshal(&header), make([]byte, wrapperHeaderSize)
	binary.LittleEndian.PutUint64(file, uint64(len(encoded)))
	copy(file[8:], encoded)
	block := append(make([]byte, wrapperSessionsSize), state...)
	block = binary.BigEndian.AppendUint32(block, crc32.ChecksumIEEE(block))
	return append(binary.LittleEndian.AppendUint64(append(file, block...), uint64(len(block))), wrapperMagic...)
}

// FuzzSnapshotWrapper replaces any stretch of a sound file with any bytes.
func FuzzSnapshotWrapper(f *testing.F) {
	state := []byte("the machine's state")
	whole, path := wrap(state), filepath.Join(f.TempDir(), "snapshot")
	f.Add(uint16(0), uint16(0), []byte{})
	f.Add(uint16(0), uint16(8), binary.LittleEndian.AppendUint64(nil, 1<<63))
	f.Add(uint16(wrapperHeaderSize), uint16(len(whole)), binary.LittleEndian.AppendUint64(make([]byte, 5), 5))
	f.Fuzz(func(t *testing.T, at, length uint16, junk []byte) {
		start := int(at) % len(whole)
		file := bytes.Join([][]byte{whole[:start], junk, whole[min(start+int(length), len(whole)):]}, nil)
		if err := os.WriteFile(path, file, 0o600); err != nil {
			t.Fatal(err)
		}
		var got []byte
		opened, err := openSnapshotFile(path)
		if err == nil {
			got, err = io.ReadAll(opened)
			err = errors.Join(err, opened.Close())
		}
		if refused := errors.Is(err, snapshot.ErrDamaged) && !bytes.Equal(file, whole); !refused && (err != nil || !bytes.Equal(got, state)) {
			t.Fatalf("it reads as %q: %v", got, err)
		}
	})
}
