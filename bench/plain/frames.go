package plain

import (
	"bufio"
	"encoding/binary"
	"net"
	"sync"
)

// A frame is a 32-bit length and that many bytes.
const (
	headerSize     = 4
	readBufferSize = 256 << 10
)

// frameWriter sends whatever has gathered in one write, and never waits for more.
// The client's window bounds what can gather.
type frameWriter struct {
	mutex   sync.Mutex
	pending []byte
	wake    chan struct{}
}

// newFrameWriter writes to socket until a write fails or done is closed.
func newFrameWriter(socket net.Conn, done <-chan struct{}) *frameWriter {
	w := &frameWriter{wake: make(chan struct{}, 1)}
	go func() {
		var batch []byte
		for {
			select {
			case <-w.wake:
			case <-done:
				return
			}
			w.mutex.Lock()
			batch, w.pending = w.pending, batch[:0]
			w.mutex.Unlock()
			if _, err := socket.Write(batch); err != nil {
				return // the reader reports it
			}
		}
	}()
	return w
}

func (w *frameWriter) write(msg []byte) {
	w.mutex.Lock()
	first := len(w.pending) == 0
	w.pending = append(binary.LittleEndian.AppendUint32(w.pending, uint32(len(msg))), msg...)
	w.mutex.Unlock()
	if first {
		notify(w.wake)
	}
}

func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// readFrames calls handle with each frame, which is valid during the call, and
// says whether it is the last of its size that has arrived so far.
func readFrames(socket net.Conn, handle func(msg []byte, last bool) error) error {
	in := bufio.NewReaderSize(socket, readBufferSize)
	for {
		header, err := in.Peek(headerSize)
		if err != nil {
			return err
		}
		frame, err := in.Peek(headerSize + int(binary.LittleEndian.Uint32(header)))
		if err != nil {
			return err
		}
		if err := handle(frame[headerSize:], in.Buffered() < 2*len(frame)); err != nil {
			return err
		}
		_, _ = in.Discard(len(frame)) // it is buffered
	}
}
