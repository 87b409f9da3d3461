package command

import (
	"strconv"
	"time"

	"github.com/spf13/pflag"
)

// A dev cluster has DevMembers members, on the ports from DevPort up unless it is told otherwise.
const (
	DevPort    = 9001
	DevMembers = 3
)

// DevAddresses are those of a dev cluster.
func DevAddresses(firstPort int) []string {
	addresses := make([]string, DevMembers)
	for i := range addresses {
		addresses[i] = "127.0.0.1:" + strconv.Itoa(firstPort+i)
	}
	return addresses
}

// Remote is the flags of a command that talks to a cluster.
type Remote struct {
	Cluster Addresses
	Timeout Duration
}

// AddRemote adds --cluster, which by default finds a dev cluster, and --timeout.
func AddRemote(flags *pflag.FlagSet) *Remote {
	r := &Remote{Cluster: DevAddresses(DevPort), Timeout: Duration(10 * time.Second)}
	flags.Var(&r.Cluster, "cluster", "HOST:PORT of any of the cluster's members")
	flags.Var(&r.Timeout, "timeout", "how long to wait for the cluster")
	KeepVariables(flags, "cluster", "timeout")
	return r
}
