// Package lockstep is a framework for deterministic, replicated services.
// It has no code of its own: write a service with package service, run it with
// cli or cluster, and call it with client.
package lockstep
