//go:build !linux

package member

import "os/exec"

// startTied has no parent-death signal here, so a paused member outlives a killed runner.
func startTied(cmd *exec.Cmd, _ <-chan struct{}) error { return cmd.Start() }
