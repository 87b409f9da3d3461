package main

import (
	"slices"
	"testing"
)

func TestEachMutationStillFitsTheSource(t *testing.T) {
	root, err := moduleRoot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range slices.Concat(mutations, tabletMutations) {
		for _, e := range m.edits {
			if _, err := e.apply(root); err != nil {
				t.Errorf("%s: %v", m.name, err)
			}
		}
	}
}
