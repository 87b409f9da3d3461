// Package doctest holds only tests: that the manual is true of the code.
//
// The tutorial is run from its own text. A console block holds commands after "$ ", each followed by
// any output that it must print, in which "..." stands for anything. A command must succeed, unless it
// ends in "# fails". A diff block edits the file that its first line names, and a go block is the
// whole file that its first line names.
//
// On other pages, a go block is an excerpt of an example, or compiles with the declarations that
// testdata/context.txtar gives its page. Commands, flags and variables must be those of the binaries,
// the reference must list them all, and links must lead somewhere.
//
// Package lint runs the examples of its rules, and package gateway those of curl and the protocol.
package doctest
