//go:build !linux

package conn

import "net"

func unpace(net.Conn) {}
