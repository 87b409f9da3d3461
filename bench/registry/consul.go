package registry

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strings"

	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/internal/testcluster"
)

const (
	// consulHosts is how many of Consul's nodes the instances are dealt among.
	consulHosts = 1000
	// consulBatch instances make a transaction within Consul's limit of 64 operations.
	consulBatch = 10
)

// consulConfig listens on loopback only, and has the Raft timing that Consul recommends for production.
const consulConfig = `
server = true
bootstrap_expect = 3
node_name = "server-%d"
data_dir = %q
bind_addr = "127.0.0.1"
client_addr = "127.0.0.1"
retry_join = [%q]
retry_interval = "200ms"
ports { http = %s, server = %s, serf_lan = %s, serf_wan = -1, dns = -1, grpc = -1 }
disable_update_check = true
disable_host_node_id = true
performance { raft_multiplier = 1 }
limits { http_max_conns_per_client = 1000 }
log_level = "warn"
`

func (t *trial) runConsul(ctx context.Context, program string) (err error) {
	r, err := rig.New("consul")
	if err != nil {
		return err
	}
	defer r.Close()
	defer func() { err = r.Explain(err) }()
	addresses := testcluster.FreeAddresses(3 * rig.Members)
	web, raft, gossip := addresses[:rig.Members], addresses[rig.Members:], addresses[2*rig.Members:]
	r.Command = func(id int) *exec.Cmd {
		config := fmt.Sprintf(consulConfig, id, r.Dir(id), gossip[id%rig.Members], portOf(web[id-1]), portOf(raft[id-1]), portOf(gossip[id-1]))
		return rig.Tethered(exec.Command(program, "agent", "-hcl", config))
	}
	if err := r.Start(r.IDs()...); err != nil {
		return err
	}
	t.caller = newCaller(web)
	defer t.transport.CloseIdleConnections()
	if err := t.awaitMembers(ctx, r, request{http.MethodGet, "/v1/catalog/nodes?consistent", "", `"server-`, rig.Members}); err != nil {
		return err
	}
	fmt.Fprintf(t.Progress, "consul: loading %d instances\n", t.Instances)
	if err := t.sendAll(ctx, t.Instances/consulBatch, consulLoad); err != nil {
		return err
	}
	return t.rates(ctx, consulLookup, consulRegistration)
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address) // it came from a listener
	return port
}

func consulParts(i int) (host, service, check string) {
	host = fmt.Sprint("host-", i%consulHosts)
	service = fmt.Sprintf(`{"ID":"i%d","Service":%q,"Address":%q,"Port":80}`, i, serviceOf(i), addressOf(i))
	check = fmt.Sprintf(`{"Node":%q,"CheckID":"i%d","Name":"ttl","Status":"passing","ServiceID":"i%[2]d"}`, host, i)
	return host, service, check
}

// consulLoad fills the catalog quickly, and is not measured.
func consulLoad(batch int) request {
	var operations []string
	for i := batch * consulBatch; i < (batch+1)*consulBatch; i++ {
		host, service, check := consulParts(i)
		operations = append(operations,
			fmt.Sprintf(`{"Node":{"Verb":"set","Node":{"Node":%q,"Address":"127.0.0.1"}}}`, host),
			fmt.Sprintf(`{"Service":{"Verb":"set","Node":%q,"Service":%s}}`, host, service),
			fmt.Sprintf(`{"Check":{"Verb":"set","Check":%s}}`, check))
	}
	return request{http.MethodPut, "/v1/txn", "[" + strings.Join(operations, ",") + "]", `"Errors":null`, 1}
}

// consulRegistration goes straight to the catalog: one Raft write, with no agent in between.
func consulRegistration(i int) request {
	host, service, check := consulParts(i)
	body := fmt.Sprintf(`{"Node":%q,"Address":"127.0.0.1","SkipNodeUpdate":true,"Service":%s,"Check":%s}`, host, service, check)
	return request{http.MethodPut, "/v1/catalog/register", body, "true", 1}
}

func consulLookup(service string, stale bool) request {
	consistency := "consistent"
	if stale {
		consistency = "stale"
	}
	return request{http.MethodGet, "/v1/health/service/" + service + "?passing&" + consistency, "", `"Port":80`, perService}
}
