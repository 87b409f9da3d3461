package egress

import (
	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/events"
	"github.com/lockstep/lockstep/internal/machine"
)

type streamPosition struct {
	sent  uint64 // an event number
	ended bool
	seen  uint64 // the last pass in which the session had this stream
}

func (d *delivery) collectStreams(s *machine.Session) (more bool) {
	d.pass++
	for id, stream := range s.Streams() {
		position := d.streams[id]
		if position == nil {
			position = &streamPosition{}
			d.streams[id] = position
		}
		position.seen = d.pass
		if !position.ended && (d.frames.Len() >= maxWriteSize || d.collectEvents(id, stream, position)) {
			more = true
		}
	}
	for id, position := range d.streams {
		if position.seen != d.pass {
			delete(d.streams, id)
		}
	}
	return more
}

func (d *delivery) collectEvents(id uint64, stream *events.Stream, position *streamPosition) (more bool) {
	body, size := d.events[:0], 0
	for number, event := range stream.After(position.sent) {
		if more = size >= wire.MaxChunkSize; more {
			break
		}
		body = wire.AppendRecord(body, wire.Event, event)
		size += wire.EventSize(event)
		position.sent = number
	}
	header := fb.EventsT{Stream: id, Last: position.sent}
	if !more {
		header.End = stream.End()
	}
	if position.ended = header.End != fb.StreamEndOpen; position.ended || len(body) > 0 {
		d.frames.Add(new(header), body)
	}
	if cap(body) <= maxWriteSize {
		d.events = body
	}
	return more
}
