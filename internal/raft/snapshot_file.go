package raft

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	pb "github.com/lni/dragonboat/v4/raftpb"

	"github.com/lockstep/lockstep/snapshot"
)

// Dragonboat wraps a snapshot in a padded header, checksummed blocks and a tail.
const (
	wrapperHeaderSize = 1024
	wrapperBlockSize  = 2<<20 + crc32.Size
	wrapperTailSize   = 16
	wrapperMagic      = "\x3f\x5b\xcb\xf1\xfa\xba\x81\x9f"
)

// checkSnapshotFile finds damage before dragonboat does, which would panic on a
// goroutine of its own.
func checkSnapshotFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := checkWrapper(file, info.Size()); err != nil {
		return fmt.Errorf("%s: %w: %w", path, snapshot.ErrDamaged, err)
	}
	return nil
}

func checkWrapper(in io.Reader, size int64) error {
	blocksSize := size - wrapperHeaderSize - wrapperTailSize
	if blocksSize <= crc32.Size {
		return errors.New("it is cut short")
	}
	buffer := make([]byte, wrapperBlockSize)
	if _, err := io.ReadFull(in, buffer[:wrapperHeaderSize]); err != nil {
		return err
	}
	if !validWrapperHeader(buffer[:wrapperHeaderSize]) {
		return errors.New("its header is wrong")
	}
	for done := int64(0); done < blocksSize; done += wrapperBlockSize {
		block := buffer[:min(wrapperBlockSize, blocksSize-done)]
		if _, err := io.ReadFull(in, block); err != nil {
			return err
		}
		end := len(block) - crc32.Size
		if end <= 0 || crc32.ChecksumIEEE(block[:end]) != binary.BigEndian.Uint32(block[end:]) {
			return fmt.Errorf("wrong checksum in the block at byte %d", wrapperHeaderSize+done)
		}
	}
	tail := buffer[:wrapperTailSize]
	if _, err := io.ReadFull(in, tail); err != nil {
		return err
	}
	if !bytes.Equal(tail, append(binary.LittleEndian.AppendUint64(nil, uint64(blocksSize)), wrapperMagic...)) {
		return errors.New("its end is wrong")
	}
	return nil
}

func validWrapperHeader(padded []byte) (valid bool) {
	defer func() { _ = recover() }() // junk makes the slicing or the decoder panic
	encoded := padded[8 : 8+binary.LittleEndian.Uint64(padded) : len(padded)]
	var header pb.SnapshotHeader
	if header.Unmarshal(encoded) != nil || !bytes.Equal(pb.MustMarshal(&header), encoded) {
		return false
	}
	checksum := binary.BigEndian.Uint32(header.HeaderChecksum)
	header.HeaderChecksum = nil
	return crc32.ChecksumIEEE(pb.MustMarshal(&header)) == checksum && len(bytes.Trim(padded[8+len(encoded):], "\x00")) == 0
}
