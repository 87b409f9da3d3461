package cluster_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync"
)

// hosts maps the made-up names that resolve to their IPv4 addresses.
var hosts sync.Map

// The package's tests resolve names in their own process, and no query leaves it.
func init() {
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go serveName(far)
		return near, nil
	}}
}

// serveName answers one query, framed as DNS is over TCP.
func serveName(c net.Conn) {
	const headerSize, typeA, noSuchName = 12, 1, 3
	defer func() { _ = c.Close() }()
	var size uint16
	if binary.Read(c, binary.BigEndian, &size) != nil {
		return
	}
	query := make([]byte, size)
	if _, err := io.ReadFull(c, query); err != nil {
		return
	}
	nameEnd := headerSize + bytes.IndexByte(query[headerSize:], 0)
	var labels []string
	for name := query[headerSize:nameEnd]; len(name) > 0; name = name[1+name[0]:] {
		labels = append(labels, string(name[1:1+name[0]]))
	}
	// The id, the flags of an authoritative answer, and the one question.
	answer := append([]byte{query[0], query[1], 0x85, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[headerSize:nameEnd+5]...)
	known, _ := hosts.Load(strings.Join(labels, "."))
	if ip, ok := known.(net.IP); !ok {
		answer[3] |= noSuchName
	} else if query[nameEnd+2] == typeA {
		answer[7] = 1 // a record for the question's name, not to be cached
		answer = append(append(answer, 0xc0, headerSize, 0, typeA, 0, 1, 0, 0, 0, 0, 0, 4), ip.To4()...)
	}
	_, _ = c.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(answer))), answer...)) // the asker may have left
}
