// Package wal is the Raft log store: one append-only log for all of a member's
// groups, behind dragonboat's ILogDB.
//
// # Segments
//
// The log is a run of consecutively numbered files. Each is filled with zeros
// before its first use and renamed for reuse when its entries have been
// compacted, so a write changes no file metadata and costs one data sync.
// A segment starts with a checkpoint of everything but entries, so older ones
// can go. With many replicas, new segments grow to eight times its size.
// The last file is always an unused one: if it is not, files are missing.
//
// # Moves
//
// Segments are reused oldest first, so a quiet replica's few entries could hold
// back all that the others have written since. Each segment counts its live bytes.
// When the full segments from the oldest live entry on have taken more than twice
// the log's live bytes plus four segments (one, when thrifty), the oldest one's live
// entries are copied to the end of the log, about 1 MiB to a batch, and it is spare.
// Those four are of the size that suits a log of only the live bytes. On top of that,
// the disk holds the active, unused and spare files, and the ends that a batch did not fit in.
//
// A pass over the log thus frees more than twice what it copies. So, over time,
// moves copy less than the replicas write, and they end when the log is idle.
// A log with one replica makes none, nor does one that is only opened and read.
//
// A move is an ordinary batch, and its source counts as live until it is synced.
// It goes only into room that a file already has. While no new file can be made,
// entries are moved only if what is left of the active segment takes all of their
// segment's. Writers do not wait for the moves to catch up.
//
// Once the sources are gone, loading meets a replica's entries in any order.
// Checkpoints and later records give its range of indexes: if any in that range
// has no record at the end, a file is missing.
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
