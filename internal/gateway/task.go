package gateway

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/lockstep/lockstep/route"
)

const taskRestartPause = time.Second

func (r router) Go(task route.Task) {
	if task == nil {
		*r.faults = append(*r.faults, errors.New("cannot add a task: it is nil"))
		return
	}
	r.gateway.tasks = append(r.gateway.tasks, task)
}

// supervise runs a task until it succeeds or draining begins.
func (g *Gateway) supervise(task route.Task) {
	for {
		err := g.pool.with(g.open, route.Caller{}, forSocket, func(from route.Caller) (err error) {
			defer func() {
				if value := recover(); value != nil {
					err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
				}
			}()
			return task(g.open, from.Client)
		})
		if err == nil {
			return
		}
		select {
		case <-time.After(taskRestartPause):
			g.config.Log.Error().Err(err).Msg("a task of the routes failed and is starting again")
		case <-g.open.Done():
			return
		}
	}
}
