package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/examples/auction/remote"
	"github.com/lockstep/lockstep/examples/auction/schema"
)

type participantRow struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

func newParticipantRows(participants []*schema.ParticipantT) []participantRow {
	rows := make([]participantRow, len(participants))
	for i, participant := range participants {
		rows[i] = participantRow{ID: participant.Id, Name: participant.Name}
	}
	return rows
}

func (r participantRow) cells() []string { return []string{strconv.FormatInt(r.ID, 10), r.Name} }

func addParticipantCommand() *cobra.Command {
	var row participantRow
	return houseCommand(&cobra.Command{
		Use:     "add-participant ID NAME",
		Short:   "Add a participant, or rename one",
		Example: `  auction add-participant 7 "Ada Lovelace"`,
		Args:    arguments(required("ID", (*numberValue)(&row.ID)), required("NAME", (*textValue)(&row.Name))),
	}, func(ctx context.Context, house remote.House, out *printer) error {
		if err := house.AddParticipant(ctx, row.ID, row.Name); err != nil {
			return err
		}
		return out.line(row, "Participant "+strconv.FormatInt(row.ID, 10)+" is "+row.Name+".")
	})
}

func listParticipantsCommand() *cobra.Command {
	return houseCommand(&cobra.Command{
		Use:     "list-participants",
		Short:   "List the participants",
		Example: "  auction list-participants --json",
		Args:    arguments(),
	}, func(ctx context.Context, house remote.House, out *printer) error {
		participants, err := house.Participants(ctx)
		if err != nil {
			return err
		}
		return printTable(out, []string{"ID", "NAME"}, newParticipantRows(participants))
	})
}
