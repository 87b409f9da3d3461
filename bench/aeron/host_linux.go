package aeron

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// evict drops a file's clean pages from the page cache, and starts writing its dirty ones.
func evict(path string) {
	if file, err := os.Open(path); err == nil {
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // it is only advice
		_ = file.Close()
	}
}

// pin gives the leader one core and the other processes the second, if there are
// exactly two. With more, sharing one would only hold the others back.
func pin(leader int, others []int) error {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil || allowed.Count() != 2 {
		return err
	}
	var cores []int
	for core := 0; len(cores) < 2; core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	err := pinProcess(leader, cores[0])
	for _, pid := range others {
		err = errors.Join(err, pinProcess(pid, cores[1]))
	}
	return err
}

func pinProcess(pid, core int) error {
	var set unix.CPUSet
	set.Set(core)
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name()) // the names are thread ids
		if err := unix.SchedSetaffinity(id, &set); err != nil && !errors.Is(err, unix.ESRCH) {
			return err
		}
	}
	return err
}
