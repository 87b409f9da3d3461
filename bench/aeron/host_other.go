//go:build !linux

package aeron

func evict(string) {}

func pin(int, []int) error { return nil }
