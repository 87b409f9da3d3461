// Package lint provides [Analyzer], which reports code that can make the
// replicas of a Lockstep service differ.
//
// It starts from the callbacks and constructors of every service, and follows
// calls and data across packages. A clock, a random number or the order of a map
// is reported only where it can reach state or output, so logs, metrics and code
// that no service reaches are left alone.
//
// To silence a report, give a reason on its line, on the line above, or in the
// comment of a function in its call chain:
//
//	//lockstep:ignore REASON
//
// A field that is rebuilt rather than saved takes the tag `lockstep:"derived"`.
//
// docs/determinism.md lists the rules and their limits. The command
// lockstep-vet runs the analyzer, and package golangci plugs it into golangci-lint.
package lint
