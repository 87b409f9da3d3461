package protocol_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/xa/protocol"
)

func FuzzAValidIDHasOneSpellingAndIsSafeInSQL(f *testing.F) {
	longest := string(protocol.NewGlobalID("abc", 1<<63, 1).Branch(protocol.MaxBranches-1).Part(protocol.MaxParts-1, strings.Repeat("z", 32)))
	if _, _, _, ok := protocol.PartID(longest).Split(); !ok {
		f.Fatal(longest)
	}
	for _, id := range []string{longest, longest + "z", "", "...", longest[:55] + "'", strings.Replace(longest, ".15", ".+1", 1), strings.ToUpper(longest)} {
		f.Add(id)
	}
	safe := regexp.MustCompile(`^'[a-z0-9._-]{1,64}','[a-z0-9._-]{1,64}'$`)
	f.Fuzz(func(t *testing.T, text string) {
		id := protocol.PartID(text)
		if xid, index, database, ok := id.Split(); ok && (xid.Global().Branch(xid.Branch()).Part(index, database) != id || !safe.MatchString(id.MariaDB())) {
			t.Fatalf("%q is accepted", id)
		}
	})
}
