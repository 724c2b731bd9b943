package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/pin"
	"github.com/delta/delta/internal/state"
)

// checkPins looks for live files in other tables whose vacuum would not keep them.
func (e *exam) checkPins(ctx context.Context, latest *state.Snapshot) error {
	if len(e.lost) > 0 {
		return nil
	}
	var outside []string
	err := latest.EachKnownFile(ctx, func(path string, removed *actions.Remove) {
		if _, inside := e.log.Paths.Name(path); !inside && removed == nil {
			outside = append(outside, path)
		}
	})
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
			if _, err := e.log.Pin(ctx, record, paths); err != nil {
				return err
			}
		}
		e.Findings = append(e.Findings, finding)
	}
	return nil
}
