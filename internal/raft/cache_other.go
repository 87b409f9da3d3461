//go:build !linux

package raft

import "os"

func uncache(*os.File) {}
