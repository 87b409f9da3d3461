package discovery

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/examples/registry/schema"
)

// beatsPerInterval leaves room for a heartbeat that has to try another member.
const beatsPerInterval = 3

// closeTimeout leaves room to try three members.
const closeTimeout = 5 * time.Second

// Lease keeps an instance registered.
type Lease struct {
	registry *Registry
	// The three requests are made once, so the caller may change its registration afterwards.
	registration, heartbeat []byte
	removal                 string

	stop    context.CancelFunc
	stopped chan struct{}
}

// Register lists an instance, and sends its heartbeats until [Lease.Close]. If the registry
// has dropped it meanwhile, it registers again. ctx covers only the first registration.
func (r *Registry) Register(ctx context.Context, registration Registration) (*Lease, error) {
	if err := registration.Validate(); err != nil {
		return nil, err
	}
	l := &Lease{
		registry:     r,
		registration: schema.Encode(registration),
		heartbeat:    schema.Encode(schema.Heartbeat{ID: registration.Slot().CheckID(), Pass: new(true)}),
		removal: "/services?" + url.Values{
			"serviceId": {registration.ServiceID}, "tag": {registration.Tag},
			"address": {registration.Address}, "port": {strconv.Itoa(registration.Port)},
		}.Encode(),
		stopped: make(chan struct{}),
	}
	if err := l.register(ctx); err != nil {
		return nil, err
	}
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(l.stopped)
		interval := registration.Check.WithDefaults().Interval.Duration()
		for pause(ctx, interval/beatsPerInterval) {
			renewing, cancel := context.WithTimeout(ctx, max(interval, 2*patience))
			if err := l.renew(renewing); err != nil && ctx.Err() == nil {
				r.config.OnError(fmt.Errorf("renewing %s: %w", registration.Slot(), err))
			}
			cancel()
		}
	}()
	return l, nil
}

func (l *Lease) register(ctx context.Context) error {
	_, err := l.registry.send(ctx, http.MethodPost, "/services", l.registration)
	return err
}

func (l *Lease) renew(ctx context.Context) error {
	answer, err := l.registry.send(ctx, http.MethodPut, "/services/check", l.heartbeat)
	if err != nil {
		return err
	}
	var receipt schema.Receipt
	if err := json.Unmarshal(answer, &receipt); err != nil || receipt.Known {
		return err
	}
	return l.register(ctx)
}

// Close ends the heartbeats and deregisters the instance. If that fails, its check removes it in time.
// It tries for five seconds even if ctx has ended, as is usual at shutdown.
func (l *Lease) Close(ctx context.Context) error {
	l.stop()
	<-l.stopped
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	_, err := l.registry.send(ctx, http.MethodDelete, l.removal, nil)
	return err
}
