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
	// The blocks begin with its table of client sessions, which we leave empty.
	wrapperSessionsSize = 16
	wrapperMagic        = "\x3f\x5b\xcb\xf1\xfa\xba\x81\x9f"
)

// checkSnapshotFile finds damage before dragonboat does, which would panic on a
// goroutine of its own.
func checkSnapshotFile(path string) error {
	state, err := openSnapshotFile(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, state)
	return errors.Join(err, state.Close())
}

// openSnapshotFile returns what the state machine wrote.
func openSnapshotFile(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	u := &unwrapper{file: file, buffer: make([]byte, wrapperBlockSize)}
	if err = u.start(); err == nil {
		_, err = io.CopyN(io.Discard, u, wrapperSessionsSize)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return u, nil
}

type unwrapper struct {
	file             *os.File
	blocksSize, done int64
	buffer, unread   []byte
}

func (u *unwrapper) damaged(format string, args ...any) error {
	return fmt.Errorf("%s: %w: %s", u.file.Name(), snapshot.ErrDamaged, fmt.Sprintf(format, args...))
}

func (u *unwrapper) start() error {
	info, err := u.file.Stat()
	if err != nil {
		return err
	}
	if u.blocksSize = info.Size() - wrapperHeaderSize - wrapperTailSize; u.blocksSize <= crc32.Size {
		return u.damaged("it is cut short")
	}
	header, tail := u.buffer[:wrapperHeaderSize], make([]byte, wrapperTailSize)
	_, headerErr := io.ReadFull(u.file, header)
	_, tailErr := u.file.ReadAt(tail, wrapperHeaderSize+u.blocksSize)
	switch {
	case headerErr != nil || tailErr != nil:
		return errors.Join(headerErr, tailErr)
	case !validWrapperHeader(header):
		return u.damaged("its header is wrong")
	case !bytes.Equal(tail, append(binary.LittleEndian.AppendUint64(nil, uint64(u.blocksSize)), wrapperMagic...)):
		return u.damaged("its end is wrong")
	default:
		return nil
	}
}

func (u *unwrapper) Read(p []byte) (int, error) {
	if len(u.unread) == 0 {
		if u.done == u.blocksSize {
			return 0, io.EOF
		}
		block := u.buffer[:min(wrapperBlockSize, u.blocksSize-u.done)]
		if _, err := io.ReadFull(u.file, block); err != nil {
			return 0, err
		}
		end := len(block) - crc32.Size
		if end <= 0 || crc32.ChecksumIEEE(block[:end]) != binary.BigEndian.Uint32(block[end:]) {
			return 0, u.damaged("wrong checksum in the block at byte %d", wrapperHeaderSize+u.done)
		}
		u.unread, u.done = block[:end], u.done+int64(len(block))
	}
	n := copy(p, u.unread)
	u.unread = u.unread[n:]
	return n, nil
}

func (u *unwrapper) Close() error { return u.file.Close() }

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
