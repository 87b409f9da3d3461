package access

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// FuzzCertificateFile overwrites part of a client's file, in its text and inside one of its blocks.
func FuzzCertificateFile(f *testing.F) {
	cert, key, err := NewAuthority()
	if err != nil {
		f.Fatal(err)
	}
	authority, err := ParseAuthority(cert, key)
	if err != nil {
		f.Fatal(err)
	}
	issued, path := Identity{Role: Client, Name: "alice"}, filepath.Join(f.TempDir(), "alice.pem")
	whole, err := authority.Issue(issued, nil, 24*time.Hour)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(uint8(0), uint16(0), []byte{})
	f.Add(uint8(0), uint16(150), []byte("member"))
	f.Add(uint8(2), uint16(4), []byte{0x30, 0x82})
	f.Fuzz(func(t *testing.T, which uint8, at uint16, junk []byte) {
		overwrite := func(b []byte) []byte {
			b = slices.Clone(b)
			copy(b[int(at)%len(b):], junk)
			return b
		}
		var blocks []byte
		block, rest := pem.Decode(whole)
		for i := uint8(0); block != nil; i++ {
			if i == which%3 {
				block.Bytes = overwrite(block.Bytes)
			}
			blocks = append(blocks, pem.EncodeToMemory(block)...)
			block, rest = pem.Decode(rest)
		}
		for _, content := range [][]byte{overwrite(whole), blocks} {
			if err := os.WriteFile(path, content, 0o600); err != nil {
				t.Fatal(err)
			}
			switch loaded, err := Load(path); {
			case err != nil && len(junk) == 0:
				t.Fatal(err)
			case err == nil && loaded.Identity() != issued && loaded.Identity() != (Identity{}):
				t.Fatalf("the file now stands for %+v", loaded.Identity())
			}
		}
	})
}
