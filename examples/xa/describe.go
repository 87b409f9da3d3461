package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/lockstep/lockstep/examples/xa/protocol"
)

// describe gives a transaction as lines for an operator.
func describe(t protocol.Transaction) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s  %s  began %s", t.ID, t.State, t.Began.Format(time.RFC3339))
	if t.State == protocol.Heuristic {
		fmt.Fprintf(&text, "  decision: %s", t.Decision)
	}
	if t.Reason != "" {
		fmt.Fprintf(&text, "  %q", t.Reason)
	}
	text.WriteString("\n")
	for i, b := range t.Branches {
		if !b.Voted {
			fmt.Fprintf(&text, "  branch %d has not voted\n", i)
		} else if b.Expect > 0 && t.State == protocol.Active {
			fmt.Fprintf(&text, "  branch %d expects %d below it\n", i, b.Expect)
		}
		for _, part := range b.Parts {
			fmt.Fprintf(&text, "  %s  %s\n", part.ID, describePart(part, t.Decision))
		}
	}
	return text.String()
}

func describePart(part protocol.Part, decision protocol.Decision) string {
	ended := map[protocol.Decision]string{protocol.Commit: "committed", protocol.Abort: "rolled back"}[part.Outcome]
	switch {
	case part.Problem != "":
		return fmt.Sprintf("stuck: %q", part.Problem)
	case part.Outcome == protocol.Undecided:
		return "prepared, and not yet seen to end"
	case part.Stray:
		return ended + " WITHOUT A VOTE"
	case part.Outcome != decision:
		return ended + " AGAINST THE DECISION"
	default:
		return ended
	}
}
