package probe

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"syscall"

	"github.com/lockstep/lockstep/examples/registry/schema"
)

// Networks are where probes may go. Whoever registers chooses the address, so without
// this limit they could make the leader reach anything that it can.
type Networks []netip.Prefix

var errNotAllowed = errors.New("its address is outside the registry's --probe-networks")

// ParseNetworks reads prefixes such as 10.0.0.0/8.
func ParseNetworks(texts []string) (networks Networks, err error) {
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%q is not a network such as 10.0.0.0/8", text)
		}
		networks = append(networks, prefix)
	}
	return networks, nil
}

func (n Networks) contain(ip netip.Addr) bool {
	return slices.ContainsFunc(n, func(network netip.Prefix) bool { return network.Contains(ip.Unmap()) })
}

// Admit refuses a registration whose probes are certain to be refused. A host name is judged at each probe.
func (n Networks) Admit(r *schema.Registration) error {
	if ip, isIP := schema.ParseIP(r.Address); r.Check.Probed() && (len(n) == 0 || isIP && !n.contain(ip)) {
		return schema.Invalid("address", "is outside the registry's --probe-networks: leave out check.healthPath and send heartbeats, or have it allowed")
	}
	return nil
}

// control sees the address that a name has resolved to, just before the connection is made.
func (n Networks) control(_, address string, _ syscall.RawConn) error {
	if to, err := netip.ParseAddrPort(address); err != nil || !n.contain(to.Addr()) {
		return errNotAllowed
	}
	return nil
}
