package xa

import "context"

// Step is a point that a branch has just passed.
type Step string

// The steps, in order. Those of a part come once for each database, perhaps at the same time.
const (
	Begun        Step = "begun"
	Enlisted     Step = "enlisted" // a part
	Prepared     Step = "prepared" // a part
	Voted        Step = "voted"
	Decided      Step = "decided"
	PartFinished Step = "part-finished" // a part
	Finished     Step = "finished"
)

type traceKey struct{}

// WithTrace returns a context for [Manager.Begin] or [Manager.Branch]. The branch then
// calls trace at each step, and waits for it to return.
func WithTrace(ctx context.Context, trace func(Step)) context.Context {
	return context.WithValue(ctx, traceKey{}, trace)
}

func (tx *Tx) reach(step Step) {
	if tx.trace != nil {
		tx.trace(step)
	}
}
