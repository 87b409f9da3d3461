package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/examples/auction/remote"
)

func setBudgetCommand() *cobra.Command {
	var row struct {
		Participant int64 `json:"participant"`
		Budget      int64 `json:"budget"`
	}
	return houseCommand(&cobra.Command{
		Use:     "set-budget PARTICIPANT BUDGET",
		Short:   "Limit what a participant's winning bids may add up to",
		Long:    "Limit the sum of the bids with which a participant leads or has won. 0 lifts the limit.",
		Example: "  auction set-budget 501 1000",
		Args:    arguments(required("PARTICIPANT", (*numberValue)(&row.Participant)), required("BUDGET", (*numberValue)(&row.Budget))),
	}, func(ctx context.Context, house remote.House, out *printer) error {
		if err := house.SetBudget(ctx, row.Participant, row.Budget); err != nil {
			return err
		}
		if row.Budget == 0 {
			return out.line(row, fmt.Sprintf("Participant %d has no limit.", row.Participant))
		}
		return out.line(row, fmt.Sprintf("Participant %d has a budget of %d.", row.Participant, row.Budget))
	})
}
