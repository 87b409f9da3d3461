//go:build !linux

package sandbox

import "syscall"

// dieWithParent has no means outside Linux, where only Close ends the servers.
func dieWithParent(*syscall.SysProcAttr, syscall.Signal) {}
