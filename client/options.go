package client

import (
	"math"
	"time"

	"github.com/lockstep/lockstep/codec/wire/fb"
	"github.com/lockstep/lockstep/internal/dial"
)

// DialOption is an option of [Dial].
type DialOption func(*dial.Options)

// WithClusterID refuses any other cluster. Without it, a client stays with the
// first cluster that it reaches.
func WithClusterID(id string) DialOption {
	return func(o *dial.Options) { o.ClusterID = id }
}

// WithSessionTimeout sets how long the session outlives a client that has died
// or been cut off. It is at least a second; the cluster's default is ten.
func WithSessionTimeout(d time.Duration) DialOption {
	return func(o *dial.Options) { o.SessionTimeout = d }
}

// WithGroup opens the session with this group, and not with the default one.
func WithGroup(name string) DialOption {
	return func(o *dial.Options) { o.Group = name }
}

// WithEvents asks for the session's own stream, [Client.Events].
func WithEvents() DialOption {
	return func(o *dial.Options) { o.Events = true }
}

// WithTLS connects with TLS. path is a file that "lockstep certs" made: a client's,
// whose name the service sees as the principal, or just ca.pem for a client with a
// token. It is read again when it changes. An empty path leaves connections plain.
func WithTLS(path string) DialOption {
	return func(o *dial.Options) { o.TLSPath = path }
}

// WithToken authenticates the client by the cluster's token check. token is asked
// at each connection, so it can renew one that expires. Its principal must not change.
func WithToken(token func() string) DialOption {
	return func(o *dial.Options) { o.Token = token }
}

// CallOption is an option of [Client.Call].
type CallOption func(*callOptions)

type callOptions struct {
	key  string
	wait fb.QueriesT
}

// WithIdempotencyKey makes a call safe to repeat from another session or
// process. For an hour, by default, a call with the same key, message and
// principal gets the first one's result, error or not, and is not applied.
// The same key with another message is refused. An empty key is no key.
func WithIdempotencyKey(key string) CallOption {
	return func(o *callOptions) { o.key = key }
}

// WithReplicas makes a call wait until n of the group's voters have synced it to disk.
// Every call waits for a majority, so a smaller n means that.
//
// If too few are up, the call fails with [ErrNotSent] and [ErrTooFewReplicas]. If one
// fails meanwhile, or the context ends, it returns its reply and [ErrCommitted].
// The service's own error comes back at once.
func WithReplicas(n int) CallOption {
	return func(o *callOptions) {
		o.wait = fb.QueriesT{Wait: fb.WaitSome, Replicas: uint32(min(max(n, 1), math.MaxInt32))}
	}
}

// WithAllReplicas is [WithReplicas] for all of the group's voters.
func WithAllReplicas() CallOption {
	return func(o *callOptions) { o.wait = fb.QueriesT{Wait: fb.WaitAll} }
}

// WithLiveReplicas is [WithReplicas] for all voters that are up. It stops waiting for one that fails.
func WithLiveReplicas() CallOption {
	return func(o *callOptions) { o.wait = fb.QueriesT{Wait: fb.WaitLive} }
}

// QueryOption is an option of [Client.Query].
type QueryOption func(*queryTarget)

// Stale lets any member answer from what it has applied, even with no leader.
// It is the first reachable one, in the order given to Dial. The answer may
// lack recent writes, this client's own included.
func Stale() QueryOption {
	return func(t *queryTarget) { t.stale = true }
}

// StaleAt is [Stale], answered by the member at this address only.
func StaleAt(address string) QueryOption {
	return func(t *queryTarget) { t.stale, t.address = true, address }
}

// PipelineOption is an option of [Client.Pipeline].
type PipelineOption func(*Pipeline)

// WithWindow sets how many messages may be sent and not yet handled. It is at
// least 1; the default is 131,072. A smaller window trades throughput for latency.
func WithWindow(messages int) PipelineOption {
	return func(p *Pipeline) { p.window = uint64(max(messages, 1)) }
}
