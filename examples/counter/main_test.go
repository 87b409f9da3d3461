package main

import (
	"testing"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
)

func TestTheCounterAddsAndRejects(t *testing.T) {
	s := servicetest.New(t, newCounter).Open()
	_, _ = s.Call([]byte("5"))
	if _, err := s.Call([]byte("five")); service.CodeOf(err) != "BAD_AMOUNT" {
		t.Fatal(err)
	}
	if total, err := s.Call([]byte("-2")); string(total) != "3" {
		t.Fatal(string(total), err)
	}
}
