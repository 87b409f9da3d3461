package registry

import (
	"context"
	"fmt"
	"math"
	"net/http"

	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/examples/registry/server"
)

// Role is that of a process that must call [Main].
const Role = "registry"

// Main is the whole of a node process.
func Main() { server.Main() }

func (t *trial) runLockstep(ctx context.Context) (err error) {
	r, err := rig.New(Role)
	if err != nil {
		return err
	}
	defer r.Close()
	defer func() { err = r.Explain(err) }()
	if err := r.Start(r.IDs()...); err != nil {
		return err
	}
	t.caller = newCaller(r.Addresses)
	defer t.transport.CloseIdleConnections()
	if err := t.awaitMembers(ctx, r, request{http.MethodGet, "/readyz", "", "ok", 1}); err != nil {
		return err
	}
	fmt.Fprintf(t.Progress, "lockstep: loading %d instances at %v\n", t.Instances, r.Addresses)
	register := func(i int) request { return registration(i, "") }
	if err := t.sendAll(ctx, t.Instances, register); err != nil {
		return err
	}
	if err := t.pushes(ctx); err != nil {
		return err
	}
	if err := t.rate(ctx, "heartbeats", math.MaxInt, t.heartbeat); err != nil {
		return err
	}
	return t.rates(ctx, lookup, register)
}

// awaitMembers waits until every member answers the request, unless one exits.
func (t *trial) awaitMembers(ctx context.Context, r *rig.Rig, ready request) error {
	return rig.Poll(ctx, func() (bool, error) {
		all := true
		for _, id := range r.IDs() {
			all = all && t.send(ctx, id, ready) == nil
		}
		return all, r.RequireRunning(r.IDs()...)
	})
}

// registration has a TTL that outlasts the run. A new mark makes a change of the list.
func registration(i int, mark string) request {
	if mark != "" {
		mark = `"metadata":{"mark":"` + mark + `"},`
	}
	body := fmt.Sprintf(`{"serviceId":%q,"protocol":"http","address":%q,"port":80,%s"check":{"interval":3600000}}`, serviceOf(i), addressOf(i), mark)
	return request{http.MethodPost, "/services", body, "known", 1}
}

func (t *trial) heartbeat(i int) request {
	i %= t.Instances
	return request{http.MethodPut, "/services/check", fmt.Sprintf(`{"id":"%s:%s:80","pass":true}`, serviceOf(i), addressOf(i)), `"known":true`, 1}
}

func lookup(service string, stale bool) request {
	if stale {
		service += "&consistency=stale"
	}
	return request{http.MethodGet, "/services/lookup?serviceId=" + service, "", `"port":80`, perService}
}
