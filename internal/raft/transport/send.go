package transport

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	pb "github.com/lni/dragonboat/v4/raftpb"
	"github.com/zeebo/xxh3"

	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/conn"
)

const (
	dialTimeout = 2 * time.Second
	redialPause = 20 * time.Millisecond

	// usualFrameSize is passed only by a single message.
	usualFrameSize = 1 << 20
)

// checksumSize is that of the XXH3 hash that ends each body.
const checksumSize = 8

// sender is one outgoing connection, used by one of dragonboat's goroutines.
type sender struct {
	transport *Transport
	ctx       context.Context
	target    string
	endpoint  conn.Endpoint

	conn     *conn.Conn    // nil until dialled
	ended    chan struct{} // closed when conn is dead
	frames   wire.Frames
	nextDial time.Time
}

func (s *sender) dial() error {
	replicaID, _ := parseName(s.target)
	ctx, cancel := context.WithTimeout(s.ctx, dialTimeout)
	defer cancel()
	socket, err := s.transport.dial(ctx, replicaID, s.endpoint)
	if err != nil {
		return err
	}
	c, ended := conn.New(socket, connLimits), make(chan struct{})
	s.conn, s.ended = c, ended
	go func() {
		defer close(ended)
		defer c.Close()
		defer context.AfterFunc(s.ctx, c.Close)()
		_, _, _ = c.Read() // only pings come this way, so this returns when the peer is gone
	}()
	return nil
}

func (s *sender) connected() bool {
	select {
	case <-s.ended:
		return false
	default:
		return s.conn != nil
	}
}

type message interface {
	Size() int
	MarshalTo([]byte) (int, error)
}

func (s *sender) send(m message) error {
	size := m.Size()
	body := s.frames.Reserve(&fb.RaftT{}, size+checksumSize)
	if _, err := m.MarshalTo(body); err != nil {
		s.frames.Take()
		return err
	}
	binary.LittleEndian.PutUint64(body[size:], xxh3.Hash(body[:size]))
	return s.conn.Flush(&s.frames)
}

func (s *sender) Close() {
	if s.conn != nil {
		s.conn.Close()
	}
}

type messageSender struct {
	sender

	notices []pb.Message // held back, at most one for each group
}

// withoutNotices holds back each message that only tells a follower of a commit.
// Dragonboat sends one after every entry, and it is answered, which doubles the
// messages and wake-ups of a quiet cluster. The next entry makes it needless,
// and otherwise it leaves with the next heartbeat. Delay is always safe in Raft.
func (s *messageSender) withoutNotices(messages []pb.Message) []pb.Message {
	sent := messages[:0]
	for _, m := range messages {
		if m.Type == pb.Replicate {
			s.notices = slices.DeleteFunc(s.notices, func(n pb.Message) bool { return n.ShardID == m.ShardID })
		}
		if m.Type == pb.Replicate && len(m.Entries) == 0 {
			s.notices = append(s.notices, m)
		} else {
			sent = append(sent, m)
		}
	}
	if len(sent) > 0 && len(s.notices) > 0 {
		sent, s.notices = slices.Concat(sent, s.notices), s.notices[:0]
	}
	return sent
}

// SendMessageBatch drops what it cannot send, as a network may, and redials by
// itself. After an error dragonboat would send this peer nothing for up to 1.5 s,
// which is longer than an election.
func (s *messageSender) SendMessageBatch(batch pb.MessageBatch) error {
	urgent := false
	for i := range batch.Requests {
		urgent = s.transport.hooks.Sending(&batch.Requests[i]) || urgent
	}
	if batch.Requests = s.transport.behind.askForMore(batch.Requests); !urgent {
		batch.Requests = s.withoutNotices(batch.Requests)
	}
	if len(batch.Requests) == 0 || s.transport.stopped.Load() {
		return nil
	}
	if !s.connected() {
		if time.Now().Before(s.nextDial) {
			return nil
		}
		if err := s.dial(); err != nil {
			s.nextDial = time.Now().Add(redialPause)
			s.transport.log.Trace().Err(err).Str("to", s.target).Msg("cannot connect")
			return nil
		}
	}
	for rest := batch.Requests; len(rest) > 0; rest = rest[len(batch.Requests):] {
		batch.Requests = firstFrame(rest)
		if err := s.send(&batch); err != nil {
			s.transport.log.Debug().Err(err).Str("to", s.target).Msg("lost a Raft connection")
			break
		}
	}
	return nil
}

// firstFrame returns as many messages as make one frame. Dragonboat gathers all
// that has queued, which both ends would have to hold twice over.
func firstFrame(messages []pb.Message) []pb.Message {
	size := 0
	for i := range messages {
		if size += messages[i].SizeUpperLimit(); size > usualFrameSize && i > 0 {
			return messages[:i]
		}
	}
	return messages
}

type chunkSender struct{ sender }

// SendChunk reports success for the last chunk only once the peer has hung up,
// which it does after storing it. To close sooner, with the peer's pings unread,
// would reset the connection and lose what is still on its way.
func (s *chunkSender) SendChunk(chunk pb.Chunk) error {
	if !s.transport.hooks.Runs(chunk.ShardID, chunk.From) {
		return errors.New("the replica has been erased")
	}
	if chunk.ChunkId == 0 {
		if err := s.transport.hooks.Vet(chunk.ShardID, chunk.Filepath); err != nil {
			return err
		}
	}
	if err := s.send(&chunk); err != nil {
		return err
	}
	if chunk.IsLastChunk() {
		<-s.ended
	}
	return nil
}
