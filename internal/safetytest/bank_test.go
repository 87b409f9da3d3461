package safetytest

import (
	"encoding/gob"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
	"github.com/lockstep/lockstep/timers"
)

const (
	accounts = 16
	// feeVariable changes a rule, as another binary might.
	feeVariable = "BANK_FEE"
)

// bank moves money between accounts that start at 0, so they always add up to 0.
// It is sound until a message says otherwise, though gob writes a map in any order.
type bank struct {
	Balances map[int]int
	Moves    int

	tally int // left out of the snapshot
}

func newBank() service.ClusteredService { return &bank{Balances: map[int]int{}} }

// isMember reports whether this process was started with that id. "all" is every member.
func isMember(id string) bool {
	i := slices.Index(os.Args, "--id")
	return id == "all" || i >= 0 && os.Args[i+1] == id
}

func (b *bank) OnSessionMessage(c service.Cluster, _ service.Session, msg []byte) ([]byte, error) {
	verb, member, _ := strings.Cut(string(msg), " ")
	switch {
	case verb == "move":
		return b.move(c, func() {}), nil
	case verb == "tally":
		b.tally++
		return fmt.Append(nil, b.tally), nil
	case verb == "later":
		c.Timers().Schedule(c.Time(), nil)
	case verb == "unlucky" && b.Moves > 0:
		b.Balances[0] += int(time.Now().UnixNano() % 1e9)
		return fmt.Append(nil, b.Balances[0]), nil
	case !isMember(member):
	case verb == "panic":
		b.move(c, func() { panic("between debit and credit") })
	case verb == "overflow":
		b.move(c, func() { b.Moves = recurse(0) })
	case verb == "hang":
		b.move(c, func() { select {} })
	case verb == "timers": // its positions run ahead, and each panics
		for range 5 {
			c.Timers().Schedule(c.Time(), nil)
		}
	case verb == "diverge": // the replies grow longer too
		for account := range accounts {
			b.Balances[account] += 1e12
		}
	}
	return nil, nil
}

func recurse(depth int) int {
	if depth < 0 {
		return 0
	}
	return recurse(depth+1) + 1
}

func (b *bank) move(c service.Cluster, between func()) []byte {
	from, to, amount := c.Rand().IntN(accounts), c.Rand().IntN(accounts), 1+c.Rand().IntN(100)
	fee, _ := strconv.Atoi(os.Getenv(feeVariable))
	b.Balances[from] -= amount + fee
	between()
	b.Balances[to] += amount
	b.Moves++
	return fmt.Append(nil, b.Moves, b.Balances[from], b.Balances[to])
}

func (b *bank) OnTimerEvent(c service.Cluster, _ timers.Timer) {
	b.move(c, func() { panic("in a timer") })
}

func (b *bank) OnQuery(service.View, service.Caller, []byte) ([]byte, error) {
	total := 0
	for _, balance := range b.Balances {
		total += balance
	}
	return fmt.Append(nil, total, b.Moves, b.Balances), nil
}

func (b *bank) OnTakeSnapshot(w *snapshot.Writer) error { return gob.NewEncoder(w).Encode(b) }
func (b *bank) OnLoadSnapshot(r *snapshot.Reader) error { return gob.NewDecoder(r).Decode(b) }
