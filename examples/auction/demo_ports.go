package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// The system gives outgoing connections ports from 32768 up. Below that, none can
// take the port of a node while it is down.
const (
	lowestPort = 10000
	portLimit  = 32768
)

// freePorts returns the first of n consecutive ports that nothing listens on.
func freePorts(n int) (first int, err error) {
	for range 100 {
		first = lowestPort + rand.IntN(portLimit-lowestPort-n)
		if err = tryPorts(first, n); err == nil {
			return first, nil
		}
	}
	return 0, fmt.Errorf("found no free ports: %w", err)
}

func tryPorts(first, n int) error {
	for port := first; port < first+n; port++ {
		listener, err := net.Listen("tcp", loopback(port))
		if err != nil {
			return err
		}
		if err := listener.Close(); err != nil {
			return err
		}
	}
	return nil
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
