//go:build !linux

package rig

import "os/exec"

// Tethered does nothing but on Linux.
func Tethered(cmd *exec.Cmd) *exec.Cmd { return cmd }
