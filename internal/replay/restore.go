package replay

import (
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/history"
	"github.com/lockstep/lockstep/internal/machine"
	"github.com/lockstep/lockstep/internal/rebuild"
)

// Backup replays a backup's groups, one for each core at a time, and gives keep the state at the end of each.
// It returns the groups beyond the default one, each with its active version, and the backup's checksum.
func Backup(ctx context.Context, path string,
	configure func(catalog.Outline) (rebuild.Config, error), keep func(catalog.Outline, *machine.Machine) error,
) (_ []catalog.Outline, checksum string, err error) {
	backup, err := history.OpenBackup(path)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = backup.Close() }()
	configs, groups := make([]rebuild.Config, len(backup.Saved)), make([]catalog.Outline, len(backup.Saved))
	for i, saved := range backup.Saved { // a missing kind is refused before any work
		if configs[i], err = configure(saved.Group); err != nil {
			return nil, "", saved.Group.Named(err)
		}
	}
	replays, ctx := errgroup.WithContext(ctx)
	replays.SetLimit(runtime.GOMAXPROCS(0))
	for i, saved := range backup.Saved {
		replays.Go(func() error {
			state, err := endOf(ctx, saved, configs[i], len(groups) > 1)
			if err == nil {
				groups[i] = saved.Group
				groups[i].ServiceVersion = state.Progress().Version
				err = keep(groups[i], state)
			}
			return saved.Group.Named(err)
		})
	}
	err = replays.Wait()
	return groups[1:], backup.Checksum, err
}

func endOf(ctx context.Context, saved *history.Saved, config rebuild.Config, amongOthers bool) (*machine.Machine, error) {
	result, err := Run(ctx, saved, saved.Last, config, nil)
	if err != nil {
		return nil, err
	}
	if err := result.Mismatch(); err != nil {
		command := "replay BACKUP"
		if amongOthers {
			command += " --group " + saved.Group.Name
		}
		return nil, fmt.Errorf("%w: use the binary that wrote the log or, to accept this one's state, restore what '%s --write FILE' writes", err, command)
	}
	return result.Machine, nil
}
