// Package formattest holds only tests: that what each released format version stored still opens, whole.
//
// A file in testdata is never changed or removed. A release that changes a format adds one, with
//
//	go test ./internal/formattest -run ThisRelease -store testdata/NAME.zip
package formattest
