package formattest

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

// diary is the service of the stored files, so its behaviour must never change. It uses each
// thing that the machine keeps for a service, and its replies depend on them all.
type diary struct{ Lines []string }

func newDiary() service.ClusteredService { return &diary{} }

func (d *diary) OnSessionMessage(c service.Cluster, s service.Session, msg []byte) ([]byte, error) {
	switch verb, rest, _ := strings.Cut(string(msg), " "); verb {
	case "panic":
		d.Lines = nil
		panic("as asked")
	case "in":
		delay, _ := time.ParseDuration(rest)
		c.Timers().Schedule(c.Time().Add(delay), []byte("after "+rest))
	default:
		d.Lines = append(d.Lines, string(msg))
		c.Publish("lines", msg)
	}
	return fmt.Append(nil, len(d.Lines), s.ID(), c.NextID(), c.Position(), c.Rand().Uint64(), c.Time().UnixNano()), nil
}

func (*diary) Versions() (lowest, highest uint32) { return 1, 2 }

func (d *diary) OnTimerEvent(_ service.Cluster, t timers.Timer) {
	d.Lines = append(d.Lines, string(t.Payload))
}

func (d *diary) OnQuery(service.View, service.Caller, []byte) ([]byte, error) {
	return []byte(strings.Join(d.Lines, ", ")), nil
}

func (d *diary) OnTakeSnapshot(w *snapshot.Writer) error { return json.NewEncoder(w).Encode(d) }
func (d *diary) OnLoadSnapshot(r *snapshot.Reader) error { return json.NewDecoder(r).Decode(d) }
