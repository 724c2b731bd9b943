package alter

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values/logical"
)

// checkTimes refuses columns whose unit a table would lose, as convert cannot give all files
// one. It reports whether the file has nanoseconds, which truncate allows.
func checkTimes(file *parquetio.File, columns schema.Schema, truncate bool) (hasNanos bool, _ error) {
	leaves := file.Meanings()
	for _, key := range slices.Sorted(maps.Keys(leaves)) {
		leaf := leaves[key]
		refuse := func(holds string) error { return fmt.Errorf("column %s holds %s", meta.PathName(leaf.Path), holds) }
		switch {
		case columns.Index(leaf.Path[0]) < 0:
		case leaf.Kind == logical.TimeOfDay:
			return false, refuse("times of day, for which a table has no type: append the files to a new table, with --time-as")
		case leaf.Kind.IsDuration():
			return false, refuse("durations, whose unit a table would not know: append the files to a new table, with --duration-as")
		case leaf.Kind == logical.Period:
			return false, refuse("periods of pandas, for which a table has no type")
		case leaf.Kind == logical.Ticks:
			return false, refuse("timestamps as bare integers: append the files to a new table")
		case leaf.Kind == logical.Timestamp && leaf.Unit == time.Nanosecond:
			if hasNanos = true; !truncate {
				return false, refuse("timestamps in nanoseconds, and a table keeps microseconds: " +
					"give --truncate-times (ConvertOptions.TruncateTimes) to write such files anew")
			}
		}
	}
	return hasNanos, nil
}

// truncateTimes replaces some files of a converted table, as Spark opens none with nanoseconds.
func truncateTimes(ctx context.Context, location string, opts *deltalog.Options, paths map[string]bool) error {
	committer, head, err := openDirectory(ctx, location, opts)
	if err != nil {
		return err
	}
	defer committer.Close()
	tx, err := committer.Begin(head)
	if err != nil {
		return err
	}
	defer tx.Discard(ctx)
	var files []*actions.Add
	for add, err := range tx.Files(ctx, &prune.Filter{}) {
		if err != nil {
			return err
		}
		if paths[add.Path] {
			files = append(files, add)
		}
	}
	if err := rewrite.Anew(ctx, tx, files); err != nil {
		return err
	}
	tx.Operation = "REORG"
	_, err = tx.Commit(ctx)
	return err
}
