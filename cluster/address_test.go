package cluster_test

import (
	"net"
	"testing"

	"github.com/lockstep/lockstep/internal/testcluster"
	"github.com/lockstep/lockstep/internal/testnodes"
)

// expectBack checks that member 3 is found at its new address, as the replica that it was.
func expectBack(t *testing.T, nodes *testnodes.Cluster, a *tally) {
	t.Helper()
	nodes.Eventually("the roster has its address", func() bool { return nodes.Listed(3).Address == nodes.Addresses[2] })
	a.awaitRecovery()
	testnodes.Equal(t, nodes.Listed(3).Replica, 3)
}

func TestAMemberReturnsAtANewAddressWithItsData(t *testing.T) {
	t.Parallel()
	nodes, a := withStoppedMember(t)
	nodes.Addresses[2] = testcluster.FreeAddresses(1)[0]
	nodes.Start(3) // the others are not told
	expectBack(t, nodes, a)
	nodes.Stop(1)
	a.add(1, 0)
}

func TestAMemberReturnsUnderANameThatResolvesLateAndThenToANewIP(t *testing.T) {
	t.Parallel()
	const name = "member-3.lockstep.test"
	probe, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Skipf("loopback has no second address: %v", err)
	}
	testnodes.Equal(t, probe.Close(), nil)
	nodes, a := withStoppedMember(t)
	_, port, _ := net.SplitHostPort(testcluster.FreeAddresses(1)[0])
	nodes.Addresses[2] = net.JoinHostPort(name, port)
	for _, ip := range []string{"127.0.0.1", "127.0.0.2"} {
		hosts.Delete(name)
		nodes.Configs[2].Listen = net.JoinHostPort(ip, port)
		nodes.Start(3)
		a.add(1, 0)
		awaitAlarm(nodes, 1, "member 3 cannot be reached")
		hosts.Store(name, net.ParseIP(ip))
		expectBack(t, nodes, a)
		nodes.Stop(3)
	}
}
