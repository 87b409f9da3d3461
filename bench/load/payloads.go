package load

import (
	"crypto/rand"
	mathrand "math/rand/v2"
	"sync"
)

// poolSize bounds both where a payload starts and its size. It is a power of two.
const poolSize = 1 << 20

var pool = sync.OnceValue(func() []byte {
	random := make([]byte, 2*poolSize)
	_, _ = rand.Read(random) // it never fails
	return random
})

// Payloads is an endless series of random messages, cut from a shared pool.
// A copy yields the same series, which is how replies are checked.
type Payloads struct {
	pool     []byte
	size, at int
}

// NewPayloads returns a series of messages of size bytes, at most 1 MiB.
func NewPayloads(size int) Payloads {
	return Payloads{pool: pool(), size: size, at: mathrand.IntN(poolSize)}
}

// Next returns the next message, which is read-only.
func (p *Payloads) Next() []byte {
	p.at = (p.at + (p.size | 1)) & (poolSize - 1) // an odd step visits every start
	return p.pool[p.at : p.at+p.size]
}

// MaxSize is the largest message that can be made.
const MaxSize = poolSize
