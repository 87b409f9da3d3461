// Package sample is the code generated from the schema that tests the verifier.
package sample

import _ "embed"

//go:generate flatc --go --gen-object-api --gen-onefile --go-namespace sample sample.fbs
//go:generate gofmt -w sample_generated.go
//go:generate flatc --binary --schema sample.fbs

// Schema is the binary form of sample.fbs.
//
//go:embed sample.bfbs
var Schema []byte
