package aeron

import "fmt"

// Settings is one way to tune Aeron. The values that it leads to were the best
// found on two cores; on more, Aeron would give each agent a thread.
type Settings struct {
	// Synced syncs every write, which Aeron by default does not.
	Synced bool
	// Bulk favours throughput over latency.
	Bulk bool
	// Sleep lets idle threads back off and sleep, as Aeron's do by default.
	// Otherwise they only yield, which is faster and takes every core.
	Sleep bool
	// Window is the most messages in flight in a flood.
	Window int
}

const segmentSize = 64 << 20

func (s Settings) javaOptions() []string {
	mtu, term, receiveWindow, driverCycles, syncLevel := "8k", "1m", "512k", 1, 0
	if s.Bulk {
		mtu, term, receiveWindow, driverCycles = "63k", "4m", "2m", 16
	}
	if s.Synced {
		mtu, syncLevel = "63k", 1
	}
	options := []string{
		"-Xmx64m", "-XX:+UseSerialGC", "-XX:+PerfDisableSharedMem",
		"--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED", "--add-opens=java.base/java.util.zip=ALL-UNNAMED",
	}
	for name, value := range map[string]any{
		"agrona.disable.bounds.checks":          true,
		"aeron.mtu.length":                      mtu,
		"aeron.term.buffer.length":              term,
		"aeron.rcv.initial.window.length":       receiveWindow,
		"aeron.pre.touch.mapped.memory":         !s.Bulk,
		"aeron.socket.so_sndbuf":                "4m",
		"aeron.socket.so_rcvbuf":                "4m",
		"aeron.cluster.ingress.fragment.limit":  1024,
		"aeron.cluster.log.fragment.limit":      1024,
		"aeron.archive.segment.file.length":     segmentSize,
		"aeron.archive.control.mtu.length":      1408,
		"aeron.archive.file.sync.level":         syncLevel,
		"aeron.archive.catalog.file.sync.level": syncLevel,
		"aeron.cluster.file.sync.level":         syncLevel,
		"bench.archive.thread":                  s.Synced,
		"bench.driver.cycles":                   driverCycles,
		"bench.yield":                           !s.Sleep,
	} {
		options = append(options, fmt.Sprintf("-D%s=%v", name, value))
	}
	return options
}
