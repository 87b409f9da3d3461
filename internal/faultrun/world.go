package faultrun

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/internal/faultrun/check"
	"github.com/lockstep/lockstep/internal/faultrun/member"
	"github.com/lockstep/lockstep/internal/faultrun/network"
	"github.com/lockstep/lockstep/internal/faultrun/simdisk"
	"github.com/lockstep/lockstep/internal/rpc"
	"github.com/lockstep/lockstep/internal/testcluster"
)

// diskReserve is the members' MinFreeDisk.
const diskReserve = 16 << 20

// world is one cluster, with its network and its operator.
type world struct {
	settings

	dir     string
	host    string
	network *network.Network
	rpc     *rpc.Client
	diary   diary

	// Whoever holds these may destroy a member's data, or change the members.
	destroying, changing sync.Mutex
	wrongClock           atomic.Pointer[node] // the one member whose clock is ever wrong

	mu    sync.Mutex
	nodes []*node // every one that was ever started, by id
}

// node is a member as the runner knows it.
type node struct {
	*member.Member

	id  uint64
	dir string
	// address is its proxy's. The runner's own calls go to direct, past all faults of the network.
	address, direct string

	diskFailed, damaged, removed atomic.Bool
	// gone means that a roster after listedIn no longer has it.
	listedIn atomic.Uint64
	gone     atomic.Bool
}

func (n *node) String() string { return strconv.FormatUint(n.id, 10) }

func newWorld(s settings, dir string) *world {
	w := &world{settings: s, dir: dir, host: ownHost(), network: network.New(), rpc: rpc.NewClient(nil), diary: diary{struck: map[string]int{}}}
	w.diary.note("%+v", s)
	return w
}

var worlds atomic.Uint32

// ownHost returns a loopback address for one run alone, where the system has many,
// so that no other takes the port of a member that is down.
func ownHost() string {
	pid := os.Getpid()
	host := fmt.Sprintf("127.%d.%d.%d", 1+pid>>8%254, pid&0xff, 1+worlds.Add(1)%254)
	listener, err := net.Listen("tcp", host+":0")
	if err != nil {
		return "127.0.0.1"
	}
	_ = listener.Close()
	return host
}

// found starts the founders, and returns once all are running.
func (w *world) found(ctx context.Context) error {
	var founders []*node
	for range w.founders {
		n, err := w.prepare(founders)
		if err != nil {
			return err
		}
		founders = append(founders, n)
	}
	for _, n := range founders {
		if err := w.start(n, founders); err != nil {
			return err
		}
	}
	_, err := w.awaitSettled(ctx)
	return err
}

func (w *world) addresses() (addresses []string) {
	for _, n := range w.members() {
		addresses = append(addresses, n.address)
	}
	return addresses
}

// prepare returns the member that comes after these.
func (w *world) prepare(others []*node) (n *node, err error) {
	n = &node{id: uint64(len(others) + 1)}
	n.dir = filepath.Join(w.dir, n.String())
	for n.direct == "" || slices.ContainsFunc(others, func(other *node) bool { return other.direct == n.direct }) {
		_, port, _ := net.SplitHostPort(testcluster.FreeAddresses(1)[0])
		n.direct = net.JoinHostPort(w.host, port)
	}
	n.address, err = w.network.Proxy(network.Party(n.id), n.direct)
	return n, err
}

func (w *world) start(n *node, known []*node) (err error) {
	config := cluster.Config{
		ID: n.id, Dir: n.dir, Listen: n.direct, Members: map[uint64]string{n.id: n.address},
		ElectionTimeout: w.electionTimeout, SnapshotAfter: w.snapshotAfter, MaxClockSkew: check.MaxClockSkew, MinFreeDisk: diskReserve,
	}
	for _, other := range known {
		config.Members[other.id] = other.address
	}
	setup := member.Setup{Node: config, Style: w.style, Tablets: w.tablets, Seed: w.seed<<16 + n.id<<8}
	n.Member, err = member.Start(setup, member.Conditions{Disk: simdisk.Conditions{Latency: w.diskLatency}}, func(effect string) {
		w.diary.note("  member %d: %s", n.id, effect)
		w.diary.count(effectPrefix + effect)
	})
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.nodes = append(w.nodes, n)
	}
	return err
}

// effectPrefix marks the counts of what faults did inside members.
const effectPrefix = "effect: "

func (w *world) all() []*node {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.nodes)
}

func (w *world) members() []*node {
	return slices.DeleteFunc(w.all(), func(n *node) bool { return n.gone.Load() })
}

// close stops everything, and adds what the members said to the history.
func (w *world) close(history *check.History) (err error) {
	for _, n := range w.all() {
		log, exits, failure := n.Close()
		err = errors.Join(err, failure)
		history.Members = append(history.Members, check.Member{
			ID: n.id, Log: log, Exits: exits, DiskFailed: n.diskFailed.Load(), Damaged: n.damaged.Load(), Removed: n.removed.Load(),
		})
		for effect, line := range loggedEffects {
			for range line.FindAllStringIndex(log, -1) {
				w.diary.count(effectPrefix + effect)
			}
		}
	}
	w.network.Close()
	w.rpc.Close()
	return err
}

// loggedEffects show in the summary which paths of a member the faults have reached.
var loggedEffects = map[string]*regexp.Regexp{
	"leader elected":          regexp.MustCompile(`"leading"`),
	"snapshot taken":          regexp.MustCompile(`took a snapshot`),
	"damaged files set aside": regexp.MustCompile(`files are damaged`),
	"stop for a failed disk":  regexp.MustCompile(`(?m)^exit: .*(input/output error|no space left)`),
}
