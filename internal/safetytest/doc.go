// Package safetytest has only tests. They run a service that panics, crashes,
// hangs and diverges on request, in real processes under load.
package safetytest
