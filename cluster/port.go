package cluster

import (
	"bytes"
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"math"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/conn"
)

const (
	httpTimeout = 5 * time.Second
	// writeTimeout frees the place of a caller that never reads. Admins and members have none.
	writeTimeout  = 20 * time.Second
	idleTimeout   = time.Minute
	maxHeaderSize = 16 << 10
	// maxRaftConnections is many times what members need. They are counted apart,
	// so that clients cannot crowd members out.
	maxRaftConnections = 256
)

// port is a member's one listening socket, and the limits on what comes through it.
type port struct {
	listener net.Listener
	server   *http.Server
	life     context.Context
	endLife  context.CancelFunc

	clients, members chan struct{} // hold a token for each upgraded connection

	mu       sync.Mutex
	maxPlain int
	byConn   map[net.Conn]*list.Element // all that are not upgraded; nil during a request
	resting  list.List                  // least recently used first
}

func listen(config Config, credentials *access.Credentials, logger zerolog.Logger) (*port, error) {
	address, err := net.ResolveTCPAddr("tcp", config.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w: give an address of this host", config.Listen, err)
	}
	if !address.IP.IsLoopback() && !config.Insecure && credentials == nil {
		return nil, fmt.Errorf("%s is not a loopback address, and anyone who reached it could read and change everything: "+
			"use 127.0.0.1, or --tls (Config.TLS) or, on a network that you trust, --insecure (Config.Insecure)", config.Listen)
	}
	listener, err := net.ListenTCP("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is in use: stop what listens there, or choose another port", config.Listen)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: give an address of this host, with a port that this user may use", err)
	}
	p := &port{
		listener: listener,
		clients:  make(chan struct{}, config.MaxConnections),
		members:  make(chan struct{}, maxRaftConnections),
		maxPlain: min(8192, openFileLimit()/4),
		byConn:   map[net.Conn]*list.Element{},
	}
	if credentials != nil {
		p.listener = tls.NewListener(gatheringListener{listener}, credentials.Server())
	}
	p.life, p.endLife = context.WithCancel(context.Background())
	p.server = &http.Server{
		ReadTimeout:    httpTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderSize,
		ConnState:      p.track,
		ErrorLog:       log.New(debugWriter{logger}, "", 0),
	}
	return p, nil
}

type gatheringListener struct{ net.Listener }

func (l gatheringListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return conn.Gathering(socket), nil
}

// debugWriter keeps what strangers can cause, such as failed handshakes, from filling the log.
type debugWriter struct{ log zerolog.Logger }

func (w debugWriter) Write(line []byte) (int, error) {
	level := zerolog.DebugLevel
	if bytes.Contains(line, []byte("panic")) {
		level = zerolog.ErrorLevel
	}
	w.log.WithLevel(level).Msg(string(bytes.TrimSpace(line)))
	return len(line), nil
}

// openFileLimit matters because a member that runs out cannot write its log.
func openFileLimit() int {
	limit := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it does not fail for this resource
	return int(min(limit.Cur, math.MaxInt32))
}

func (p *port) serve(handler http.Handler) error {
	p.server.Handler = handler
	return fmt.Errorf("cannot accept connections: %w", p.server.Serve(p.listener))
}

// track makes room for a new connection by closing the stalest of those that are
// between requests, so that ones which never send any cannot lock anyone out.
func (p *port) track(socket net.Conn, state http.ConnState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if element := p.byConn[socket]; element != nil {
		p.resting.Remove(element)
	}
	switch state {
	case http.StateHijacked, http.StateClosed:
		delete(p.byConn, socket)
	case http.StateActive:
		p.byConn[socket] = nil
	default:
		p.byConn[socket] = p.resting.PushBack(socket)
	}
	if len(p.byConn) > p.maxPlain && p.resting.Len() > 0 {
		stalest, _ := p.resting.Remove(p.resting.Front()).(net.Conn)
		delete(p.byConn, stalest)
		go stalest.Close() //nolint:errcheck // TLS may wait for the peer, and nobody else needs to
	}
}

// upgrade hands the request's connection to serve, if there is room for it.
func (p *port) upgrade(w http.ResponseWriter, greeting conn.Greeting, fromMember bool, serve func(net.Conn)) *conn.Refusal {
	tokens := p.clients
	if fromMember {
		tokens = p.members
	}
	select {
	case tokens <- struct{}{}:
		defer func() { <-tokens }()
	default:
		return conn.Refusef(conn.StatusTooMany, "the member has its limit of %d connections: close some, or raise the limit", cap(tokens))
	}
	if socket, err := conn.Accept(w, greeting); err == nil {
		defer context.AfterFunc(p.life, func() { _ = socket.Close() })()
		serve(socket)
	}
	return nil
}

func (p *port) close() {
	p.endLife()
	_ = p.server.Close()
	_ = p.listener.Close() // in case it was never served
}
