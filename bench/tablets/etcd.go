package tablets

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/lockstep/lockstep/bench/rig"
	"github.com/lockstep/lockstep/internal/testcluster"
)

// etcdQuota is the largest that etcd suggests. It keeps every old value, and refuses puts past its quota.
const etcdQuota = 8 << 30

// Etcd says how to run etcd, and how to reach it.
type Etcd struct {
	// Program is empty to leave it out.
	Program     string
	Connections int
	// AllMembers deals the connections among the members. Otherwise all go to the leader, which saves a hop.
	AllMembers bool
}

// version is the first line that the program gives for --version.
func (e Etcd) version(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	output, err := exec.CommandContext(ctx, e.Program, "--version").Output()
	line, _, _ := strings.Cut(string(output), "\n")
	return line, err
}

// onEtcd fills a cluster that has etcd's default durability and timing, and measures it.
func (t *trial) onEtcd(ctx context.Context) (err error) {
	r, err := rig.New("etcd")
	if err != nil {
		return err
	}
	defer r.Close()
	defer func() { err = r.Explain(err) }()
	r.Command = t.plan.Etcd.commands(r)
	if err := r.Start(r.IDs()...); err != nil {
		return err
	}
	leader, err := awaitEtcd(ctx, r)
	if err != nil {
		return err
	}
	addresses := []string{leader}
	if t.plan.Etcd.AllMembers {
		addresses = r.Addresses
	}
	clients, err := dialEtcd(addresses, t.plan.Etcd.Connections)
	if err != nil {
		return err
	}
	defer clients.close()
	t.store = clients
	if err := t.fill(ctx); err != nil {
		return err
	}
	return t.measure(ctx)
}

func (e Etcd) commands(r *rig.Rig) func(id int) *exec.Cmd {
	peers, founders := testcluster.FreeAddresses(rig.Members), make([]string, rig.Members)
	for i, address := range peers {
		founders[i] = fmt.Sprintf("%d=http://%s", i+1, address)
	}
	return func(id int) *exec.Cmd {
		forClients, forPeers := "http://"+r.Addresses[id-1], "http://"+peers[id-1]
		return rig.Tethered(exec.Command(e.Program, "--name", strconv.Itoa(id), "--data-dir", r.Dir(id),
			"--listen-client-urls", forClients, "--advertise-client-urls", forClients,
			"--listen-peer-urls", forPeers, "--initial-advertise-peer-urls", forPeers,
			"--initial-cluster", strings.Join(founders, ","), "--quota-backend-bytes", strconv.FormatInt(etcdQuota, 10),
			"--logger", "zap", "--log-level", "error")) // at "warn" it spends time on a line for each slow request
	}
}

// awaitEtcd waits until every member knows of a leader, and returns that one's address.
func awaitEtcd(ctx context.Context, r *rig.Rig) (leader string, err error) {
	probe, err := dialEtcd(r.Addresses, 1)
	if err != nil {
		return "", err
	}
	defer probe.close()
	err = rig.PollEvery(ctx, 50*time.Millisecond, func() (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		leader = ""
		for _, address := range r.Addresses {
			status, err := probe[0].Status(ctx, address)
			if err != nil || status.Leader == 0 {
				return false, r.RequireRunning(r.IDs()...)
			}
			if status.Leader == status.Header.MemberId {
				leader = address
			}
		}
		return leader != "", nil
	})
	return leader, err
}

// etcdClients are etcd's own Go clients, with a connection each. A caller keeps to one.
type etcdClients []*clientv3.Client

func dialEtcd(addresses []string, connections int) (clients etcdClients, err error) {
	for i := range connections {
		c, err := clientv3.New(clientv3.Config{Endpoints: []string{addresses[i%len(addresses)]}, Logger: zap.NewNop()})
		if err != nil {
			clients.close()
			return nil, err
		}
		clients = append(clients, c)
	}
	return clients, nil
}

func (cs etcdClients) close() {
	for _, c := range cs {
		_ = c.Close() // its results have all been checked, or the run has failed
	}
}

func (cs etcdClients) put(ctx context.Context, caller int, key string, value []byte) error {
	_, err := cs[caller%len(cs)].Put(ctx, key, string(value))
	return err
}

func (cs etcdClients) get(ctx context.Context, caller int, key string) ([]byte, error) {
	response, err := cs[caller%len(cs)].Get(ctx, key)
	if err != nil || len(response.Kvs) == 0 {
		return nil, err
	}
	return response.Kvs[0].Value, nil
}
