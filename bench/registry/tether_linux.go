package registry

import (
	"os/exec"
	"syscall"
)

// tethered ends a program that does not watch its input, should this process be killed.
func tethered(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}
