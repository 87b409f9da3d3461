// Package faulttest holds the tests that run members as real processes, and
// kill, freeze and restart them under load.
package faulttest
