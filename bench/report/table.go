package report

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// WriteTable writes a row for each workload and a column for each system, with
// each value's ratio to that of the baseline system.
func (rs Results) WriteTable(out io.Writer, baseline string) error {
	table, systems := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0), rs.split(bySystem)
	fmt.Fprint(table, "workload\tunit")
	for _, system := range systems {
		fmt.Fprint(table, "\t", system[0].System)
	}
	fmt.Fprintln(table)
	for _, row := range rs.split(byWorkload) {
		fmt.Fprintf(table, "%s\t%s", row[0].Workload, row[0].Unit)
		for _, system := range systems {
			fmt.Fprint(table, "\t", row.cell(system[0].System, baseline))
		}
		fmt.Fprintln(table)
	}
	if _, found := rs.valueOf(baseline); found && len(systems) > 1 {
		fmt.Fprintf(table, "\nIn brackets: the value divided by that of %s.\n", baseline)
	}
	return table.Flush()
}

func (rs Results) cell(system, baseline string) string {
	value, found := rs.valueOf(system)
	if !found {
		return "-"
	}
	if base, _ := rs.valueOf(baseline); base > 0 && system != baseline {
		return fmt.Sprintf("%s (%sx)", Number(value), Number(value/base))
	}
	return Number(value)
}

func (rs Results) valueOf(system string) (value float64, found bool) {
	if i := slices.IndexFunc(rs, func(r Result) bool { return r.System == system }); i >= 0 {
		return rs[i].Value, true
	}
	return 0, false
}
