package member

import (
	"os/exec"
	"runtime"
	"syscall"
)

// startTied starts a process that dies with the runner, even if it is paused.
// Linux sends the signal when the forking thread ends, so that is held until exited.
func startTied(cmd *exec.Cmd, exited <-chan struct{}) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			<-exited
		}
	}()
	return <-started
}
