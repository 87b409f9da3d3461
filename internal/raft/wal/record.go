package wal

import (
	"encoding/binary"

	"github.com/lni/dragonboat/v4/raftio"
	pb "github.com/lni/dragonboat/v4/raftpb"
	"github.com/zeebo/xxh3"
)

const (
	formatVersion = 1

	batchHeaderSize  = 8
	recordHeaderSize = 8 + 4 + 1 + 2*8 + 7*8
)

// recordChecksum covers what follows it: the rest of the header, and the blob.
func recordChecksum(header, blob []byte) uint64 { return xxh3.HashSeed(blob, xxh3.Hash(header[8:])) }

type kind uint8

const (
	// numbers: the format version, the file's size, where the segment before ends.
	// It is a segment's first record, in every format.
	kindStart kind = iota + 1
	// numbers: the first and last index of the replica's entries. Part of a checkpoint.
	kindRange
	// blob: pb.Bootstrap.
	kindBootstrap
	// numbers: term, vote, commit index.
	kindState
	// numbers: the fields of pb.Entry. blob: its command. It replaces entries from its index on.
	kindEntry
	// numbers: its index. blob: pb.Snapshot.
	kindSnapshot
	// The same for a snapshot from the leader, which replaces all entries.
	kindInstall
	// numbers: the last index to remove.
	kindCompact
	// The replica is gone.
	kindRemove
	// The same as kindEntry, for a copy of an entry that the log holds. It changes only where that is.
	kindMoved
)

// record is one change to one replica.
type record struct {
	kind    kind
	replica raftio.NodeInfo
	numbers [7]uint64
	blob    []byte
}

func entryRecord(replica raftio.NodeInfo, e *pb.Entry) record {
	return record{kindEntry, replica, [7]uint64{e.Index, e.Term, uint64(e.Type), e.Key, e.ClientID, e.SeriesID, e.RespondedTo}, e.Cmd}
}

func (r *record) entry() pb.Entry {
	n := &r.numbers
	return pb.Entry{Index: n[0], Term: n[1], Type: pb.EntryType(n[2]), Key: n[3], ClientID: n[4], SeriesID: n[5], RespondedTo: n[6], Cmd: r.blob}
}

func stateRecord(replica raftio.NodeInfo, s pb.State) record {
	return record{kind: kindState, replica: replica, numbers: [7]uint64{s.Term, s.Vote, s.Commit}}
}

func (r *record) state() pb.State {
	return pb.State{Term: r.numbers[0], Vote: r.numbers[1], Commit: r.numbers[2]}
}

func snapshotRecord(k kind, replica raftio.NodeInfo, s *pb.Snapshot) record {
	return record{kind: k, replica: replica, numbers: [7]uint64{s.Index}, blob: pb.MustMarshal(s)}
}

func (r *record) size() int { return recordHeaderSize + len(r.blob) }

// encode uses header as scratch space.
func (r *record) encode(w *sectorWriter, header *[recordHeaderSize]byte) {
	fields := append(binary.LittleEndian.AppendUint32(header[:8], uint32(len(r.blob))), byte(r.kind))
	fields = binary.LittleEndian.AppendUint64(fields, r.replica.ShardID)
	fields = binary.LittleEndian.AppendUint64(fields, r.replica.ReplicaID)
	for _, number := range r.numbers {
		fields = binary.LittleEndian.AppendUint64(fields, number)
	}
	binary.LittleEndian.PutUint64(fields, recordChecksum(fields, r.blob))
	w.write(fields)
	w.write(r.blob)
}

// decodeRecord reads the record at the start of b. Its blob aliases b.
func decodeRecord(b []byte) (r record, ok bool) {
	if len(b) < recordHeaderSize {
		return record{}, false
	}
	size := recordHeaderSize + int(binary.LittleEndian.Uint32(b[8:]))
	if size > len(b) || recordChecksum(b[:recordHeaderSize], b[recordHeaderSize:size]) != binary.LittleEndian.Uint64(b) {
		return record{}, false
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(b[13+8*i:]) }
	r = record{kind: kind(b[12]), replica: raftio.NodeInfo{ShardID: word(0), ReplicaID: word(1)}}
	for i := range r.numbers {
		r.numbers[i] = word(2 + i)
	}
	if size > recordHeaderSize {
		r.blob = b[recordHeaderSize:size:size]
	}
	return r, true
}

// payloadSize is that of a batch of these records.
func payloadSize(records []record) int {
	size := batchHeaderSize
	for i := range records {
		size += records[i].size()
	}
	return size
}

// encodeBatch fills sectors, which has the batch's disk size.
func encodeBatch(sectors []byte, segment uint64, records []record, scratch *[recordHeaderSize]byte) {
	w := sectorWriter{sectors: sectors}
	header := binary.LittleEndian.AppendUint32(scratch[:0], uint32(payloadSize(records)-batchHeaderSize))
	w.write(binary.LittleEndian.AppendUint32(header, uint32(xxh3.Hash(header))))
	for i := range records {
		records[i].encode(&w, scratch)
	}
	w.finish(segment)
}

// decodeBatchHeader returns the payload size of the batch that starts at sector.
func decodeBatchHeader(sector []byte) (size int, ok bool) {
	ok = uint32(xxh3.Hash(sector[:4])) == binary.LittleEndian.Uint32(sector[4:])
	return batchHeaderSize + int(binary.LittleEndian.Uint32(sector)), ok
}
