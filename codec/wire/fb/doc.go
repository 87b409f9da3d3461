// Package fb is the code generated from the schemas of frames and log entries.
package fb

import _ "embed"

//go:generate flatc --go --gen-object-api --gen-onefile --gen-all --go-namespace fb frame.fbs
//go:generate gofmt -w frame_generated.go
//go:generate flatc --binary --schema frame.fbs

// Schema is the binary form of both schemas, for the verifier.
//
//go:embed frame.bfbs
var Schema []byte
