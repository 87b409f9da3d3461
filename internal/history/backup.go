package history

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"time"
)

// A backup file is, in order:
//
//	the line backupMagic
//	a Manifest, as one line of JSON
//	the entries; see writeEntries
//	the state, which may be empty
//	the state's length, in 64 bits, little-endian
//	the SHA-256 of all that
//
// The entries come first so that a live member can soon compact its log again.
const (
	backupMagic = "Lockstep backup\n"
	trailerSize = 8 + sha256.Size
	maxManifest = 4 << 10
)

// Manifest describes a backup.
type Manifest struct {
	Format    uint32    `json:"format"`
	ClusterID string    `json:"clusterId"`
	Taken     time.Time `json:"taken"`
	// The state reflects the log up to Base, and the entries reach Last.
	Base uint64 `json:"base"`
	Last uint64 `json:"last"`
}

// WriteBackup writes source's state and its log up to last. It calls logRead, if
// that is set, when it needs the log no longer.
func WriteBackup(out io.Writer, clusterID string, source Source, last uint64, logRead func()) error {
	base, state, err := source.Base()
	if err != nil {
		return err
	}
	if state == nil {
		state = io.NopCloser(bytes.NewReader(nil))
	}
	defer func() { _ = state.Close() }()
	hash := sha256.New()
	w := bufio.NewWriterSize(io.MultiWriter(out, hash), 256<<10) // its errors are sticky
	_, _ = w.WriteString(backupMagic)
	manifest := Manifest{Format: format, ClusterID: clusterID, Taken: time.Now().UTC(), Base: base, Last: max(base, last)}
	if err := errors.Join(json.NewEncoder(w).Encode(manifest), writeEntries(w, source.Entries(base, last))); err != nil {
		return err
	}
	if logRead != nil {
		logRead()
	}
	size, err := io.Copy(w, state)
	if err := errors.Join(err, binary.Write(w, binary.LittleEndian, size), w.Flush()); err != nil {
		return err
	}
	_, err = out.Write(hash.Sum(nil))
	return err
}

// Backup is an open backup file. It is a [Source].
type Backup struct {
	Manifest
	// Checksum is the file's SHA-256, in hex.
	Checksum string

	file                     *os.File
	logAt, stateAt, stateEnd int64
}

// OpenBackup reads a whole backup, and refuses one with any damage.
func OpenBackup(path string) (*Backup, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	b := &Backup{file: file}
	if err := b.check(); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return b, nil
}

func (b *Backup) check() error {
	damaged := errors.New("the backup is damaged or cut short: use another copy")
	info, err := b.file.Stat()
	if err != nil {
		return err
	}
	head := make([]byte, len(backupMagic)+maxManifest)
	n, _ := b.file.ReadAt(head, 0) // what is missing is refused below
	head, isBackup := bytes.CutPrefix(head[:n], []byte(backupMagic))
	if !isBackup {
		return errors.New("this is not a Lockstep backup, or its start is damaged")
	}
	line, _, _ := bytes.Cut(head, []byte("\n"))
	if json.Unmarshal(line, &b.Manifest) != nil {
		return damaged
	}
	if err := checkFormat("backup", b.Format); err != nil {
		return err
	}
	b.logAt, b.stateEnd = int64(len(backupMagic)+len(line)+1), info.Size()-trailerSize
	if b.stateEnd < b.logAt {
		return damaged
	}
	hash, trailer := sha256.New(), make([]byte, trailerSize)
	_, err = io.Copy(hash, b.section(0, info.Size()-sha256.Size))
	if _, trailerErr := b.file.ReadAt(trailer, b.stateEnd); err != nil || trailerErr != nil {
		return errors.Join(err, trailerErr)
	}
	stateSize := binary.LittleEndian.Uint64(trailer)
	if !bytes.Equal(hash.Sum(nil), trailer[8:]) || stateSize > uint64(b.stateEnd-b.logAt) {
		return damaged
	}
	b.stateAt, b.Checksum = b.stateEnd-int64(stateSize), fmt.Sprintf("%x", trailer[8:])
	return nil
}

func (b *Backup) section(from, to int64) io.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(b.file, from, to-from), 256<<10)
}

// Base implements [Source].
func (b *Backup) Base() (uint64, io.ReadCloser, error) {
	if b.stateAt == b.stateEnd {
		return 0, nil, nil
	}
	return b.Manifest.Base, io.NopCloser(b.section(b.stateAt, b.stateEnd)), nil
}

// Entries implements [Source].
func (b *Backup) Entries(after, last uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		err := ErrGone
		if after >= b.Manifest.Base {
			_, err = readEntries(b.section(b.logAt, b.stateAt), after, last, yield)
		}
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

// WriteTo copies the file.
func (b *Backup) WriteTo(out io.Writer) (int64, error) {
	return io.Copy(out, b.section(0, b.stateEnd+trailerSize))
}

// Close closes the file.
func (b *Backup) Close() error { return b.file.Close() }
