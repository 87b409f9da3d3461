package report

import (
	"fmt"
	"io"
	"time"
)

// Recorder collects one system's figures, and prints each as it comes.
type Recorder struct {
	System   string
	Progress io.Writer
	Results  Results
}

// Record adds a figure.
func (r *Recorder) Record(workload string, value float64, unit Unit) {
	fmt.Fprintf(r.Progress, "%s: %s: %s %s\n", r.System, workload, Number(value), unit)
	r.Results = append(r.Results, Result{Workload: workload, System: r.System, Value: value, Unit: unit})
}

// RecordMillis adds a time in milliseconds.
func (r *Recorder) RecordMillis(workload string, d time.Duration) {
	r.Record(workload, float64(d)/float64(time.Millisecond), Milliseconds)
}

// RecordMicros adds a time in microseconds.
func (r *Recorder) RecordMicros(workload string, d time.Duration) {
	r.Record(workload, float64(d)/float64(time.Microsecond), Microseconds)
}
