package testcluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
)

const (
	// The system gives outgoing connections ports from 32768 up.
	lowestPort, ports = 10_000, 22_000
	// maxClaims is far more addresses than a process uses at once.
	maxClaims   = 512
	maxRefusals = 1000
)

// claims are UDP sockets on the ports last handed out. They keep other test
// processes from picking a port whose member has not started yet, or is down.
var claims struct {
	sync.Mutex
	held []net.PacketConn
}

// FreeAddresses returns loopback addresses that nothing listens on, with consecutive ports. They are
// below the range of outgoing ports, so one stays free while its member is down. It panics if it finds none.
func FreeAddresses(n int) (addresses []string) {
	claims.Lock()
	defer claims.Unlock()
	for first, refusals := 0, 0; len(addresses) < n; {
		if len(addresses) == 0 {
			first = lowestPort + rand.IntN(ports)
		}
		address := "127.0.0.1:" + strconv.Itoa(first+len(addresses))
		addresses = append(addresses, address)
		if err := claim(address); err != nil {
			if refusals++; refusals == maxRefusals {
				panic(fmt.Errorf("found no free port on loopback: %w", err))
			}
			addresses = nil
		}
	}
	return addresses
}

func claim(address string) error {
	socket, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	if claims.held = append(claims.held, socket); len(claims.held) > maxClaims {
		_ = claims.held[0].Close()
		claims.held = claims.held[1:]
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}

// FreeUDPAddresses is FreeAddresses for a server that listens by UDP, which a claim would be in the way of.
func FreeUDPAddresses(n int) []string {
	addresses := FreeAddresses(n)
	claims.Lock()
	defer claims.Unlock()
	claims.held = slices.DeleteFunc(claims.held, func(claim net.PacketConn) bool {
		return slices.Contains(addresses, claim.LocalAddr().String()) && claim.Close() == nil
	})
	return addresses
}
