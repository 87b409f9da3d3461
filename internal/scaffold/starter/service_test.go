package main

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/lockstep/lockstep/service"
	"github.com/lockstep/lockstep/service/servicetest"
)

// servicetest runs several replicas on a virtual clock, and restores one from its
// snapshot at every step. So each test here also fails if the service is not deterministic.

func TestAKeyExpiresUnlessItIsSetAgain(t *testing.T) {
	cluster := servicetest.New(t, newStore)
	session := cluster.Open()
	_, changes, err := session.Watch(changesTopic, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, request := range []set{{"brief", "1", time.Minute}, {"kept", "2", time.Minute}, {"kept", "3", 0}} {
		msg, err := json.Marshal(request)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := session.Call(msg); err != nil {
			t.Fatal(err)
		}
	}

	cluster.Advance(time.Hour)
	if _, err := session.Query([]byte("brief")); service.CodeOf(err) != "NOT_FOUND" {
		t.Fatalf("brief gave %v", err)
	}
	if value, err := session.Query([]byte("kept")); string(value) != "3" {
		t.Fatalf("kept gave %q, %v", value, err)
	}
	if got := fmt.Sprintf("%q", changes.Take()); got != `["set brief" "set kept" "set kept" "expired brief"]` {
		t.Fatalf("the changes were %s", got)
	}
}

func TestABadRequestIsRejected(t *testing.T) {
	session := servicetest.New(t, newStore).Open()
	if _, err := session.Call([]byte(`{"value": "no key"}`)); service.CodeOf(err) != "BAD_REQUEST" {
		t.Fatal(err)
	}
}
