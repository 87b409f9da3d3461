package rebuild

import "context"

// Play loads History's state, and runs its entries up to last or until the
// machine halts. It calls applied after the load, and after each entry.
func (r *Runner) Play(ctx context.Context, last uint64, applied func()) error {
	if err := r.loadBase(); err != nil {
		return err
	}
	r.Machine.Controls = r.config.Controls
	applied()
	for entry, err := range r.History.Entries(r.Index, last) {
		if r.Machine.Halted() || ctx.Err() != nil {
			break
		}
		if err == nil {
			_, err = r.Apply(entry.Index, entry.Data, true)
		}
		if err != nil {
			return err
		}
		applied()
	}
	return context.Cause(ctx)
}
