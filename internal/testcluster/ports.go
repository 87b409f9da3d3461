package testcluster

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// maxClaims is far more addresses than a process uses at once.
const maxClaims = 512

// claims are UDP sockets on the ports last handed out. They keep other test
// processes from picking a port whose member has not started yet, or is down.
var claims struct {
	sync.Mutex
	held []net.PacketConn
}

// FreeAddresses returns loopback addresses that nothing listens on. They are
// below the range of outgoing ports, so one stays free while its member is down.
func FreeAddresses(n int) (addresses []string) {
	claims.Lock()
	defer claims.Unlock()
	for len(addresses) < n {
		address := "127.0.0.1:" + strconv.Itoa(10_000+rand.IntN(22_000))
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		if claims.held = append(claims.held, claim); len(claims.held) > maxClaims {
			_ = claims.held[0].Close()
			claims.held = claims.held[1:]
		}
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
