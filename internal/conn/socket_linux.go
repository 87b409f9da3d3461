package conn

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// tuned returns a socket that is quicker for frames, or else the same one.
func tuned(socket net.Conn) net.Conn {
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return socket
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return socket
	}
	// Between processes of one host there is no link to congest, yet BBR, a common
	// default, would set a timer for every few packets. If this fails, that serves.
	if peer, ok := tcp.RemoteAddr().(*net.TCPAddr); ok && peer.IP.IsLoopback() {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") })
	}
	return quietSocket{socket, raw}
}

// quietSocket reads and writes without telling the scheduler of the system call,
// which cannot block. Telling it wakes the runtime's monitor thread, whose polling
// then competes with the next message for a core. Waits and deadlines are as usual.
type quietSocket struct {
	net.Conn

	raw syscall.RawConn
}

func (s quietSocket) Read(p []byte) (int, error) {
	n, err := transfer(s.raw.Read, unix.SYS_READ, "read", p)
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

func (s quietSocket) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = transfer(s.raw.Write, unix.SYS_WRITE, "write", p[written:])
		written += n
	}
	return written, err
}

func transfer(whenReady func(func(uintptr) bool) error, call uintptr, name string, p []byte) (int, error) {
	var n uintptr
	var errno syscall.Errno
	err := whenReady(func(fd uintptr) (done bool) {
		for errno = unix.EINTR; errno == unix.EINTR; {
			n, _, errno = unix.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		}
		return errno != unix.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, os.NewSyscallError(name, errno)
	default:
		return int(n), nil
	}
}
