//go:build !linux

package conn

import "net"

func tuned(socket net.Conn) net.Conn { return socket }
