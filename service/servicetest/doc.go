// Package servicetest runs a service on the production machine with a virtual
// clock, and with no sockets, disks or sleeps.
//
// Every test is also a determinism test. Several replicas take the same log, one
// of them restored from its own snapshot at each step, and their outputs and
// their memory are compared. When the test ends, the log is run again under other
// wall clocks, and often enough to meet other orders of a map. A failure names
// the message, shows both outputs or both values of the field, and says what to do.
//
// A field that is not state is tagged `lockstep:"derived"`, as for lockstep-vet.
// docs/testing.md lists what is caught and what needs no tag.
package servicetest
