package main

import (
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/scaffold"
)

func (t *tool) newCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "new DIR", Short: "Start a service of your own, with its test, its client and the vet tool", Args: paths(1, 1),
		Long:    "Make a Go module in DIR, which must be new or empty, and download what it needs.\nIt holds a small service to change into your own.",
		Example: "  lockstep new ledger --module example.org/shop/ledger",
	}
	module := cmd.Flags().String("module", "", "the module's `path` (default example.com/ and the directory's name)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir := args[0]
		if err := scaffold.Write(dir, *module); err != nil {
			return err
		}
		if err := scaffold.Fetch(cmd.Context(), dir, t.notes); err != nil {
			return err
		}
		if scaffold.UsesClone(dir) {
			t.note("go.mod points to the clone that this tool was built from. To build elsewhere, remove its replace line and run 'go get github.com/lockstep/lockstep@latest'.")
		}
		return t.result(map[string]string{"dir": dir}, func() {
			t.say("Made a service in %s. There, try:", dir)
			for _, line := range []string{"go test ./...", "go tool lockstep-vet ./...", "go run . dev"} {
				t.say("  %s", line)
			}
		})
	}
	return cmd
}
