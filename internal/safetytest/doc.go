// Package safetytest has only tests. They run a service that panics, crashes,
// hangs and diverges on request, in real processes under load, and kill
// those in the middle of a backup or a restore.
package safetytest
