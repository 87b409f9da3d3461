package events

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/seeded"
)

// naiveStream gets a copy of each event of its topics.
type naiveStream struct {
	real       *Stream
	subscribed map[Topic]bool
	unread     []string
}

func (s *naiveStream) check(t *rapid.T) (numbers []uint64) {
	var got []string
	for number, payload := range s.real.After(0) {
		got, numbers = append(got, string(payload)), append(numbers, number)
	}
	if !slices.Equal(got, s.unread) {
		t.Fatalf("the stream holds %v, not %v", got, s.unread)
	}
	return numbers
}

func TestStreamsAgreeWithACopyPerSubscriber(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		hub := NewHub(func(uint64) {})
		hub.MaxLag = 1 << 30
		var streams []*naiveStream
		for session := range uint64(3) {
			streams = append(streams, &naiveStream{real: hub.NewStream(session), subscribed: map[Topic]bool{}})
		}
		for step := range 150 {
			s := streams[rapid.IntRange(0, 2).Draw(t, "stream")]
			topic := Topic{Name: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "topic")}
			switch numbers := s.check(t); rapid.IntRange(0, 6).Draw(t, "operation") {
			case 0:
				s.real.Subscribe(topic)
				s.subscribed[topic] = true
			case 1:
				s.real.Unsubscribe(topic)
				s.subscribed[topic] = false
			case 2:
				if n := rapid.IntRange(0, len(numbers)).Draw(t, "read"); n > 0 {
					s.real.MarkRead(numbers[n-1])
					s.unread = s.unread[n:]
				}
			case 3:
				hub.Settle()
			default:
				hub.Publish(topic, fmt.Append(nil, step))
				for _, s := range streams {
					if s.subscribed[topic] {
						s.unread = append(s.unread, fmt.Sprint(step))
					}
				}
			}
		}
		for _, s := range streams {
			s.check(t)
			s.real.Discard()
		}
		if hub.Settle(); len(hub.topics) != 0 {
			t.Fatalf("%d topics outlive their streams", len(hub.topics))
		}
	})
}

func TestAnEventIsStoredOnceAndOnlyTheLaggardIsEnded(t *testing.T) {
	hub, topic := NewHub(func(uint64) {}), Topic{Name: "news"}
	hub.MaxLag = 10_000
	streams := make([]*Stream, 100)
	for i := range streams {
		streams[i] = hub.NewStream(uint64(i))
		streams[i].Subscribe(topic)
	}
	for published := 1; published <= 20; published++ {
		hub.Publish(topic, make([]byte, 952)) // 1,000 with its overhead
		if size := hub.topics[topic].size; published <= 10 && size != int64(published)*1000 {
			t.Fatalf("%d events take %d bytes", published, size)
		}
		for _, s := range streams[1:] {
			s.MarkRead(hub.last)
		}
		hub.Settle()
		if lagged := streams[0].End() == fb.StreamEndLagged; lagged != (published > 10) || streams[1].End() != fb.StreamEndOpen {
			t.Fatalf("after %d events the ends are %v and %v", published, streams[0].End(), streams[1].End())
		}
	}
	if size := hub.topics[topic].size; size != 0 {
		t.Fatalf("%d bytes are held for nobody", size)
	}
}

func TestAFinishedSubscriptionIsNotBehindOnLaterEvents(t *testing.T) {
	hub, topic := NewHub(func(uint64) {}), Topic{Name: "news"}
	hub.MaxLag = 10_000
	finished, reader := hub.NewStream(1), hub.NewStream(2)
	finished.Subscribe(topic)
	reader.Subscribe(topic)
	hub.Publish(topic, []byte("mine"))
	finished.Unsubscribe(topic)
	for range 100 {
		hub.Publish(topic, make([]byte, 952))
		reader.MarkRead(hub.last)
		hub.Settle()
	}
	var unread []string
	for _, payload := range finished.After(0) {
		unread = append(unread, string(payload))
	}
	if finished.End() != fb.StreamEndOpen || fmt.Sprint(unread) != "[mine]" || hub.size > 100 {
		t.Fatalf("the end is %v, %q are unread, and %d bytes are held", finished.End(), unread, hub.size)
	}
}

func TestAllTopicsTogetherAreBoundedAndAReaderIsSpared(t *testing.T) {
	hub := NewHub(func(uint64) {})
	hub.MaxLag = 10_000
	reader := hub.NewStream(1)
	for i := range 100 {
		topic := Topic{Name: fmt.Sprint(i)}
		hub.NewStream(2).Subscribe(topic)
		reader.Subscribe(topic)
		hub.Publish(topic, make([]byte, 952))
		reader.MarkRead(hub.last)
		if hub.Settle(); hub.size > storedLags*hub.MaxLag || reader.End() != fb.StreamEndOpen {
			t.Fatalf("%d bytes are held, and the reader's end is %v", hub.size, reader.End())
		}
	}
}
