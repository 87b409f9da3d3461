package gateway

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/coder/websocket"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/internal/sealed"
	"github.com/lockstep/lockstep/route"
)

const (
	// A browser cannot give a WebSocket headers. It offers subprotocol, and its
	// token, in base64url after tokenPrefix, as a second one.
	subprotocol = "lockstep"
	tokenPrefix = "bearer."

	pingInterval = 20 * time.Second
	// closeCodeBase is where the close codes for applications begin.
	closeCodeBase = 4000
)

var errGone = errors.New("the other end of the socket has gone, or does not read")

func (g *Gateway) socket(authenticate authenticator, handler route.SocketHandler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		from, err := identify(withOfferedToken(r), authenticate)
		if err == nil && !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
			w.Header().Set("Upgrade", "websocket")
			err = route.Errorf(http.StatusUpgradeRequired, "NOT_A_WEBSOCKET", "open this path as a WebSocket")
		}
		if err == nil {
			err = g.traffic.beginSocket()
		}
		if err != nil {
			g.fail(w, r, err)
			return
		}
		defer g.traffic.endSocket()
		// A browser cannot see why a handshake failed, so all later failures are close codes.
		if conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{subprotocol}}); err == nil {
			g.serveSocket(conn, r, from, handler)
		}
	})
}

func withOfferedToken(r *http.Request) *http.Request {
	for offer := range strings.SplitSeq(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), ",") {
		if encoded, found := strings.CutPrefix(strings.TrimSpace(offer), tokenPrefix); found {
			if token, err := base64.RawURLEncoding.DecodeString(encoded); err == nil {
				r.Header.Set("Authorization", "Bearer "+string(token))
			}
		}
	}
	return r
}

func (g *Gateway) serveSocket(conn *websocket.Conn, r *http.Request, from route.Caller, handler route.SocketHandler) {
	life, cut := context.WithCancel(g.life)
	defer cut()
	s := &socket{conn: conn, life: life, cut: cut, received: make(chan route.Message)}
	s.ctx, s.end = context.WithCancelCause(g.open)
	defer s.end(nil)
	context.AfterFunc(life, func() { _ = conn.CloseNow() }) // it is closed already, unless a write is stuck or the handler panicked
	conn.SetReadLimit(g.config.MaxMessageSize)
	arrived := make(chan route.Message)
	go s.read(arrived)
	go s.attend(arrived)

	r = r.WithContext(s.ctx)
	opening, cancel := context.WithTimeout(s.ctx, requestTimeout)
	defer cancel()
	err := g.pool.with(opening, from, forSocket, func(from route.Caller) error { return handler(s, r, from) })
	if s.ctx.Err() != nil && !errors.Is(err, client.ErrOutcomeUnknown) { // which must not pass for a refusal
		err = context.Cause(s.ctx)
	}
	s.end(nil)
	// Closing fails only if the other end has gone, or the reason had to be cut short.
	if err == nil {
		_ = conn.Close(websocket.StatusNormalClosure, "")
	} else if !errors.Is(err, errGone) {
		failure := g.explain(r, err)
		_ = conn.Close(websocket.StatusCode(closeCodeBase+failure.Status), failure.Code+": "+failure.Message)
	}
}

// socket implements [route.Socket].
type socket struct {
	sealed.Mark

	conn     *websocket.Conn
	received chan route.Message
	// ctx is the handler's. The connection is dropped when life ends: once the close has
	// been sent, or at cut.
	ctx, life context.Context
	end       context.CancelCauseFunc
	cut       context.CancelFunc
}

// read also takes in pongs and the close.
func (s *socket) read(arrived chan<- route.Message) {
	defer s.end(errGone)
	for {
		kind, data, err := s.conn.Read(s.life)
		if err != nil {
			return
		}
		select {
		case arrived <- route.Message{Data: data, Text: kind == websocket.MessageText}:
		case <-s.ctx.Done():
		}
	}
}

// attend passes messages on and pings, until the handler's context ends.
func (s *socket) attend(arrived <-chan route.Message) {
	defer close(s.received)
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	var message route.Message
	for in, out := arrived, chan route.Message(nil); ; {
		select {
		case message = <-in:
			in, out = nil, s.received
		case out <- message:
			in, out = arrived, nil
		case <-ticker.C:
			go s.write(s.conn.Ping) //nolint:errcheck // a failure ends the socket
		case <-s.ctx.Done():
			return
		}
	}
}

func (s *socket) Received() <-chan route.Message { return s.received }

func (s *socket) SendText(data []byte) error {
	if !utf8.Valid(data) { // a browser would drop the connection
		return s.SendBinary(data)
	}
	return s.write(func(ctx context.Context) error { return s.conn.Write(ctx, websocket.MessageText, data) })
}

func (s *socket) SendBinary(data []byte) error {
	return s.write(func(ctx context.Context) error { return s.conn.Write(ctx, websocket.MessageBinary, data) })
}

func (s *socket) write(send func(context.Context) error) error {
	if s.ctx.Err() == nil {
		// A bare timer costs far less than a context, which counts when one event goes to many sockets.
		defer time.AfterFunc(writeTimeout, s.cut).Stop()
		if send(context.Background()) == nil {
			return nil
		}
		s.end(errGone)
	}
	return context.Cause(s.ctx)
}
