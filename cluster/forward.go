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
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/catalog"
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

// subject is the group that a request is about.
type subject struct {
	// spec is nil for the default group, and here unless this member has a replica.
	spec *catalog.Group
	here *group
	// leader is a member, or 0.
	leader uint64
}

// subjectNamed finds a group by a name as it was typed, or the default one. See findGroup for knownID.
func (n *Node) subjectNamed(ctx context.Context, m *member, name string, knownID uint64) (s subject, err error) {
	if name != "" {
		if name, err = catalog.CleanName(name); err != nil {
			return s, rpc.Errorf(http.StatusGone, "%v", err)
		}
	}
	if name == "" || name == catalog.DefaultName {
		s.here = m.main
		s.leader, _ = m.main.leader()
		return s, nil
	}
	if s.spec, err = n.findGroup(ctx, m, name, knownID); err != nil {
		return s, err
	}
	if g := m.group(s.spec.ID); g != nil && g.life.Err() == nil {
		s.here = g
	}
	s.leader = n.leaderOf(m, s.spec)
	return s, nil
}

// subjectOf reads an admin's or a member's request.
func (n *Node) subjectOf(r *http.Request) (subject, error) {
	m, err := n.running()
	if err != nil {
		return subject{}, err
	}
	query := r.URL.Query()
	if id := query.Get(manage.ClusterQuery); id != "" && id != m.clusterID {
		return subject{}, rpc.Errorf(http.StatusServiceUnavailable, "this member belongs to cluster %s, not %.40q", m.clusterID, id)
	}
	return n.subjectNamed(r.Context(), m, query.Get(manage.GroupQuery), 0)
}

func ofCluster[In, Out any](method rpc.Method[In, Out], m *member) rpc.Method[In, Out] {
	return manage.With(method, manage.ClusterQuery, m.clusterID)
}

// atLeader serves a method here if this member leads the group, and otherwise passes it to the one that does.
func (n *Node) atLeader[In, Out any](method rpc.Method[In, Out], serve func(context.Context, *group, In) (Out, error)) (string, http.Handler) {
	return n.served(method, func(s subject, _ In) uint64 { return s.leader }, func(ctx context.Context, s subject, in In) (out Out, err error) {
		if err = ingress.ErrNotLeading; s.here != nil && s.here.ingress.Leading() {
			out, err = serve(ctx, s.here, in)
		}
		if errors.Is(err, ingress.ErrNotLeading) {
			err = rpc.Errorf(http.StatusServiceUnavailable, "%v", n.notLeading(s))
		}
		return out, err
	})
}

// forCluster is atLeader for a method that concerns no one group, which the default group's leader serves.
func (n *Node) forCluster[In, Out any](method rpc.Method[In, Out], serve func(context.Context, *group, In) (Out, error)) (string, http.Handler) {
	return n.atLeader(method, func(ctx context.Context, g *group, in In) (out Out, err error) {
		if !g.isDefault() {
			return out, errors.New("this is for the whole cluster: name no group")
		}
		return serve(ctx, g, in)
	})
}

// atTarget serves a method at the member that it names, or here if it names none.
func (n *Node) atTarget[Out any](method rpc.Method[admin.Target, Out], serve func(*group) (Out, error)) (string, http.Handler) {
	return n.served(method, func(_ subject, target admin.Target) uint64 {
		if target.Member == 0 {
			return n.config.ID
		}
		return target.Member
	}, func(_ context.Context, s subject, _ admin.Target) (out Out, err error) {
		if s.here == nil {
			return out, rpc.Errorf(http.StatusNotFound, "member %d has no replica of the group %s", n.config.ID, s.spec.Name)
		}
		return serve(s.here)
	})
}

func (n *Node) served[In, Out any](method rpc.Method[In, Out], where func(subject, In) uint64, serve func(context.Context, subject, In) (Out, error)) (string, http.Handler) {
	return method.Pattern(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		in, err := method.Decode(w, r)
		s, notFound := n.subjectOf(r)
		if err = errors.Join(err, notFound); err != nil {
			rpc.Fail(w, err)
		} else if id := where(s, in); id != n.config.ID {
			body, _ := json.Marshal(in) // it was JSON
			n.forward(w, r, s, id, body)
		} else if out, err := serve(r.Context(), s, in); err != nil {
			rpc.Fail(w, err)
		} else {
			rpc.Reply(w, out)
		}
	})
}

// forward passes a request to a member, which is 0 for a leader that there is not.
func (n *Node) forward(w http.ResponseWriter, r *http.Request, s subject, id uint64, body []byte) {
	address, query := n.peers.Address(id), r.URL.Query()
	if id == 0 || query.Has(forwardedQuery) {
		rpc.Fail(w, rpc.Errorf(http.StatusServiceUnavailable, "%v", n.notLeading(s)))
		return
	} else if address == "" {
		rpc.Fail(w, rpc.Errorf(http.StatusNotFound, "there is no member %d", id))
		return
	}
	query.Set(forwardedQuery, "")
	answer, err := n.rpc.Send(r.Context(), r.Method, address, r.URL.Path+"?"+query.Encode(), body)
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
