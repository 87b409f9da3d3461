// Package wire encodes what Lockstep sends and stores: frames, log entries and
// the records inside both. Services and clients do not need it, and it carries
// no promise of a stable Go API.
//
// One FlatBuffers table describes each frame or entry. The messages inside are
// length-prefixed records, since a table for each would cost more than the rest
// of their path. docs/protocol.md describes the formats.
package wire
