package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lockstep/lockstep/codec"
	"github.com/lockstep/lockstep/codec/wire/fb"
)

// A frame is the lengths of its table and its body, each 32 bits and
// little-endian, then the Frame table, then the body.
const (
	framePrefixSize = 8
	maxTableSize    = 1 << 20

	// MaxWindow is the most request bytes that a session may have sent and the
	// log not yet received. The credit that a server grants is never larger.
	MaxWindow = 4 << 20
	// MaxChunkSize is where a sender cuts a frame's body. A body of whole
	// records may pass it by its last record.
	MaxChunkSize = 256 << 10
	// MaxRecordSize is the ceiling of every configurable limit on a record.
	MaxRecordSize = 1 << 30

	// keptBufferSize is the largest buffer that outlives the frame it grew for.
	keptBufferSize = 8 << 20
)

var frameVerifier = codec.MustVerifier(fb.Schema, "fb.Frame")

// Header is a pointer to one of the types in the Header union of frame.fbs.
type Header interface {
	Pack(*flatbuffers.Builder) flatbuffers.UOffsetT
}

func headerType(header Header) fb.Header {
	switch header.(type) {
	case *fb.HelloT:
		return fb.HeaderHello
	case *fb.WelcomeT:
		return fb.HeaderWelcome
	case *fb.RefusalT:
		return fb.HeaderRefusal
	case *fb.RequestsT:
		return fb.HeaderRequests
	case *fb.ResultsT:
		return fb.HeaderResults
	case *fb.EventsT:
		return fb.HeaderEvents
	case *fb.ClosedT:
		return fb.HeaderClosed
	case *fb.GoodbyeT:
		return fb.HeaderGoodbye
	case *fb.PingT:
		return fb.HeaderPing
	case *fb.QueriesT:
		return fb.HeaderQueries
	case *fb.AnswersT:
		return fb.HeaderAnswers
	case *fb.RaftT:
		return fb.HeaderRaft
	case *fb.NoticeT:
		return fb.HeaderNotice
	default:
		panic(fmt.Sprintf("wire: %T is not a frame header", header))
	}
}

// Unexpected is the error for a frame that has no place where it arrived.
func Unexpected(header Header) error {
	return fmt.Errorf("%w: unexpected %v frame", codec.ErrMalformed, headerType(header))
}

// Frames collects frames for one write. The zero value is empty.
type Frames struct {
	builder *flatbuffers.Builder
	encoded []byte
}

// Add appends a frame.
func (f *Frames) Add(header Header, body []byte) { copy(f.Reserve(header, len(body)), body) }

// Reserve appends a frame and returns its body, for the caller to fill at once.
func (f *Frames) Reserve(header Header, bodySize int) []byte {
	if f.builder == nil {
		f.builder = flatbuffers.NewBuilder(128)
	}
	f.builder.Reset()
	frame := fb.FrameT{Header: &fb.HeaderT{Type: headerType(header), Value: header}}
	f.builder.Finish(frame.Pack(f.builder))
	table := f.builder.FinishedBytes()

	f.encoded = binary.LittleEndian.AppendUint32(f.encoded, uint32(len(table)))
	f.encoded = binary.LittleEndian.AppendUint32(f.encoded, uint32(bodySize))
	f.encoded = append(f.encoded, table...)
	return extend(&f.encoded, bodySize)
}

// extend lengthens a buffer by n bytes of any content, and returns them.
func extend(buffer *[]byte, n int) []byte {
	start := len(*buffer)
	*buffer = slices.Grow(*buffer, n)[:start+n]
	return (*buffer)[start:]
}

// Len is the number of bytes collected.
func (f *Frames) Len() int { return len(f.encoded) }

// Take returns the bytes, valid until the next frame is added, and empties f.
func (f *Frames) Take() []byte {
	encoded := f.encoded
	f.encoded = reuse(encoded)
	return encoded
}

func reuse(buffer []byte) []byte {
	if cap(buffer) > keptBufferSize {
		return nil
	}
	return buffer[:0]
}

// FrameReader reads frames from an untrusted source.
type FrameReader struct {
	in      *bufio.Reader
	maxBody int
	buffer  []byte
}

// NewFrameReader returns a reader that refuses bodies longer than maxBody.
func NewFrameReader(in io.Reader, maxBody int) *FrameReader {
	return &FrameReader{in: bufio.NewReader(in), maxBody: maxBody}
}

// Read returns the next frame, which is valid until the next call. Errors that
// are the sender's fault wrap [codec.ErrMalformed].
func (r *FrameReader) Read() (Header, []byte, error) {
	prefix, err := r.take(framePrefixSize)
	if err != nil {
		return nil, nil, err
	}
	tableSize, bodySize := int(binary.LittleEndian.Uint32(prefix)), int(binary.LittleEndian.Uint32(prefix[4:]))
	if tableSize > maxTableSize || bodySize > r.maxBody {
		return nil, nil, fmt.Errorf("%w: a frame's header has %d bytes and its body %d, and the limits are %d and %d",
			codec.ErrMalformed, tableSize, bodySize, maxTableSize, r.maxBody)
	}
	rest, err := r.take(tableSize + bodySize)
	if err != nil {
		return nil, nil, err
	}
	frame, err := frameVerifier.Read(rest[:tableSize], fb.GetRootAsFrame)
	if err != nil {
		return nil, nil, err
	}
	if union := frame.UnPack().Header; union != nil {
		if header, ok := union.Value.(Header); ok {
			return header, slices.Clip(rest[tableSize:]), nil
		}
	}
	return nil, nil, fmt.Errorf("%w: a frame of unknown type", codec.ErrMalformed)
}

// take reads n bytes. Its buffer grows with what arrives, not with what was announced.
func (r *FrameReader) take(n int) ([]byte, error) {
	buffer := reuse(r.buffer)
	for len(buffer) < n {
		if len(buffer) == cap(buffer) {
			buffer = slices.Grow(buffer, min(n-len(buffer), max(len(buffer), 4<<10)))
		}
		read, err := io.ReadFull(r.in, buffer[len(buffer):min(n, cap(buffer))])
		if errors.Is(err, io.EOF) && len(buffer) > 0 {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, err
		}
		buffer = buffer[:len(buffer)+read]
	}
	r.buffer = buffer
	return buffer, nil
}
