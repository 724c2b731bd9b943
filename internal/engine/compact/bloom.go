package compact

import (
	"context"
	"fmt"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
)

// planBloom returns a task for each file that lacks a Bloom filter, which only its footer shows.
func planBloom(ctx context.Context, snapshot *state.Snapshot, filter *prune.Filter) (tasks []Task, _ error) {
	var paths [][]schema.Field
	for _, names := range snapshot.BloomPaths() {
		path, err := meta.Resolve(snapshot.Schema, names)
		if err != nil {
			return nil, err
		}
		if kind := path[len(path)-1].Type.Kind; kind.IsScalar() && kind != schema.Boolean && !snapshot.IsPartition(names[0]) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("no column is to have a Bloom filter: list some in the table property %s", meta.BloomColumns)
	}
	ifLacking := func(ctx context.Context, add *actions.Add) (*actions.Add, error) {
		file, err := scan.OpenFooter(ctx, snapshot.Log, add, snapshot.Mapping)
		if err != nil || !slices.ContainsFunc(paths, file.LacksBloom) {
			return nil, err
		}
		return add, nil
	}
	for add, err := range parallel.Map(ctx, storeio.Workers(snapshot.Log.Store), snapshot.Files(ctx, filter.Query(nil)), ifLacking) {
		if err != nil {
			return nil, err
		}
		if add != nil {
			tasks = append(tasks, Alone(add))
		}
	}
	return tasks, nil
}
