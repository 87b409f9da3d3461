// Package grouptest holds only tests: of clusters with many groups, on real nodes.
package grouptest
