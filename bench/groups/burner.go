package groups

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"time"

	"github.com/lockstep/lockstep/bench/target"
	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/snapshot"
)

const (
	// rounds of hashing make a message cost far more than its way through the log.
	rounds = 2000
	// burnQuery asks a burner for its burn.
	burnQuery = "burn"
)

// BurnerService is CPU-heavy. It has one member, so that one process has all the cores.
var BurnerService = target.Service{Role: "burner", Members: 1, New: func() service.ClusteredService { return &burner{} }}

// burn is what a burner has done.
type burn struct {
	Digest [sha256.Size]byte
	// Began and Ended bound this instance's work, in Unix nanoseconds. They are
	// measurements, and no part of the replicated state.
	Began, Ended int64
}

// burner echoes, and hashes each message of messageSize into its digest, many times over.
type burner struct {
	target.Echo
	burn
}

func (b *burner) OnSessionMessage(c service.Cluster, from service.Session, msg []byte) ([]byte, error) {
	if len(msg) == messageSize {
		if b.Began == 0 {
			b.Began = time.Now().UnixNano()
		}
		b.Digest = sha256.Sum256(append(b.Digest[:], msg...))
		for range rounds {
			b.Digest = sha256.Sum256(b.Digest[:])
		}
		b.Ended = time.Now().UnixNano()
	}
	return b.Echo.OnSessionMessage(c, from, msg)
}

func (b *burner) OnQuery(v service.View, from service.Caller, q []byte) ([]byte, error) {
	if string(q) == burnQuery {
		return binary.Append(nil, binary.LittleEndian, b.burn)
	}
	return b.Echo.OnQuery(v, from, q)
}

func (b *burner) OnTakeSnapshot(w *snapshot.Writer) error {
	if _, err := w.Write(b.Digest[:]); err != nil {
		return err
	}
	return b.Echo.OnTakeSnapshot(w)
}

func (b *burner) OnLoadSnapshot(r *snapshot.Reader) error {
	if _, err := io.ReadFull(r, b.Digest[:]); err != nil {
		return err
	}
	return b.Echo.OnLoadSnapshot(r)
}

func burnOf(ctx context.Context, group *target.Target) (b burn, err error) {
	answer, err := group.Client.Query(ctx, []byte(burnQuery))
	if err == nil {
		_, err = binary.Decode(answer, binary.LittleEndian, &b)
	}
	return b, err
}
