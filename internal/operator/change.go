package operator

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/admin/manage"
	"github.com/lockstep/lockstep/internal/membership"
	"github.com/lockstep/lockstep/internal/rpc"
)

// Begin commits a change of members, and returns the roster that has it. From then
// on the cluster carries it out by itself. One that has been made already is no error.
func (c *Client) Begin(ctx context.Context, change manage.Change) (*membership.Roster, error) {
	roster, refusal := c.Call(ctx, admin.ChangeMembers, change)
	if status := rpc.StatusOf(refusal); status != http.StatusConflict && status != http.StatusGone {
		return roster, refusal
	}
	// The leader refuses to remove or replace a member that has gone.
	if cluster, err := c.Status(ctx); err == nil && rosterOf(cluster) != nil && alreadyMade(change, rosterOf(cluster)) {
		return rosterOf(cluster), nil
	}
	return nil, refusal
}

func alreadyMade(change manage.Change, roster *membership.Roster) bool {
	member, listed := roster.ByID(change.Member)
	old, oldListed := roster.ByID(change.Old)
	return change.Action == manage.Remove && !listed ||
		change.Action == manage.Replace && listed && !member.Leaving && member.Address == change.Address && (!oldListed || old.Leaving)
}

// Await returns the roster once a change that Begin committed is complete.
func (c *Client) Await(ctx context.Context, change manage.Change, begun *membership.Roster) (*membership.Roster, error) {
	var goal uint64 // the log's end as the wait begins, which a standby must reach
	for reason := "the cluster has yet to answer"; ; {
		cluster, err := c.Status(ctx)
		if ctx.Err() != nil {
			return nil, fmt.Errorf("%w: %s", context.Cause(ctx), reason)
		} else if err != nil {
			return nil, err
		}
		roster, leader := rosterOf(cluster), cluster.Member(cluster.Leader).Status
		if roster == nil || leader == nil {
			reason = "there is no leader"
		} else if roster.Version >= begun.Version {
			if goal == 0 {
				goal = leader.Applied
			}
			if reason, err = outstanding(change, cluster, goal); reason == "" {
				return roster, err
			}
		}
		c.config.Waiting(reason)
		_ = pause(ctx, retryInterval) // the next look notices
	}
}

// outstanding says what a change still waits for, or is empty. It fails if another has undone it.
func outstanding(change manage.Change, cluster admin.Cluster, goal uint64) (string, error) {
	roster, row := rosterOf(cluster), cluster.Member(change.Member)
	member, listed := roster.ByID(change.Member)
	switch {
	case change.Action == manage.Remove:
		return leaving(cluster, change.Member), nil
	case !listed || member.Leaving:
		return "", fmt.Errorf("member %d has been removed meanwhile", change.Member)
	case member.Address != change.Address:
		return "", fmt.Errorf("member %d has moved to %s meanwhile", member.ID, member.Address)
	case change.Action != manage.Move && member.Voter, change.Action == manage.Move && member.Replica == 0:
	case row.Status == nil || row.Status.Address != member.Address:
		return fmt.Sprintf("member %d has yet to be started at %s", member.ID, member.Address), nil
	case !row.Status.Running:
		return strings.Join(append([]string{fmt.Sprintf("member %d is starting", member.ID)}, row.Status.Alarms...), ": "), nil
	case row.Status.Applied < goal || !member.Voter && !member.Standby:
		return fmt.Sprintf("member %d is catching up, %d entries behind", member.ID, row.Lag), nil
	}
	if _, stays := roster.ByID(change.Old); stays && change.Action == manage.Replace {
		return fmt.Sprintf("member %d has joined, and %s", member.ID, cmp.Or(vacating(cluster, change.Old), fmt.Sprintf("member %d has yet to leave", change.Old))), nil
	}
	return "", nil
}

func leaving(cluster admin.Cluster, id uint64) string {
	switch member, _ := rosterOf(cluster).ByID(id); {
	case !member.Leaving: // it has gone, though its id may be in use again
		return ""
	case vacating(cluster, id) != "":
		return vacating(cluster, id)
	case cluster.Leader == id:
		return fmt.Sprintf("member %d is handing over", id)
	default:
		return fmt.Sprintf("member %d is leaving, which needs a majority of the other voters up", id)
	}
}

// vacating names the groups that keep a member from leaving, or is empty. Those that are stuck follow, by cause.
func vacating(cluster admin.Cluster, id uint64) string {
	var names, causes []string
	stuck := map[string][]string{}
	for _, group := range cluster.Groups {
		if !slices.Contains(slices.Concat(group.Voters, group.Joining, group.Leaving), id) {
			continue
		}
		if names = append(names, group.Name); group.Stuck {
			if stuck[group.Reason] == nil {
				causes = append(causes, group.Reason)
			}
			stuck[group.Reason] = append(stuck[group.Reason], group.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	text := fmt.Sprintf("member %d waits for its groups to move off: %s", id, admin.Few(names))
	for _, cause := range causes {
		text += fmt.Sprintf("; stuck: %s (%s)", admin.Few(stuck[cause]), cause)
	}
	return text
}
