package optimize

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/stats"
)

// StatisticsOptions adjusts ComputeStatistics. Nil means the defaults.
type StatisticsOptions struct {
	// Where selects the files that may hold a matching row.
	Where deltalog.Expr
	// DryRun does all of the work and gives its counts, but commits nothing.
	DryRun bool
}

// StatisticsResult says what ComputeStatistics did.
type StatisticsResult struct {
	// Version is the one that it made, or else the one that it read.
	Version   int64 `json:"version"`
	Committed bool  `json:"committed"`
	// Files counts those that got new statistics.
	Files int64 `json:"numFiles"`
}

// ComputeStatistics reads the files whose statistics lack a column that the table now asks
// for, and records new ones, in one commit. It rewrites no file.
func ComputeStatistics(ctx context.Context, table *deltalog.Table, opts *StatisticsOptions) (_ StatisticsResult, err error) {
	defer errs.Recover(&err)
	const maxAttempts = 50
	c := &computation{StatisticsOptions: *cmp.Or(opts, &StatisticsOptions{})}
	if c.where, err = engine.Expr(c.Where).At(time.Now()); err != nil {
		return StatisticsResult{}, err
	}
	return commit.Operation[StatisticsResult]{MaxAttempts: maxAttempts, Begin: (*engine.Table)(table).Committer().OnLatest, Attempt: c.attempt}.Run(ctx)
}

type computation struct {
	StatisticsOptions
	where *expr.Expr
	// measured holds the statistics by path, as computed under table. They outlast a lost commit.
	measured map[string]string
	table    *meta.Table
}

func (c *computation) attempt(ctx context.Context, tx *commit.Txn) (result StatisticsResult, _ error) {
	if c.table == nil || !tx.Table.SameRules(c.table) {
		c.table, c.measured = tx.Table, map[string]string{}
	}
	filter, err := prune.New(tx.Table, c.where)
	if err != nil {
		return result, err
	}
	measurer := write.NewMeasurer(tx.Table, tx.Clustering())
	files, err := parallel.Collect(parallel.Filter(tx.Files(ctx, filter), measurer.Lacks))
	if err == nil {
		err = c.measureNew(ctx, tx, measurer, files)
	}
	if err != nil {
		return result, err
	}
	for _, file := range files {
		again := *file
		if again.DataChange, again.Stats = false, c.measured[file.Path]; file.DeletionVector != nil {
			again.Stats = stats.Widen(again.Stats, stats.NumRecords(again.Stats))
		}
		// Some values, such as NaN, leave a column without bounds however often it is read.
		if again.Stats != file.Stats {
			tx.Adds = append(tx.Adds, &again)
		}
	}
	if result = (StatisticsResult{Version: tx.Read.Version, Files: int64(len(tx.Adds))}); result.Files == 0 {
		return result, nil
	}
	tx.Operation, tx.Metrics["numFiles"], tx.Unverified, tx.DryRun = "COMPUTE STATS", result.Files, true, c.DryRun
	done, err := tx.Commit(ctx)
	if err != nil {
		return StatisticsResult{}, err
	}
	result.Version, result.Committed = done.Snapshot.Version, !c.DryRun
	return result, nil
}

func (c *computation) measureNew(ctx context.Context, tx *commit.Txn, measurer *write.Measurer, files []*actions.Add) error {
	files = slices.DeleteFunc(slices.Clone(files), func(file *actions.Add) bool { return c.measured[file.Path] != "" })
	// Statistics are values of the rows, so they are taken only from files that may be copied.
	if err := tx.CopyFrom(ctx, files...); err != nil {
		return err
	}
	source, err := scan.New(tx.Read, scan.Options{Columns: measurer.Columns})
	if err != nil {
		return err
	}
	measured := make([]string, len(files))
	err = parallel.Each(ctx, min(runtime.GOMAXPROCS(0), 4), len(files), func(ctx context.Context, i int) (err error) {
		measured[i], err = measure(ctx, source, measurer, *files[i])
		return err
	})
	for i, file := range files {
		c.measured[file.Path] = measured[i]
	}
	return err
}

// measure also reads the rows that a deletion vector hides, as statistics are those of the whole file.
func measure(ctx context.Context, source *scan.Scan, measurer *write.Measurer, file actions.Add) (string, error) {
	file.DeletionVector = nil
	var readErr error
	text, err := measurer.Measure(func(yield func([]arrow.Array, int) bool) {
		for batch, err := range source.Read(ctx, parallel.Slice([]scan.File{{Add: &file}})) {
			if readErr = err; err != nil || !yield(batch.Columns, batch.Rows) {
				return
			}
		}
	})
	return text, cmp.Or(readErr, err)
}
