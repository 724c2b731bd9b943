package alter

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/fileperm"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
)

// rowReaders bounds the remote files that are read at once, as each holds pages in memory.
const rowReaders = 8

// ConvertOptions adjusts Convert. Nil means the defaults.
type ConvertOptions struct {
	// PartitionBy gives the types of columns that the directories name. One that it
	// leaves out has the type that the first file's footer gives it. Failing that, it is a
	// BIGINT, DATE or BOOLEAN if that keeps the spelling of every value, or else a STRING.
	PartitionBy schema.Schema
	// FootersOnly leaves the files' rows unread. It is quicker, and adopts a file
	// whose rows are damaged, or stored in a way that cannot be read.
	FootersOnly bool
	// TruncateTimes takes files with timestamps in nanoseconds. A second commit replaces
	// them with files in microseconds, so that a vacuum will delete them.
	TruncateTimes bool
	// Table says how to open the location.
	Table *deltalog.Options
	// Progress is told how many files have been read. Calls do not overlap.
	Progress func(done, total int64)
}

// ConvertResult says what a converted table holds.
type ConvertResult struct {
	Files int64 `json:"numFiles"`
	Rows  int64 `json:"numRows"`
	Bytes int64 `json:"sizeInBytes"`
	// Skipped says that CommitConvertTasks found its plan committed already.
	Skipped bool `json:"skipped"`
}

// Convert makes a directory of Parquet files a table, by writing a log beside
// them. It reads them through and changes none. Directories must be named
// COLUMN=VALUE, and names that start with _ or . are skipped. It fails with
// deltalog.ErrTableExists if the directory is a table.
func Convert(ctx context.Context, location string, opts *ConvertOptions) (_ ConvertResult, err error) {
	defer errs.Recover(&err)
	if opts == nil {
		opts = &ConvertOptions{}
	}
	var result ConvertResult
	withNanos := map[string]bool{}
	err = createAt(ctx, location, opts.Table, func(tx *commit.Txn) error {
		store := tx.Read.Log.Store
		plan, err := planConversion(ctx, store, opts.PartitionBy)
		if err != nil {
			return err
		}
		done, advance := make([]convertedTask, len(plan.Tasks)), fileProgress(opts.Progress, plan.Files)
		workers := storeio.Workers(store)
		if !opts.FootersOnly {
			workers = min(workers, max(runtime.GOMAXPROCS(0), rowReaders))
		}
		err = parallel.Each(ctx, workers, len(plan.Tasks), func(ctx context.Context, i int) (err error) {
			if done[i], err = plan.Tasks[i].run(ctx, store, opts); err == nil {
				advance(len(done[i].Adds))
			}
			return err
		})
		if err == nil {
			result, err = plan.fill(tx, done)
		}
		for _, task := range done {
			for _, path := range task.WithNanos {
				withNanos[path] = true
			}
		}
		return err
	})
	if err != nil {
		return ConvertResult{}, err
	}
	if len(withNanos) > 0 {
		if err := truncateTimes(ctx, location, opts.Table, withNanos); err != nil {
			return result, fmt.Errorf("the table was made, but its files still hold nanoseconds, which some engines refuse: %w", err)
		}
	}
	return result, nil
}

// fill makes a transaction create the table from the results of all tasks.
func (p *conversionPlan) fill(tx *commit.Txn, done []convertedTask) (result ConvertResult, err error) {
	var columns schema.Schema
	for i, task := range done {
		if columns, err = mergeFileColumns(columns, task.Columns); err != nil {
			return result, fmt.Errorf("%s or a file soon after it does not fit the files before: %w", p.Tasks[i].Files[0].Name, err)
		}
		tx.Adds, result.Rows = append(tx.Adds, task.Adds...), result.Rows+task.Rows
	}
	// The statistics hold values of the files.
	var limit fileperm.Limit
	for _, add := range tx.Adds {
		limit = limit.And(tx.Read.Log.Paths.Limit(add.Path))
	}
	tx.Read.Log.KeepWithin(limit)
	draft := meta.NewDraft()
	draft.Schema, draft.PartitionBy = meta.WithoutNestedNotNull(slices.Concat(columns, p.Partitions)), p.Partitions.Names()
	if tx.Table, err = draft.Finish(tx.Read.Log.Env); err != nil {
		return result, err
	}
	if err := tx.Table.CheckStorable(); err != nil {
		return result, fmt.Errorf("the files cannot be adopted, so append them to a new table: %w", err)
	}
	result.Files, result.Bytes = int64(len(tx.Adds)), bytesOfFiles(tx.Adds)
	partitionedBy, err := json.Marshal(append([]string{}, draft.PartitionBy...))
	tx.Operation, tx.Metrics = "CONVERT", map[string]int64{"numConvertedFiles": result.Files}
	tx.Parameters = map[string]string{
		"numFiles": strconv.FormatInt(result.Files, 10), "partitionedBy": string(partitionedBy), "collectStats": "true", "sourceFormat": "parquet",
	}
	return result, err
}

// conversionPlan is a conversion cut into tasks that can run anywhere, in any order.
type conversionPlan struct {
	Partitions schema.Schema
	Files      int
	Tasks      []conversionTask
}

type conversionTask struct {
	Files []plannedFile
}

type plannedFile struct {
	Name       string
	Size       int64
	Modified   int64
	Partitions actions.PartitionValues
}

// convertedTask is what a task found in its files.
type convertedTask struct {
	Columns schema.Schema
	Rows    int64
	Adds    []*actions.Add
	// WithNanos has the paths of those that hold nanoseconds.
	WithNanos []string
}
