package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/ingress"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/rpc"
)

// forwardedQuery marks a request that must not be passed on again.
const forwardedQuery = "forwarded"

// running returns the member, or why there is none yet.
func (n *Node) running() (*member, error) {
	if m := n.member.Load(); m != nil {
		return m, nil
	}
	reason := "it is starting"
	if waiting := n.waiting.Load(); waiting != nil {
		reason = *waiting
	}
	return nil, rpc.Errorf(http.StatusServiceUnavailable, "member %d is not ready: %s", n.config.ID, reason)
}

// atLeader serves a method here if this member leads, and otherwise passes it to the one that does.
func atLeader[In, Out any](n *Node, method rpc.Method[In, Out], serve func(context.Context, *member, In) (Out, error)) (string, http.Handler) {
	return served(n, method, func(m *member, _ In) uint64 {
		leader, _ := n.leader(m)
		return leader
	}, func(ctx context.Context, m *member, in In) (out Out, err error) {
		if err = ingress.ErrNotLeading; m.ingress.Leading() {
			out, err = serve(ctx, m, in)
		}
		if errors.Is(err, ingress.ErrNotLeading) {
			err = rpc.Errorf(http.StatusServiceUnavailable, "%v", n.notLeading(m))
		}
		return out, err
	})
}

// atTarget serves a method at the member that it names, or here if it names none.
func atTarget[Out any](n *Node, method rpc.Method[admin.Target, Out], serve func(*member) (Out, error)) (string, http.Handler) {
	return served(n, method, func(_ *member, target admin.Target) uint64 {
		if target.Member == 0 {
			return n.config.ID
		}
		return target.Member
	}, func(_ context.Context, m *member, _ admin.Target) (Out, error) { return serve(m) })
}

func served[In, Out any](n *Node, method rpc.Method[In, Out], where func(*member, In) uint64, serve func(context.Context, *member, In) (Out, error)) (string, http.Handler) {
	return method.Pattern(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		in, err := method.Decode(w, r)
		m, notRunning := n.running()
		if err = errors.Join(err, notRunning); err != nil {
			rpc.Fail(w, err)
		} else if id := where(m, in); id != n.config.ID {
			body, _ := json.Marshal(in) // it was JSON
			n.forward(w, r, id, body)
		} else if out, err := serve(r.Context(), m, in); err != nil {
			rpc.Fail(w, err)
		} else {
			rpc.Reply(w, out)
		}
	})
}

// forward passes a request to a member, which is 0 for a leader that there is not.
func (n *Node) forward(w http.ResponseWriter, r *http.Request, id uint64, body []byte) {
	address := n.peers.Address(id)
	if id == 0 || r.URL.Query().Has(forwardedQuery) {
		rpc.Fail(w, rpc.Errorf(http.StatusServiceUnavailable, "%v", n.notLeading(n.member.Load())))
		return
	} else if address == "" {
		rpc.Fail(w, rpc.Errorf(http.StatusNotFound, "there is no member %d", id))
		return
	}
	answer, err := n.rpc.Send(r.Context(), r.Method, address, r.URL.Path+"?"+forwardedQuery, body)
	if err != nil {
		if rpc.StatusOf(err) == 0 {
			err = rpc.Errorf(http.StatusServiceUnavailable, "member %d cannot be reached: %v", id, err)
		}
		rpc.Fail(w, err)
		return
	}
	defer func() { _ = answer.Close() }()
	if _, err := io.Copy(impatient(w), answer); err != nil {
		panic(http.ErrAbortHandler)
	}
}

// impatient returns a writer for a long answer, which gives up on a reader that has stalled.
func impatient(w http.ResponseWriter) io.Writer { return impatientWriter{w} }

type impatientWriter struct{ w http.ResponseWriter }

func (i impatientWriter) Write(p []byte) (int, error) {
	const stall = 30 * time.Second
	controller := http.NewResponseController(i.w)
	_ = controller.SetWriteDeadline(time.Now().Add(stall))          // if it is closed, Write says so
	defer func() { _ = controller.SetWriteDeadline(time.Time{}) }() // for the connection's next request
	return i.w.Write(p)
}
