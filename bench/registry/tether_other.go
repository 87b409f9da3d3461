//go:build !linux

package registry

import "os/exec"

func tethered(cmd *exec.Cmd) *exec.Cmd { return cmd }
