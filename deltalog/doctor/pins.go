package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
)

// checkPins looks for files in other tables whose vacuum would not keep them. Removed
// files count too, as a restore may bring them back.
func (e *exam) checkPins(ctx context.Context, latest *state.Snapshot) error {
	if len(e.lost) > 0 {
		return nil
	}
	outside, err := e.outsideFiles(ctx, latest)
	if err != nil {
		return err
	}
	unpinned, err := e.log.Unpinned(ctx, outside)
	if err != nil {
		return err
	}
	for _, source := range slices.Sorted(maps.Keys(unpinned)) {
		paths := unpinned[source]
		finding := Finding{
			Problem: fmt.Sprintf("files of this table lie in %s, which has no pin to keep them from its vacuum", source),
			Command: []string{"doctor", "--repair", "--allow-location", source},
		}
		if finding.Repaired = e.Repair && e.log.Paths.Allowed(paths[0]); finding.Repaired {
			record := pin.Pin{Name: pin.CloneName(e.log.Env.UUID()), Holder: e.log.Store.URL()}
			if _, err := retention.Pin(ctx, e.log, record, paths); err != nil {
				return err
			}
		}
		e.Findings = append(e.Findings, finding)
	}
	return nil
}

func (e *exam) outsideFiles(ctx context.Context, latest *state.Snapshot) (paths []string, _ error) {
	var removed []string
	err := latest.EachKnownFile(ctx, func(path string, tombstone *actions.Remove) {
		if _, inside := e.log.Paths.Name(path); !inside && tombstone == nil {
			paths = append(paths, path)
		} else if !inside {
			removed = append(removed, path)
		}
	})
	for _, path := range removed {
		// One that is gone, or out of reach, cannot be brought back.
		if store, name, err := e.log.Locate(ctx, path); err == nil {
			if _, err := store.Stat(ctx, name); err == nil {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), err
}
