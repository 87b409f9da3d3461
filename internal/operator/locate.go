package operator

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/access"
	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/rpc"
)

// askTimeout leaves a member time to give up on others that are frozen.
const askTimeout = 5 * time.Second

// sighting is one address's answer to a request for the status.
type sighting struct {
	address string
	cluster admin.Cluster
	err     error
}

// How much a sighting is worth, from least to most.
const (
	unreachable = iota
	refused
	outside // the member has yet to join, or has been removed
	leaderless
	led
)

func (s sighting) worth() int {
	switch {
	case s.err != nil && isFinal(s.err):
		return refused
	case s.err != nil:
		return unreachable
	case rosterOf(s.cluster) == nil:
		return outside
	case s.cluster.Leader == 0:
		return leaderless
	default:
		return led
	}
}

// locate returns the best status on offer, and makes its address the current one.
func (c *Client) locate(ctx context.Context) (admin.Cluster, error) {
	var best sighting
	if c.current != "" {
		best = c.askAll(ctx, []string{c.current})
	}
	if best.worth() != led {
		best = c.askAll(ctx, slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.config.Addresses, c.learnt)))))
	}
	if best.worth() == unreachable {
		c.current = ""
		return best.cluster, fmt.Errorf("no member answers at %s (%w): start the cluster, or check --cluster", strings.Join(c.config.Addresses, ","), best.err)
	} else if best.err != nil {
		return best.cluster, best.err
	}
	c.current, c.clusterID, c.learnt = best.address, cmp.Or(c.clusterID, best.cluster.ClusterID), nil
	for _, row := range best.cluster.Members {
		c.learnt = append(c.learnt, row.Address)
	}
	return best.cluster, nil
}

// askAll asks all at once, so that a dead host costs no time.
func (c *Client) askAll(ctx context.Context, addresses []string) (best sighting) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan sighting, len(addresses))
	for _, address := range addresses {
		go func() { answers <- c.ask(ctx, address) }()
	}
	for i := range addresses {
		seen := <-answers
		if id := seen.cluster.ClusterID; id != "" && c.clusterID != "" && id != c.clusterID {
			seen.err = fmt.Errorf("%s belongs to cluster %s, not %s", seen.address, id, c.clusterID)
		}
		if i == 0 || seen.worth() > best.worth() || seen.worth() == best.worth() && seen.address < best.address {
			best = seen
		}
		if best.worth() == led {
			break
		}
	}
	return best
}

// ask is safe for concurrent use.
func (c *Client) ask(ctx context.Context, address string) sighting {
	ctx, cancel := context.WithTimeoutCause(ctx, askTimeout, errors.New("it is silent"))
	defer cancel()
	cluster, err := admin.Status.Call(ctx, c.rpc, address, rpc.None{})
	if err == nil && cluster.Answering == 0 {
		err = rpc.Errorf(http.StatusNotFound, "no status")
	}
	return sighting{address, confirmLeader(cluster), explain(address, err)}
}

// confirmLeader drops a leader that does not say so itself. The member that answers
// may remember one that has gone.
func confirmLeader(cluster admin.Cluster) admin.Cluster {
	for i, row := range cluster.Members {
		if row.ID == cluster.Leader && (row.Status == nil || row.Status.Leader != row.ID) {
			if cluster.Leader = 0; row.Role == "leader" {
				cluster.Members[i].Role = "voter"
			}
		}
	}
	return cluster
}

// explain adds the remedy to a failure to get a status.
func explain(address string, err error) error {
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch status := rpc.StatusOf(err); {
	case plain:
		return finalError{fmt.Errorf("%s does not speak TLS: leave out --tls", address)}
	case status == http.StatusBadRequest && strings.Contains(err.Error(), "HTTPS"):
		return finalError{fmt.Errorf("%s speaks TLS: give --tls an admin's certificate", address)}
	case errors.Is(err, access.ErrNotAMember):
		return finalError{fmt.Errorf("%w: give --tls a certificate of this cluster", err)}
	case network != nil && network.Op == "remote error":
		return finalError{fmt.Errorf("%s refuses the certificate: %w", address, network.Err)}
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%s refuses: %w", address, err)
	case status != 0 && status != http.StatusServiceUnavailable:
		return finalError{fmt.Errorf("%s does not answer as a Lockstep member does (HTTP status %d): check --cluster", address, status)}
	case network != nil && network.Op == "dial":
		return network.Err
	default:
		return err
	}
}

// rosterOf is that of the member that answered, or nil if it is not in a cluster.
func rosterOf(cluster admin.Cluster) *membership.Roster {
	if status := cluster.Member(cluster.Answering).Status; status != nil {
		return status.Roster
	}
	return nil
}
