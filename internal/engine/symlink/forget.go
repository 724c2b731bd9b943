package symlink

import (
	"context"
	"errors"

	"github.com/delta/delta/internal/log/state"
)

// Forget writes all manifests anew, as they and their folders name old files and partitions.
// Somebody may make them by hand for a table that does not ask for them, so they are kept then too.
func (v View) Forget(ctx context.Context, kept *state.Snapshot) (unknown []string, _ error) {
	store := kept.Log.Store
	manifests, err := listManifests(ctx, store)
	if err != nil || len(manifests) == 0 {
		return nil, err
	}
	latest, err := kept.Log.Latest(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := listFiles(ctx, latest, func(string) bool { return false }); errors.Is(err, errCannotDescribe) {
		return manifests, nil
	}
	// Without the marker, every manifest counts as out of date.
	if err := store.Delete(ctx, markerName); err != nil {
		return nil, err
	}
	if v.Wanted(latest.Table) {
		return nil, v.Update(ctx, latest)
	}
	return nil, write(ctx, latest, nil)
}
