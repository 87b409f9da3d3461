package check

import "fmt"

// watchersMissNothing holds if each watch yields exactly the records after its reply.
func watchersMissNothing(h *History) error {
	for i := 1; i < len(h.Ledger); i++ {
		if before, r := h.Ledger[i-1], h.Ledger[i]; r.Index != before.Index+1 {
			return fmt.Errorf("the first watcher got record %d after %d", r.Index, before.Index)
		}
	}
	for _, stream := range h.Streams {
		for i, r := range stream.Events {
			want := stream.First.Index + 1 + uint64(i)
			if kept, ok := h.at(want); r.Index != want || ok && r != kept {
				return fmt.Errorf("a watch from record %d got %+v in place of record %d", stream.First.Index, r, want)
			}
		}
	}
	return nil
}
