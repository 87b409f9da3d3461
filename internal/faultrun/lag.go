package faultrun

import "time"

// measureLag returns a function that says for how much of the time until it is called
// this process was kept waiting for a processor. The proxies wait with it, so on a
// starved machine every link is slower than an election, and no cluster can recover.
func measureLag() (stop func() (share float64)) {
	const interval = 50 * time.Millisecond
	stopped, result := make(chan struct{}), make(chan float64)
	go func() {
		for began, naps := time.Now(), 0; ; naps++ {
			select {
			case <-time.After(interval):
			case <-stopped:
				result <- 1 - float64(naps)*float64(interval)/float64(time.Since(began))
				return
			}
		}
	}()
	return func() float64 {
		close(stopped)
		return <-result
	}
}
