package conn

import (
	"bufio"
	"bytes"
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"
)

// recorder is a socket that only takes writes.
type recorder struct {
	net.Conn

	written bytes.Buffer
}

func (r *recorder) Write(p []byte) (int, error) { return r.written.Write(p) }

// exchange returns what a dialler sends, and what it makes of an answer.
func exchange(request Request, answer []byte) (sent []byte, greeting Greeting, err error) {
	var socket recorder
	greeting, err = upgrade(&socket, bufio.NewReader(bytes.NewReader(answer)), "member:1", request)
	return socket.written.Bytes(), greeting, err
}

func parseSent(sent []byte) (Request, bool) {
	get, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(sent)))
	if err != nil {
		return Request{}, false
	}
	request, refusal := ParseRequest(get)
	return request, refusal == nil
}

func FuzzUpgradeRequest(f *testing.F) {
	sent, _, _ := exchange(Request{Endpoint: Session, ClusterID: "c", Group: "g", From: 1, Replica: 2, Principal: "a b\n"}, nil)
	f.Add(sent)
	f.Fuzz(func(t *testing.T, sent []byte) {
		request, ok := parseSent(sent)
		if !ok {
			return
		}
		request.Endpoint, request.From = Session, max(request.From, 1) // as when a member passes it on
		sent, _, _ = exchange(request, nil)
		if again, ok := parseSent(sent); !ok || again != request || request.Group == "" {
			t.Fatalf("%#v is passed on as %#v", request, again)
		}
	})
}

func FuzzUpgradeAnswer(f *testing.F) {
	f.Add([]byte("HTTP/1.1 101 Switching Protocols\r\nLockstep-Members: a:1,b:1\r\nLockstep-Cluster: c\r\n\r\n"))
	f.Add([]byte("HTTP/1.1 421 Misdirected\r\nLockstep-Members: a:1\r\nLockstep-Leader: b:1\r\nContent-Length: 2\r\n\r\nno"))
	f.Add([]byte("HTTP/1.0 400 Bad Request\r\n\r\nHTTPS"))
	f.Fuzz(func(t *testing.T, answer []byte) {
		_, greeting, err := exchange(Request{Endpoint: Session}, answer)
		statusLine, _, _ := strings.Cut(string(answer), "\n")
		if err == nil && (!strings.Contains(statusLine, "101") || len(greeting.Members) == 0) {
			t.Fatalf("accepted, with %+v", greeting)
		}
		if refusal, ok := errors.AsType[*Refusal](err); ok && len(greeting.Members) == 0 && strings.ContainsAny(refusal.Reason, "\n\x1b") {
			t.Fatalf("a stranger's text is not quoted: %q", refusal.Reason)
		}
	})
}

func FuzzAddress(f *testing.F) {
	for _, typed := range []string{" Host:09001\n", "[::1%Lo]:1", ":1", "http://a:1"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		address, err := CleanAddress(typed)
		if err != nil {
			return
		}
		// Lists of addresses are joined with commas, and travel in headers.
		if again, err := CleanAddress(address); err != nil || again != address || strings.ContainsAny(address, ", =/@\r\n") {
			t.Fatalf("it is cleaned to %q, and then to %q: %v", address, again, err)
		}
	})
}
