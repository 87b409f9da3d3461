package rig

import (
	"os/exec"
	"syscall"
)

// Tethered ends a program that does not watch its input, should this process be killed.
func Tethered(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}
