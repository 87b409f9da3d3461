// Package wal is the Raft log store: one append-only log for all of a member's
// groups, behind dragonboat's ILogDB.
//
// # Segments
//
// The log is a run of consecutively numbered files. Each is filled with zeros
// before its first use and renamed for reuse when its entries have been
// compacted, so a write changes no file metadata and costs one data sync.
// A segment starts with a checkpoint of everything but entries, so older ones
// can go. The last file is always an unused one: if it is not, files are missing.
//
// # Torn or damaged
//
// A batch is what one write and one sync put on disk, padded to whole blocks so
// that no synced byte is ever written again. A checksum alone cannot tell a batch
// that a power cut tore, which must be dropped, from a synced one that was damaged
// later, which must not be. So the last 8 bytes of every 512-byte sector are a
// stamp: the segment's number, whether the sector starts a batch, and a check.
//
//   - A sector that a power cut kept from the disk still has zeros, or the valid
//     stamp of an earlier use of the file. Its batch is torn, and the log ends there.
//   - That is believed only of the last batch. A write begins after the one before
//     it was synced, so the start of any later batch proves damage.
//   - A wrong checksum under the right stamps, or a stamp that is not valid, is damage.
//
// No payload byte ever lies where a stamp does, so nothing stale, and nothing that
// a client sent, can pass for a new batch.
//
// That leaves whole sectors at the very end going back to their earlier content,
// which looks like writes that never happened. So a mark, kept outside the segments,
// says how far the log has reached. It moves every second and at Close: only in the
// last second before a crash can such a loss go unnoticed.
//
// # Format
//
// Integers are little-endian. Without its stamps, a batch is:
//
//	batch   length of its records (32 bits), XXH3 of that (low 32), records
//	record  XXH3 of the rest (64), length of its blob (32), kind (8),
//	        group and replica (64 each), seven numbers (64 each), blob
package wal
