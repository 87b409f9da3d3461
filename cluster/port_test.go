package cluster_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/codec/wire"
	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/conn"
	"github.com/lockstep/lockstep/internal/testnodes"
)

// rawSocket connects to member 1, and upgrades if endpoint is given.
func rawSocket(t *testing.T, nodes *testnodes.Cluster, endpoint conn.Endpoint) net.Conn {
	t.Helper()
	var socket net.Conn
	var err error
	if endpoint == "" {
		socket, err = net.Dial("tcp", nodes.Addresses[0])
	} else {
		socket, _, err = conn.Dial(nodes.Ctx, nodes.Addresses[0], nil, conn.Request{Endpoint: endpoint, From: 1, Replica: 1, ClusterID: nodes.Status(1).ClusterID})
	}
	testnodes.Equal(t, err, nil)
	deadline, _ := nodes.Ctx.Deadline()
	testnodes.Equal(t, socket.SetDeadline(deadline), nil)
	t.Cleanup(func() { _ = socket.Close() })
	return socket
}

func awaitHangUp(t *testing.T, socket net.Conn) {
	t.Helper()
	if _, err := io.ReadAll(socket); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the member kept the connection")
	}
}

func frame(header wire.Header, body []byte) []byte {
	var frames wire.Frames
	frames.Add(header, body)
	return frames.Take()
}

var endpoints = []conn.Endpoint{"", conn.Session, conn.Query, conn.StaleQuery, conn.RaftMessages, conn.RaftSnapshot}

func TestJunkOnThePortDisturbsNobody(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	c, junk := nodes.Dial(), make([]byte, 2000)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(junk)
	for _, endpoint := range endpoints {
		for _, sent := range [][]byte{junk, frame(&fb.WelcomeT{}, nil), frame(&fb.RaftT{}, junk), frame(&fb.QueriesT{}, bytes.Repeat([]byte{0xff}, 20))} {
			socket := rawSocket(t, nodes, endpoint)
			_, _ = socket.Write(append(sent[:len(sent):len(sent)], "\r\n\r\n"...))
			awaitHangUp(t, socket)
		}
	}
	testnodes.Equal(t, c.Do("add 1"), "1")
}

func TestAForeignClientIsToldWhatItDidWrong(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	c := nodes.Dial()
	hello := func(secret byte) []byte { return frame(&fb.HelloT{Secret: bytes.Repeat([]byte{secret}, 32)}, nil) }
	for want, sent := range map[string][]byte{
		"must have 32 bytes":             frame(&fb.HelloT{}, nil),
		"it expired or was closed":       frame(&fb.HelloT{Session: c.SessionID(), Secret: make([]byte, 32)}, nil),
		"and the limits are":             append(hello(1), frame(&fb.RequestsT{}, make([]byte, 2<<20))[:8]...),
		"malformed or oversized message": append(hello(2), frame(&fb.RequestsT{}, wire.AppendRecord(nil, wire.Message, make([]byte, 2<<20))[:100])...),
	} {
		socket := rawSocket(t, nodes, conn.Session)
		_, _ = socket.Write(sent)
		said := ""
		for reader := wire.NewFrameReader(socket, 1<<20); said == ""; {
			header, _, err := reader.Read()
			testnodes.Equal(t, err, nil)
			switch header := header.(type) {
			case *fb.RefusalT:
				said = header.Reason
			case *fb.ClosedT:
				said = header.Reason
			}
		}
		if !strings.Contains(said, want) {
			t.Errorf("want %q, got %q", want, said)
		}
	}
	testnodes.Equal(t, c.Do("add 1"), "1")
}

func TestAnotherProtocolClusterOrGroupIsRefusedByName(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	nodes.Dial()
	for want, request := range map[string]string{
		`speaks protocol lockstep/1, not "lockstep/2"`: "session HTTP/1.1\r\nUpgrade: lockstep/2",
		`not "other"`:            "session HTTP/1.1\r\nUpgrade: lockstep/1\r\nLockstep-Cluster: other",
		`not ""`:                 "raft/messages HTTP/1.1\r\nUpgrade: lockstep/1",
		`no such group: "books"`: "query HTTP/1.1\r\nUpgrade: lockstep/1\r\nLockstep-Group: books",
	} {
		socket := rawSocket(t, nodes, "")
		_, _ = io.WriteString(socket, "GET /lockstep/"+request+"\r\nHost: localhost\r\n\r\n")
		response, err := http.ReadResponse(bufio.NewReader(socket), nil)
		testnodes.Equal(t, err, nil)
		reason, _ := io.ReadAll(response.Body)
		if _ = response.Body.Close(); !strings.Contains(string(reason), want) {
			t.Errorf("want %q, got %s: %s", want, response.Status, reason)
		}
	}
}

func TestStalledConnectionsAreClosedAndDisturbNobody(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{})
	nodes.Dial()
	var stalled []net.Conn
	for _, endpoint := range endpoints {
		socket := rawSocket(t, nodes, endpoint)
		_, _ = socket.Write([]byte("GET"))
		stalled = append(stalled, socket)
	}
	testnodes.Equal(t, nodes.Dial().Do("add 1"), "1")
	for _, socket := range stalled {
		awaitHangUp(t, socket)
	}
}

func TestTooManyClientsAreRefusedAndMembersStillConnect(t *testing.T) {
	t.Parallel()
	nodes := testnodes.Run(t, 1, cluster.Config{MaxConnections: 2})
	first, second := nodes.Dial(), nodes.Dial()
	if _, err := client.Dial(nodes.Ctx, nodes.Addresses); err == nil || !strings.Contains(err.Error(), "limit of 2 connections") {
		t.Fatal(err)
	}
	rawSocket(t, nodes, conn.RaftMessages)
	testnodes.Equal(t, first.Do("add 1")+second.Do("add 1"), "12")
}
