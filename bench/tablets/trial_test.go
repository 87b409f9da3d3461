package tablets

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"time"
)

// memory is a store that may keep only the first value of each key.
type memory struct {
	values    sync.Map
	forgetful bool
}

func (m *memory) put(_ context.Context, _ int, key string, value []byte) error {
	if _, had := m.values.LoadOrStore(key, value); had && !m.forgetful {
		m.values.Store(key, value)
	}
	return nil
}

func (m *memory) get(_ context.Context, _ int, key string) ([]byte, error) {
	stored, _ := m.values.Load(key)
	value, _ := stored.([]byte)
	return value, nil
}

func TestOnlyAStoreThatLosesPutsFailsItsRun(t *testing.T) {
	for _, forgetful := range []bool{false, true} {
		run := newTrial(Plan{Callers: []int{1, 7}, Keys: 100, KeySize: 4, ValueSize: 16, Duration: 20 * time.Millisecond, Progress: io.Discard}, "memory")
		run.store = &memory{forgetful: forgetful}
		if err := run.fill(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := run.measure(t.Context()); (err != nil) != forgetful || forgetful && !strings.Contains(err.Error(), "last put") {
			t.Errorf("forgetful is %v, and the run gave %v", forgetful, err)
		}
	}
}
