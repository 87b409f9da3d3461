package command

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestANegativeNumberIsAnArgumentOfAClientCommand(t *testing.T) {
	root, bid := &cobra.Command{Use: "my house"}, &cobra.Command{Use: "bid", Aliases: []string{"b"}}
	root.AddCommand(bid, &cobra.Command{Use: "node"})
	root.PersistentFlags().IntP("limit", "l", 0, "")
	bid.Flags().BoolP("json", "j", false, "")
	bid.Flags().BoolP("ipv4", "4", false, "")
	MarkClient(bid)
	for line, want := range map[string]string{
		"bid 1 -5":                "bid -- 1 -5",
		"b -.5 --json -1s":        "bid --json -- -.5 -1s",
		"--limit -1 bid -2 -l -3": "bid --limit -1 -l -3 -- -2",
		"bid -jl -1 -2 -l3 -":     "bid -jl -1 -l3 -- -2 -",
		"bid --limit=1 -2 -- -j":  "bid --limit=1 -- -2 -j",
		"bid -2 --limit":          "bid --limit",
		"bid -2 -x":               "bid -x -- -2",
		"bid 1 --limit -5 -4":     "bid 1 --limit -5 -4",
		"node -2":                 "node -2",
	} {
		if got := strings.Join(protectNegatives(root, strings.Fields(line)), " "); got != want {
			t.Errorf("%s became %s, want %s", line, got, want)
		}
	}
}
