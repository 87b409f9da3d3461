package wal

import "encoding/binary"

const (
	sectorSize = 512
	stampSize  = 8
	// sectorPayload bytes of each sector precede its stamp.
	sectorPayload = sectorSize - stampSize
	// blockSize is the unit of writing: the largest sector that disks rewrite whole.
	blockSize = 4096
)

// stamp ends a sector. Its low half is the segment's number and a flag, and its
// high half a multiple of that, so zeros are a valid stamp of no segment.
type stamp uint64

func makeStamp(segment uint64, startsBatch bool) stamp {
	low := uint32(segment) << 1
	if startsBatch {
		low |= 1
	}
	return checked(low)
}

func checked(low uint32) stamp { return stamp(low*0x9e3779b1)<<32 | stamp(low) }

func stampOf(sector []byte) stamp { return stamp(binary.LittleEndian.Uint64(sector[sectorPayload:])) }

func (s stamp) valid() bool            { return s == checked(uint32(s)) }
func (s stamp) of(segment uint64) bool { return s == makeStamp(segment, s&1 == 1) }

// diskSize is the space that a batch with this much payload takes.
func diskSize(payload int) int {
	const blockPayload = blockSize / sectorSize * sectorPayload
	return (payload + blockPayload - 1) / blockPayload * blockSize
}

// payloadAt converts a block's offset in a file to an offset among payload bytes.
func payloadAt(offset int64) int64 { return offset / sectorSize * sectorPayload }

// sectorWriter fills a batch's sectors, stepping over their stamps.
type sectorWriter struct {
	sectors []byte
	at      int
}

func (w *sectorWriter) write(payload []byte) {
	for len(payload) > 0 {
		n := copy(w.sectors[w.at:w.at-w.at%sectorSize+sectorPayload], payload)
		payload = payload[n:]
		if w.at += n; w.at%sectorSize == sectorPayload {
			w.at += stampSize
		}
	}
}

// finish pads the batch with zeros and stamps it.
func (w *sectorWriter) finish(segment uint64) {
	clear(w.sectors[w.at:])
	for at := 0; at < len(w.sectors); at += sectorSize {
		binary.LittleEndian.PutUint64(w.sectors[at+sectorPayload:], uint64(makeStamp(segment, at == 0)))
	}
}

// dropStamps moves the sectors' payloads together, in place, and returns them.
func dropStamps(sectors []byte) []byte {
	payload := sectors[:0]
	for ; len(sectors) >= sectorSize; sectors = sectors[sectorSize:] {
		payload = append(payload, sectors[:sectorPayload]...)
	}
	return payload
}

// fileOffset is the inverse of payloadAt, for any payload byte.
func fileOffset(payload int64) int64 { return payload/sectorPayload*sectorSize + payload%sectorPayload }
