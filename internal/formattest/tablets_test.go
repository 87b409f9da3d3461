package formattest

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/client"
	"github.com/lockstep/lockstep/examples/tablets/node"
	"github.com/lockstep/lockstep/examples/tablets/protocol"
	"github.com/lockstep/lockstep/examples/tablets/schema"
	tablets "github.com/lockstep/lockstep/examples/tablets/store"
	"github.com/lockstep/lockstep/internal/testnodes"
)

var tabletsExample = example{newService: node.NewService, options: node.Options(), fill: fillTablets, check: checkTablets, lateGroups: 1}

// fillTablets has one split before the snapshot, and one in the log after it.
func fillTablets(t *testing.T, live *testnodes.Cluster, snapshot func()) {
	ctx, db := live.Ctx, tablets.New(live.Dial().Client)
	put := func(key string, age int64, team string) {
		must(t, db.Put(ctx, "users", key, schema.Row{"age": schema.Int(age), "team": schema.Text(team)}))
	}
	_, err := db.CreateType(ctx, "colour", "red", "blue")
	must(t, err)
	_, err = db.CreateTable(ctx, schema.Definition{
		Name: "users", Columns: []schema.Column{{Name: "age", Type: "int"}, {Name: "team", Type: "colour"}},
		MergeSize: new(int64(0)),
	})
	must(t, err)
	put("ada", 36, "red")
	put("bob", 50, "red")
	put("ned", 20, "blue")
	put("zoe", 28, "blue")
	must(t, db.Split(ctx, "users", "m"))

	snapshot()
	_, err = db.Delete(ctx, "users", "bob")
	must(t, err)
	put("ned", 21, "red")
	must(t, db.Split(ctx, "users", "t"))
	put("tom", 44, "red")
}

func checkTablets(t *testing.T, groups replayed) {
	listing := fromJSON[schema.Listing](t, groups.ask(t, client.DefaultGroup, []byte("{}")))
	testnodes.Equal(t, len(listing.Tables), 1)
	table := &listing.Tables[0]
	var byTablet [][]string
	for _, tablet := range table.Tablets {
		read := protocol.Read{Version: table.Version, Key: string(tablet.Start), Limit: 10}
		page, err := protocol.ParsePage(groups.ask(t, tablet.ID.Group(), read.Append(nil)))
		must(t, err)
		var rows []string
		for _, entry := range page.Entries {
			row, err := listing.Codec(table).Decode(entry.Row)
			must(t, err)
			rows = append(rows, fmt.Sprintf("%s:%d:%s", entry.Key, row["age"].Int(), row["team"].Text()))
		}
		byTablet = append(byTablet, rows)
	}
	testnodes.Equal(t, fmt.Sprint(byTablet), "[[ada:36:red] [ned:21:red] [tom:44:red zoe:28:blue]]")
}
