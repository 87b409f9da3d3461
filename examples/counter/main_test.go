package main

import (
	"errors"
	"testing"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
)

func TestTheTotalSurvivesASnapshotAndARejection(t *testing.T) {
	c := servicetest.New(t, newCounter)
	s := c.Open()
	_, _ = s.Call([]byte("5"))
	c.Restore()
	if _, err := s.Call([]byte("five")); !errors.Is(err, &service.Error{Code: "BAD_AMOUNT"}) {
		t.Fatal(err)
	}
	if total, err := s.Call([]byte("-2")); string(total) != "3" {
		t.Fatal(string(total), err)
	}
}
