// Package report turns measurements into tables, JSON lines and charts.
package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Unit is what a value counts.
type Unit string

// The units. More is better for a rate, and less for the rest.
const (
	MessagesPerSecond Unit = "msg/s"
	QueriesPerSecond  Unit = "queries/s"
	EventsPerSecond   Unit = "events/s"
	MiBPerSecond      Unit = "MiB/s"
	Microseconds      Unit = "us"
	Milliseconds      Unit = "ms"
	PercentOfCore     Unit = "% of a core"
	MiB               Unit = "MiB"
)

func (u Unit) direction() string {
	if strings.HasSuffix(string(u), "/s") {
		return "higher is better"
	}
	return "lower is better"
}

// Result is one figure, and one line of a JSON file.
type Result struct {
	Workload string  `json:"workload"`
	System   string  `json:"system"`
	Value    float64 `json:"value"`
	Unit     Unit    `json:"unit"`
}

// Results is figures in the order in which to show them.
type Results []Result

// Medians returns one result for each workload and system.
func (rs Results) Medians() (medians Results) {
	for _, workload := range rs.split(byWorkload) {
		for _, runs := range workload.split(bySystem) {
			var values []float64
			for _, run := range runs {
				values = append(values, run.Value)
			}
			median := runs[0]
			median.Value = Median(values)
			medians = append(medians, median)
		}
	}
	return medians
}

func byWorkload(r Result) string { return r.Workload }
func bySystem(r Result) string   { return r.System }

// split groups the results, in order of first appearance.
func (rs Results) split(key func(Result) string) (groups []Results) {
	for _, r := range rs {
		i := slices.IndexFunc(groups, func(group Results) bool { return key(group[0]) == key(r) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}

// Median returns the middle value, or the mean of the middle two.
func Median[T time.Duration | float64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Number formats a value to about three digits, as in 3.65M, 612 or 0.80.
func Number(value float64) string {
	suffix := ""
	switch {
	case value >= 1e6:
		value, suffix = value/1e6, "M"
	case value >= 1e4:
		value, suffix = value/1e3, "k"
	}
	decimals := max(0, 2-int(math.Log10(max(value, 1))))
	return strconv.FormatFloat(value, 'f', decimals, 64) + suffix
}

// Save writes the results as JSON lines. An empty path writes nothing.
func (rs Results) Save(path string) error {
	if path == "" {
		return nil
	}
	var lines bytes.Buffer
	for _, r := range rs {
		if err := json.NewEncoder(&lines).Encode(r); err != nil {
			return err
		}
	}
	return os.WriteFile(path, lines.Bytes(), 0o644)
}

// Load reads what Save wrote.
func Load(path string) (rs Results, err error) {
	lines, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for decoder := json.NewDecoder(bytes.NewReader(lines)); decoder.More(); {
		var r Result
		if err := decoder.Decode(&r); err != nil {
			return nil, fmt.Errorf("%s: result %d: %w", path, len(rs)+1, err)
		}
		rs = append(rs, r)
	}
	if len(rs) == 0 {
		return nil, fmt.Errorf("%s holds no results", path)
	}
	return rs, nil
}
