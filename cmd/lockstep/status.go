package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/admin"
	"github.com/lockstep/lockstep/internal/operator"
	"github.com/lockstep/lockstep/internal/peers"
)

func (t *tool) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show each member's role, lag, version, snapshot, disk and alarms"}
	t.addGroupFlag(cmd, "show this group's replicas")
	return t.online(cmd, quick, func(ctx context.Context, c *operator.Client) error {
		cluster, err := c.GroupStatus(ctx)
		if err != nil {
			return err
		}
		return t.result(cluster, func() { t.printStatus(cluster) })
	})
}

func (o *output) printStatus(cluster admin.Cluster) {
	o.say("%s", headline(cluster))
	header := "ID|ADDRESS|ROLE|STATE|LAG|POSITION|VERSION|SNAPSHOT|DISK|FREE"
	if len(cluster.Groups) > 0 {
		header += "|GROUPS|LEADS"
		o.say("%s", groupsLine(cluster.Groups))
	}
	o.say("")
	var rows [][]string
	var alarms []string
	raisedBy := map[string][]uint64{}
	for _, row := range cluster.Members {
		rows = append(rows, append(statusRow(row), groupCells(row)...))
		for _, alarm := range cmp.Or(row.Status, &peers.Status{}).Alarms {
			if raisedBy[alarm] == nil {
				alarms = append(alarms, alarm)
			}
			raisedBy[alarm] = append(raisedBy[alarm], row.ID)
		}
	}
	o.table(header, rows)
	if len(alarms) > 0 {
		o.say("")
		o.say("Alarms:")
	}
	for _, alarm := range alarms {
		o.say("  %s: %s", members(raisedBy[alarm]), alarm)
	}
}

func headline(cluster admin.Cluster) string {
	if cluster.ClusterID == "" {
		return fmt.Sprintf("Member %d has yet to found or join a cluster.", cluster.Answering)
	}
	subject := "Cluster " + cluster.ClusterID
	if cluster.Group != "" {
		subject = fmt.Sprintf("Group %s of cluster %s", cluster.Group, cluster.ClusterID)
	} else if len(cluster.Groups) > 0 {
		subject = "The default group of cluster " + cluster.ClusterID
	}
	for _, row := range cluster.Members {
		if s := row.Status; row.ID == cluster.Leader && s != nil {
			return fmt.Sprintf("%s: member %d leads in term %d. Sessions: %d. Timers: %d.", subject, row.ID, s.Term, s.Sessions, s.Timers)
		}
	}
	return fmt.Sprintf("%s has no leader, as member %d sees it.", subject, cluster.Answering)
}

// groupsLine counts the groups, and names some in each state that needs a look.
func groupsLine(all []admin.Group) string {
	names := map[admin.GroupState][]string{}
	for _, group := range all {
		names[group.State] = append(names[group.State], group.Name)
	}
	line := fmt.Sprintf("Other groups: %d", len(all))
	if len(names[admin.OK]) == len(all) {
		return line + ", all with a leader and none moving."
	}
	for _, state := range []admin.GroupState{admin.Lost, admin.Leaderless, admin.Suspended, admin.Moving, admin.Degraded} {
		if len(names[state]) > 0 {
			line += fmt.Sprintf(". %s%s: %s", strings.ToUpper(string(state[:1])), state[1:], admin.Few(names[state]))
		}
	}
	return line + ". See 'lockstep group list'."
}

// groupCells count a member's replicas and those that lead, without the default group's.
func groupCells(row admin.Member) []string {
	if row.Status == nil {
		return nil
	}
	led := 0
	for _, replica := range row.Status.Groups {
		if replica.Leader == row.ID {
			led++
		}
	}
	return []string{fmt.Sprint(len(row.Status.Groups)), fmt.Sprint(led)}
}

func statusRow(row admin.Member) []string {
	s, role := row.Status, row.Role
	if row.Replaces != 0 {
		role += fmt.Sprintf(" (replaces %d)", row.Replaces)
	}
	cells := []string{fmt.Sprint(row.ID), row.Address, role, stateOf(s)}
	if s == nil {
		return cells
	}
	var lag, position, version, snapshot string
	if s.Running {
		lag, position = fmt.Sprint(row.Lag), fmt.Sprint(s.Position)
	}
	if s.Version != 0 { // it is known from the log's first entry on
		if version = fmt.Sprint(s.Version); s.MaxVersion > s.Version {
			version += fmt.Sprintf(" (up to %d)", s.MaxVersion)
		}
	}
	if s.SnapshotSize > 0 {
		snapshot = fmt.Sprintf("%s at %d", size(s.SnapshotSize), s.SnapshotPosition)
	}
	return append(cells, lag, position, version, snapshot, size(s.Disk.Used), size(s.Disk.Free))
}

// stateOf is the worst that a member says of itself.
func stateOf(s *peers.Status) string {
	switch {
	case s == nil:
		return "unreachable"
	case !s.Running:
		return "waiting"
	case s.Fenced:
		return "fenced"
	case s.Hung:
		return "hung"
	case s.Disk.Low:
		return "disk low"
	case s.Unfit != "":
		return "unfit"
	case s.Suspended:
		return "suspended"
	default:
		return "ok"
	}
}
