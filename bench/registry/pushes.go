package registry

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/report"
	"github.com/lockstep/lockstep/bench/rig"
)

const (
	// spreadAudience is how many subscribers a service has when they are spread.
	spreadAudience = 10
	changePause    = 5 * time.Millisecond
	// beatInterval is how often each instance sends a heartbeat, in the workload that has them.
	beatInterval = 10 * time.Second
)

func (t *trial) pushes(ctx context.Context) error {
	spread := min(t.services(), max(1, t.Subscribers/spreadAudience))
	if err := t.push(ctx, "push-spread", spread); err != nil {
		return err
	}
	if err := t.push(ctx, "push-all", 1); err != nil {
		return err
	}
	var stop atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for turn := range callers {
		group.Go(func() (err error) {
			for i := turn; err == nil && !stop.Load(); i += callers {
				due := start.Add(beatInterval * time.Duration(i) / time.Duration(t.Instances))
				for time.Until(due) > 0 && !stop.Load() {
					time.Sleep(min(time.Until(due), time.Second/10))
				}
				err = t.send(ctx, turn, t.heartbeat(i))
			}
			return err
		})
	}
	group.Go(func() error {
		defer stop.Store(true)
		return t.push(ctx, "push-beating", spread)
	})
	return group.Wait()
}

// audience is the subscribers of some services, and the one change that is on its way to them.
type audience struct {
	mark     atomic.Pointer[[]byte]
	arrivals chan time.Time
	sizes    []int // by service
}

// push deals the subscribers among so many services, changes those in turn, and times each
// change from before its request to its arrival at each subscriber.
func (t *trial) push(ctx context.Context, workload string, services int) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	a := &audience{arrivals: make(chan time.Time, t.Subscribers), sizes: make([]int, services)}
	a.mark.Store(new([]byte("service-"))) // which the first push has
	for i := range t.Subscribers {
		socket, _, err := websocket.Dial(ctx, "ws://"+t.addresses[i%len(t.addresses)]+"/ws", nil) //nolint:bodyclose // the library closes it
		if err != nil {
			return err
		}
		defer func() { _ = socket.CloseNow() }() // which ends its goroutine
		a.sizes[i%services]++
		go func() { fail(a.follow(socket, serviceOf(i%services*perService))) }()
	}
	if _, err := a.collect(ctx, t.Subscribers, time.Now(), nil); err != nil {
		return err
	}
	var delays []time.Duration
	for round, done := 0, load.After(t.Duration); round == 0 || !done(); round++ {
		mark, service := fmt.Sprintf("%s-%d.", workload, round), round%services
		a.mark.Store(new([]byte(mark)))
		sent := time.Now()
		err := t.send(ctx, round, registration(service*perService, mark))
		if err == nil {
			delays, err = a.collect(ctx, a.sizes[service], sent, delays)
		}
		if err == nil {
			err = rig.Sleep(ctx, changePause)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", workload, err)
		}
	}
	for _, percent := range []int{50, 99} {
		t.record(fmt.Sprint(workload, "-p", percent), load.Percentile(delays, percent).Seconds()*1000, report.Milliseconds)
	}
	return nil
}

// follow notes when each mark first arrives. It uses no context, which would cost a timer for each read.
func (a *audience) follow(socket *websocket.Conn, service string) error {
	if err := socket.Write(context.Background(), websocket.MessageText, []byte("http://localhost:0/"+service+"?")); err != nil {
		return err
	}
	var push bytes.Buffer
	for seen := new([]byte); ; push.Reset() {
		_, reader, err := socket.Reader(context.Background())
		if err != nil {
			return err
		}
		if _, err := push.ReadFrom(reader); err != nil {
			return err
		}
		if mark := a.mark.Load(); mark != seen && bytes.Contains(push.Bytes(), *mark) {
			seen = mark
			a.arrivals <- time.Now()
		}
	}
}

func (a *audience) collect(ctx context.Context, count int, sent time.Time, delays []time.Duration) ([]time.Duration, error) {
	for range count {
		select {
		case arrived := <-a.arrivals:
			delays = append(delays, arrived.Sub(sent))
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return delays, nil
}
