// Package formattest holds only tests: that what each released format version stored still opens, whole.
//
// A file in testdata is never changed or removed. A release that changes a format adds one, with
//
//	go test ./internal/formattest -run ThisRelease -store testdata/NAME.zip
//
// The same holds for what the examples store. A release that changes one's messages or snapshot adds a folder of backups, with
//
//	go test ./internal/formattest -run StoreTheExamples -store-examples testdata/examples-NUMBER
package formattest
