package divergence

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/lockstep/lockstep/internal/durable"
	"github.com/lockstep/lockstep/internal/machine"
)

// Incident is a member's divergence. It stays until an operator clears it.
type Incident struct {
	// Span holds the first output that differed, the last time.
	Span machine.Span `json:"positions"`
	// Count is how often the member has been fenced.
	Count int `json:"count"`
}

// Describe is the alarm for a member's incident.
func (i Incident) Describe(member uint64) string {
	again := ""
	if i.Count > 1 {
		again = fmt.Sprintf(", and %d times before", i.Count-1)
	}
	return fmt.Sprintf("member %d diverged %v%s, so the service is not deterministic", member, i.Span, again)
}

// FileName is that of the file in which a member keeps its record.
const FileName = "divergence.json"

// record is what a member must remember across restarts.
type record struct {
	// Fenced means that the stored snapshot and log do not give a sound state.
	Fenced   bool      `json:"fenced"`
	Incident *Incident `json:"incident,omitempty"`
	// Binary is the hash of the last executable that followed the log.
	Binary string `json:"binary"`
	// Skipped lists the positions that the cluster has been past with --skip.
	Skipped []uint64 `json:"skipped,omitempty"`
}

func loadRecord(path string) (r record, err error) {
	content, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return r, nil
	case err == nil && json.Unmarshal(content, &r) != nil:
		return record{Fenced: true}, nil // it may have said so
	default:
		return r, err
	}
}

// Inspect returns whether the record at path says that its member's state is not
// sound, and the positions that a replay must skip.
func Inspect(path string) (fenced bool, skipped []uint64, err error) {
	r, err := loadRecord(path)
	return r.Fenced, r.Skipped, err
}

func (r record) save(path string) error {
	return durable.Write(path, func(out io.Writer) error { return json.NewEncoder(out).Encode(r) })
}

// binaryHash is empty if the executable cannot be read.
var binaryHash = sync.OnceValue(func() string {
	path, _ := os.Executable()
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	hash := xxh3.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%016x", hash.Sum64())
})
