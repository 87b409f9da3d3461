package transport

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	pb "github.com/lni/dragonboat/v4/raftpb"
	"github.com/zeebo/xxh3"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/conn"
)

// Serve passes another member's messages to dragonboat until the connection
// ends, and closes it.
func (t *Transport) Serve(endpoint conn.Endpoint, socket net.Conn) {
	c := conn.New(socket, connLimits)
	defer c.Close()
	for {
		header, body, err := c.Read()
		if err == nil {
			err = t.receive(endpoint, header, body)
		}
		if err != nil {
			t.log.Trace().Err(err).Stringer("from", socket.RemoteAddr()).Msg("a Raft connection ended")
			return
		}
		// Giving up frees this goroutine if the sender has. If not, it dials again.
		if endpoint == conn.RaftMessages && !t.awaitRoom(len(body), connLimits.Silence) {
			return
		}
	}
}

func (t *Transport) receive(endpoint conn.Endpoint, header wire.Header, body []byte) error {
	if _, ok := header.(*fb.RaftT); !ok {
		return wire.Unexpected(header)
	}
	size := len(body) - checksumSize
	if size < 0 || xxh3.Hash(body[:size]) != binary.LittleEndian.Uint64(body[size:]) {
		return errors.New("wrong checksum")
	}

	t.serving.RLock()
	defer t.serving.RUnlock()
	switch {
	case t.stopped.Load():
		return net.ErrClosed
	case endpoint == conn.RaftSnapshot:
		return t.receiveChunk(body[:size])
	default:
		var batch pb.MessageBatch
		if err := batch.Unmarshal(body[:size]); err != nil {
			return err
		}
		t.onMessages(batch)
		return nil
	}
}

func (t *Transport) receiveChunk(encoded []byte) error {
	var chunk pb.Chunk
	if err := chunk.Unmarshal(encoded); err != nil {
		return err
	}
	if !t.onChunk(chunk) {
		return fmt.Errorf("chunk %d of snapshot %d was refused", chunk.ChunkId, chunk.Index)
	}
	if chunk.IsLastChunk() {
		return io.EOF
	}
	return nil
}
