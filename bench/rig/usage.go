package rig

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// CPUPercent watches the members for d, and returns what they used together, as
// a percentage of one core. It needs Linux.
func (r *Rig) CPUPercent(ctx context.Context, d time.Duration) (float64, error) {
	before, err := r.cpuTime()
	if err != nil {
		return 0, err
	}
	started := time.Now()
	if err := Sleep(ctx, d); err != nil {
		return 0, err
	}
	after, err := r.cpuTime()
	return 100 * float64(after-before) / float64(time.Since(started)), err
}

// cpuTime reads the processes' CPU clocks, since /proc counts only in hundredths of a second.
func (r *Rig) cpuTime() (total time.Duration, err error) {
	for _, id := range r.IDs() {
		var used unix.Timespec
		clock := int32(^r.PID(id)<<3 | 2) // as clock_getcpuclockid makes it
		if err := unix.ClockGettime(clock, &used); err != nil {
			return 0, fmt.Errorf("reading the CPU time of node %d: %w", id, err)
		}
		total += time.Duration(used.Nano())
	}
	return total, nil
}

// PeakMiB is the most resident memory that any member's process has had. It needs Linux.
func (r *Rig) PeakMiB() (peak float64, err error) {
	for _, id := range r.IDs() {
		kiB, err := r.Proc(id, "status", "VmHWM")
		if err != nil {
			return 0, err
		}
		peak = max(peak, kiB/1024)
	}
	return peak, nil
}

// Proc reads a number from one of a member's files in /proc.
func (r *Rig) Proc(id int, file, field string) (value float64, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", r.PID(id), file))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), field+":")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		return 0, fmt.Errorf("reading %s of node %d: %w", field, id, err)
	}
	return value, nil
}
