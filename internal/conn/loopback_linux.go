package conn

import (
	"net"

	"golang.org/x/sys/unix"
)

// unpace turns off pacing between processes of one host, where there is no link
// to congest. BBR, a common default, would set a timer for every few packets.
func unpace(socket net.Conn) {
	tcp, isTCP := socket.(*net.TCPConn)
	peer, _ := socket.RemoteAddr().(*net.TCPAddr)
	if !isTCP || peer == nil || !peer.IP.IsLoopback() {
		return
	}
	if raw, err := tcp.SyscallConn(); err == nil { // if anything fails, the default serves
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") })
	}
}
