package sandbox

import "syscall"

// dieWithParent keeps a server from outliving even a parent that is killed outright.
func dieWithParent(attributes *syscall.SysProcAttr, signal syscall.Signal) {
	attributes.Pdeathsig = signal
}
