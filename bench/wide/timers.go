package wide

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/lockstep/lockstep/bench/load"
	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
)

var schedulerService = target.Service{Role: "scheduler", New: func() service.ClusteredService { return &scheduler{} }}

// scheduler takes its first message as a time. For each later one it schedules a
// timer in the millisecond after that time, in no order.
type scheduler struct {
	target.Echo

	from int64
}

func (s *scheduler) OnSessionMessage(c service.Cluster, from service.Session, msg []byte) ([]byte, error) {
	number := binary.LittleEndian.Uint64(msg)
	if s.from == 0 {
		s.from = int64(number)
		return nil, nil
	}
	c.Timers().Schedule(time.Unix(0, s.from+int64(number%uint64(time.Millisecond))), msg)
	return s.Echo.OnSessionMessage(c, from, msg)
}

func (s *scheduler) OnTakeSnapshot(w *snapshot.Writer) error {
	return errors.Join(s.Echo.OnTakeSnapshot(w), binary.Write(w, binary.LittleEndian, s.from))
}

func (s *scheduler) OnLoadSnapshot(r *snapshot.Reader) error {
	return errors.Join(s.Echo.OnLoadSnapshot(r), binary.Read(r, binary.LittleEndian, &s.from))
}

// timerBurst schedules count timers with a message each, all due at nearly the same
// moment. Both phases end when every replica has done its part.
func timerBurst(ctx context.Context, t *trial, count int) error {
	const allowedForEach = 6 * time.Microsecond
	due := time.Now().Add(time.Second + time.Duration(count)*allowedForEach)
	if _, err := t.Client.Call(ctx, binary.LittleEndian.AppendUint64(nil, uint64(due.UnixNano()))); err != nil {
		return err
	}
	return t.Measure(func() error {
		started := time.Now()
		err := load.NewGenerator(t).Burst(ctx, messageSize, count)
		if err == nil {
			err = t.AwaitReplicas(ctx, uint64(count))
		}
		if time.Until(due) < 0 {
			err = errors.Join(errors.New("the timers came due before all were scheduled"), err)
		}
		if err != nil {
			return err
		}
		t.recordTime("schedule", time.Since(started))

		if err := rig.Sleep(ctx, time.Until(due)); err != nil {
			return err
		}
		if err := t.AwaitReplicas(ctx, 2*uint64(count)); err != nil {
			return err
		}
		t.recordTime("fire", time.Since(due))
		return nil
	})
}
