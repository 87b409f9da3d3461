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
	"os"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/catalog"
)

// A backup file is, in order:
//
//	the line backupMagic
//	a Manifest, as one line of JSON
//	for the default group and then each of the manifest's: its part, and the part's
//	length, in 64 bits, little-endian
//	the SHA-256 of all that
//
// Lengths follow what they measure, so that a backup can be streamed.
const (
	backupMagic = "Lockstep backup\n"
	lengthSize  = 8
	maxManifest = catalog.MaxGroups << 10
)

var errDamaged = errors.New("the backup is damaged or cut short: use another copy")

// Manifest describes a backup.
type Manifest struct {
	Format    uint32    `json:"format"`
	ClusterID string    `json:"clusterId"`
	Taken     time.Time `json:"taken"`
	// Groups are those beyond the default one, in name order.
	Groups []catalog.Outline `json:"groups,omitempty"`
}

// WriteBackup takes the default group's part, and then the others in name order.
func WriteBackup(out io.Writer, clusterID string, parts ...Part) error {
	manifest := Manifest{Format: format, ClusterID: clusterID, Taken: time.Now().UTC()}
	for _, part := range parts[1:] {
		manifest.Groups = append(manifest.Groups, part.Group)
	}
	hash := sha256.New()
	w := bufio.NewWriterSize(io.MultiWriter(out, hash), bufferSize) // its errors are sticky
	_, _ = w.WriteString(backupMagic)
	if err := json.NewEncoder(w).Encode(manifest); err != nil {
		return err
	}
	for _, part := range parts {
		measured := &measuredWriter{out: w}
		if err := part.Write(measured); err != nil {
			return part.Group.Named(err)
		}
		_ = binary.Write(w, binary.LittleEndian, measured.size)
	}
	if err := w.Flush(); err != nil {
		return err
	}
	_, err := out.Write(hash.Sum(nil))
	return err
}

type measuredWriter struct {
	out  io.Writer
	size uint64
}

func (w *measuredWriter) Write(p []byte) (int, error) {
	w.size += uint64(len(p))
	return w.out.Write(p)
}

// Backup is an open backup file. It is safe for concurrent use.
type Backup struct {
	Manifest
	// Checksum is the file's SHA-256, in hex.
	Checksum string
	// Saved has the default group, and then the manifest's.
	Saved []*Saved

	file *os.File
	size int64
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
	info, err := b.file.Stat()
	if err != nil {
		return err
	}
	b.size = info.Size()
	head := make([]byte, min(b.size, int64(len(backupMagic)+maxManifest)))
	n, _ := b.file.ReadAt(head, 0) // what is missing is refused below
	head, isBackup := bytes.CutPrefix(head[:n], []byte(backupMagic))
	if !isBackup {
		return errors.New("this is not a Lockstep backup, or its start is damaged")
	}
	line, _, _ := bytes.Cut(head, []byte("\n"))
	if json.Unmarshal(line, &b.Manifest) != nil {
		return errDamaged
	}
	if err := checkFormat("backup", b.Format); err != nil {
		return err
	}
	start, end := int64(len(backupMagic)+len(line)+1), b.size-sha256.Size
	if end < start {
		return errDamaged
	}
	hash, sum := sha256.New(), make([]byte, sha256.Size)
	_, err = io.Copy(hash, fromStart(io.NewSectionReader(b.file, 0, end)))
	if _, sumErr := b.file.ReadAt(sum, end); err != nil || sumErr != nil {
		return errors.Join(err, sumErr)
	}
	if !bytes.Equal(hash.Sum(nil), sum) {
		return errDamaged
	}
	if err := catalog.CheckOutlines(b.Groups); err != nil {
		return fmt.Errorf("the backup's list of groups cannot be used: %w", err)
	}
	b.Checksum = fmt.Sprintf("%x", sum)
	return b.findParts(start, end)
}

// findParts walks back from the end.
func (b *Backup) findParts(start, end int64) error {
	groups := append([]catalog.Outline{catalog.Default()}, b.Groups...)
	b.Saved = make([]*Saved, len(groups))
	for i, group := range slices.Backward(groups) {
		var length [lengthSize]byte
		if end -= lengthSize; end < start {
			return errDamaged
		}
		_, err := b.file.ReadAt(length[:], end)
		if err != nil {
			return err
		}
		size := binary.LittleEndian.Uint64(length[:])
		if size > uint64(end-start) {
			return errDamaged
		}
		end -= int64(size)
		if b.Saved[i], err = openPart(group, io.NewSectionReader(b.file, end, int64(size))); err != nil {
			return err
		}
	}
	if end != start {
		return errDamaged
	}
	return nil
}

// WriteTo copies the file.
func (b *Backup) WriteTo(out io.Writer) (int64, error) {
	return io.Copy(out, fromStart(io.NewSectionReader(b.file, 0, b.size)))
}

// Close closes the file.
func (b *Backup) Close() error { return b.file.Close() }
