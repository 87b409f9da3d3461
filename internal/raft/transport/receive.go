package transport

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	pb "github.com/lni/dragonboat/v4/raftpb"
	"github.com/zeebo/xxh3"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/conn"
)

// maxRoomWait is well under an election timeout, since heartbeats wait too.
const maxRoomWait = 30 * time.Millisecond

// Serve passes another member's messages to dragonboat until the connection
// ends, and closes it.
func (t *Transport) Serve(endpoint conn.Endpoint, socket net.Conn) {
	c := conn.New(socket, connLimits)
	defer c.Close()
	r := receiver{Transport: t, endpoint: endpoint, shedding: map[uint64]bool{}}
	for {
		header, body, err := c.Read()
		if err == nil {
			err = r.receive(header, body)
		}
		if err != nil {
			t.log.Trace().Err(err).Stringer("from", socket.RemoteAddr()).Msg("a Raft connection ended")
			return
		}
	}
}

// receiver is one incoming connection.
type receiver struct {
	*Transport

	endpoint conn.Endpoint
	shedding map[uint64]bool // the groups whose last wait for room was in vain
}

func (r *receiver) receive(header wire.Header, body []byte) error {
	if _, ok := header.(*fb.RaftT); !ok {
		return wire.Unexpected(header)
	}
	size := len(body) - checksumSize
	if size < 0 || xxh3.Hash(body[:size]) != binary.LittleEndian.Uint64(body[size:]) {
		return errors.New("wrong checksum")
	}

	r.serving.RLock()
	defer r.serving.RUnlock()
	switch {
	case r.stopped.Load():
		return net.ErrClosed
	case r.endpoint == conn.RaftSnapshot:
		return r.receiveChunk(body[:size])
	default:
		return r.receiveMessages(body[:size])
	}
}

func (r *receiver) receiveMessages(encoded []byte) error {
	var batch pb.MessageBatch
	if err := batch.Unmarshal(encoded); err != nil {
		return err
	}
	admitted, patience := batch.Requests[:0], maxRoomWait
	for i := range batch.Requests {
		m := &batch.Requests[i]
		if m.Type == pb.ReplicateResp || m.Type == pb.HeartbeatResp {
			r.hooks.Answered(m)
		}
		if m.Type != pb.Replicate || r.admit(m, patience) {
			admitted = append(admitted, *m)
		} else {
			patience = 0
		}
	}
	batch.Requests = admitted
	r.behind.note(batch.Requests)
	r.onMessages(batch)
	return nil
}

// admit waits a moment for room, which slows the sender at no cost. If none comes it
// drops the group's entries until there is, so that heartbeats, votes and other
// groups still get through. Raft sends the entries again.
func (r *receiver) admit(m *pb.Message, patience time.Duration) bool {
	if r.shedding[m.ShardID] {
		patience = 0
	}
	if r.hooks.AwaitRoom(m.ShardID, m.SizeUpperLimit(), patience) {
		delete(r.shedding, m.ShardID)
		return true
	}
	if len(r.shedding) > catalog.MaxGroups { // some have been dropped
		clear(r.shedding)
	}
	r.shedding[m.ShardID] = true
	return false
}

// receiveChunk begins no snapshot where there is no room for entries. The leader offers it again.
func (t *Transport) receiveChunk(encoded []byte) (err error) {
	defer func() {
		if failure := recover(); failure != nil { // dragonboat has removed the file that it could not write
			reason, _, _ := strings.Cut(fmt.Sprint(failure), "\n")
			err = errors.New(reason)
			t.log.Warn().Err(err).Msg("a snapshot from the leader cannot be stored")
		}
	}()
	var chunk pb.Chunk
	if err := chunk.Unmarshal(encoded); err != nil {
		return err
	}
	if !t.hooks.Runs(chunk.ShardID, chunk.ReplicaID) || chunk.ChunkId == 0 && !t.hooks.AwaitRoom(chunk.ShardID, 0, maxRoomWait) || !t.onChunk(chunk) {
		return fmt.Errorf("chunk %d of snapshot %d was refused", chunk.ChunkId, chunk.Index)
	}
	if chunk.IsLastChunk() {
		return io.EOF
	}
	return nil
}
