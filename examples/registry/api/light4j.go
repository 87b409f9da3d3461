package api

import (
	"bytes"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/examples/registry/schema"
)

// holdTime is ample for a lookup, even the first that a JVM makes.
const holdTime = 2 * time.Second

// fromLight4j recognizes that client, which does not name itself, by its way of ending a subscription.
func fromLight4j(r *http.Request, subscription []byte) bool {
	return r.UserAgent() == "" && (bytes.HasSuffix(subscription, []byte("?")) || bytes.HasSuffix(subscription, []byte("&")))
}

// holder times one socket's pushes so that they do not deadlock light-4j's client.
//
// While that client has no instance for a key, each use of the key makes a lookup, and
// holds the key's lock until the answer comes. A push takes the same lock, on one of the
// client's eight I/O threads. If that is the thread that must read the answer, both wait for ever.
//
// Such a client needs no push, since it asks. So the push that would end its empty list is
// held, until a client that is using the key has filled the list by itself and stopped asking.
type holder struct {
	keys  map[schema.Key]*holding // those that light-4j subscribed to
	queue []*holding              // those with a frame, earliest first
}

type holding struct {
	filled bool   // the last push that was sent had an instance
	frame  []byte // the latest push, if one is held
	until  time.Time
}

func newHolder() *holder { return &holder{keys: map[schema.Key]*holding{}} }

func (h *holder) cover(key schema.Key) {
	if h.keys[key] == nil {
		h.keys[key] = &holding{}
	}
}

// admit returns the frames to send now, of the fresh pushes and of those held before.
func (h *holder) admit(fresh []push, now time.Time) (frames [][]byte) {
	for _, p := range fresh {
		switch k := h.keys[p.key]; {
		case k == nil:
			frames = append(frames, p.frame)
		case k.filled:
			frames, k.filled = append(frames, p.frame), hasInstances(p.frame)
		case k.frame != nil:
			k.frame = p.frame
		case hasInstances(p.frame):
			k.frame, k.until = p.frame, now.Add(holdTime)
			h.queue = append(h.queue, k)
		default: // an empty list, which would find the client asking however long it was held
		}
	}
	for ; len(h.queue) > 0 && !h.queue[0].until.After(now); h.queue = h.queue[1:] {
		k := h.queue[0]
		frames, k.filled, k.frame = append(frames, k.frame), hasInstances(k.frame), nil
	}
	return frames
}

// due yields when a held push may be sent.
func (h *holder) due() <-chan time.Time {
	if len(h.queue) == 0 {
		return nil
	}
	return time.After(time.Until(h.queue[0].until))
}

func hasInstances(frame []byte) bool { return !bytes.HasSuffix(frame, []byte(":[]}")) }
