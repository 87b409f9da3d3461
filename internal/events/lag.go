package events

import "slices"

// storedLags is how many times MaxLag all topics together may hold.
const storedLags = 4

// limitTopic brings t back under MaxLag, by ending the streams that need its oldest events.
func (h *Hub) limitTopic(t *topic) {
	var newestDropped uint64
	for size, i := t.size, 0; size > h.MaxLag; i++ {
		size -= t.events[i].size()
		newestDropped = t.events[i].number
	}
	var finished []*subscription
	for _, s := range t.needing(newestDropped) {
		if s.until == unbounded {
			s.stream.lagged()
		} else {
			finished = append(finished, s)
		}
	}
	h.splitOff(t, finished)
	h.trim(t)
}

// splitOff moves finished subscriptions, with their events, to a part of their
// own. They are not behind on what was published after they ended.
func (h *Hub) splitOff(t *topic, finished []*subscription) {
	if len(finished) == 0 {
		return
	}
	part, until := h.topic(Topic{Owner: t.key.Owner, Name: t.key.Name, splitAt: h.last}), uint64(0)
	for _, s := range finished {
		s.topic, until = part, max(until, s.until)
	}
	part.subscriptions = finished
	for _, e := range t.events[:firstAbove(t.events, until)] {
		h.add(part, e)
	}
	t.subscriptions = slices.DeleteFunc(t.subscriptions, func(s *subscription) bool { return s.topic == part })
	h.markDirty(part)
}

// limitAll ends the streams that need the oldest events of any topic, until there
// is room for many more. The order in which it visits topics does not matter.
func (h *Hub) limitAll() {
	for {
		oldest := h.last
		for _, t := range h.topics {
			if h.trim(t); len(t.events) > 0 {
				oldest = min(oldest, t.events[0].number)
			}
		}
		if h.size <= (storedLags-1)*h.MaxLag {
			return
		}
		for _, t := range h.topics {
			h.markDirty(t)
			for _, s := range t.needing(oldest + (h.last-oldest)/4) {
				s.stream.lagged()
			}
		}
	}
}

// needing returns the subscriptions with an unread event up to number.
func (t *topic) needing(number uint64) (subscriptions []*subscription) {
	for _, s := range t.subscriptions {
		if unread := s.eventsAfter(0); len(unread) > 0 && unread[0].number <= number {
			subscriptions = append(subscriptions, s)
		}
	}
	return subscriptions
}
