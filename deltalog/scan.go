package deltalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/bridge"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// ScanOptions says what to read. Nil reads everything.
type ScanOptions struct {
	// Columns names the columns to return, in order; none means all. A nested name
	// such as "address.city" returns its struct with only the members named.
	Columns []string
	Where   Expr
	// Limit is the most rows to return; 0 means no limit.
	Limit int64
	// RowTracking adds the BIGINT columns _row_id and _row_commit_version after the
	// others. The table must have delta.enableRowTracking set.
	RowTracking bool
	// ReuseMemory makes a scan faster, for a caller that is done with each batch
	// by the next call of Next: later batches overwrite it, even if it is retained.
	ReuseMemory bool
	// TaskBytes is for PlanScan: a task has at most this many bytes of files, or else
	// one file. The default is 128 MiB.
	TaskBytes int64
}

// ScanReport says how much each level of skipping left to read.
type ScanReport struct {
	Files                int64 `json:"numFiles"`
	FilesAfterPartitions int64 `json:"numFilesAfterPartitions"`
	FilesAfterStats      int64 `json:"numFilesAfterStats"`
	// RowGroups counts those of the files that were opened.
	RowGroups           int64 `json:"numRowGroups"`
	RowGroupsAfterStats int64 `json:"numRowGroupsAfterStats"`
	RowGroupsAfterBloom int64 `json:"numRowGroupsAfterBloom"`
	// RowsRead counts the rows, less deleted ones, of the row groups that were left.
	RowsRead    int64 `json:"numRowsRead"`
	RowsMatched int64 `json:"numRowsMatched"`
	// BytesRead counts what was fetched of data files.
	BytesRead int64 `json:"numBytesRead"`
}

// Scan returns the matching rows as a stream of Arrow batches, in the order of
// the files. The context governs the whole stream.
func (s *Snapshot) Scan(ctx context.Context, opts *ScanOptions) (_ *Scanner, err error) {
	defer errs.Recover(&err)
	return s.scanFiles(ctx, orDefault(opts), func(ctx context.Context, filter *prune.Filter, counts *prune.Counts) iter.Seq2[*actions.Add, error] {
		return s.state.Files(ctx, filter.Query(counts))
	})
}

// fileLister yields the files that a filter leaves to read, and counts them.
type fileLister func(context.Context, *prune.Filter, *prune.Counts) iter.Seq2[*actions.Add, error]

func (s *Snapshot) scanFiles(ctx context.Context, options ScanOptions, list fileLister) (*Scanner, error) {
	if options.Limit < 0 {
		return nil, errors.New("a scan's limit cannot be negative")
	}
	columns, err := s.project(options.Columns)
	if err != nil {
		return nil, err
	}
	filter, err := s.filter(options.Where)
	if err != nil {
		return nil, err
	}
	reading := scan.Options{Columns: columns, Where: filter.Residual, Leased: options.ReuseMemory}
	if options.RowTracking {
		reading.Columns, reading.Positions = slices.Concat(columns, rewrite.Hidden(s.state.Table)), true
		if columns, err = s.withRowTracking(columns); err != nil {
			return nil, err
		}
	}
	rows, err := scan.New(s.state, reading)
	if err != nil {
		return nil, err
	}
	files := &prune.Counts{}
	scanner := newScanner(ctx, columns, func(ctx context.Context) iter.Seq2[bridge.Rows, error] {
		batches := rows.Read(ctx, scan.Files(list(ctx, filter, files)))
		if options.RowTracking {
			batches = tracked(s.state.Table, batches)
		}
		return limited(batches, options.Limit)
	})
	scanner.report = func() ScanReport {
		counts := &rows.Counts
		return ScanReport{
			Files: files.Files.Load(), FilesAfterPartitions: files.AfterPartitions.Load(), FilesAfterStats: files.AfterStats.Load(),
			RowGroups: counts.RowGroups.Load(), RowGroupsAfterStats: counts.AfterStats.Load(), RowGroupsAfterBloom: counts.AfterBloom.Load(),
			RowsRead: counts.RowsRead.Load(), RowsMatched: counts.RowsMatched.Load(), BytesRead: counts.BytesRead.Load(),
		}
	}
	return scanner, nil
}

func (s *Snapshot) project(names []string) (schema.Schema, error) {
	if len(names) == 0 {
		return s.state.Schema, nil
	}
	paths := make([][]string, len(names))
	for i, name := range names {
		path, err := meta.ResolveText(s.state.Schema, name)
		if err != nil {
			return nil, err
		}
		paths[i] = schema.Schema(path).Names()
	}
	return meta.Project(s.state.Schema, paths), nil
}

func (s *Snapshot) withRowTracking(columns schema.Schema) (schema.Schema, error) {
	if len(rewrite.Hidden(s.state.Table)) == 0 {
		return nil, fmt.Errorf("the table does not track rows: that needs the table property %s=true", property.RowTracking)
	}
	for _, name := range []string{"_row_id", "_row_commit_version"} {
		if columns.Index(name) >= 0 {
			return nil, fmt.Errorf("the table has a column %s of its own: leave it out to read row ids", name)
		}
		columns = append(slices.Clip(columns), schema.Field{Name: name, Type: schema.Type{Kind: schema.Long}, Nullable: true})
	}
	return columns, nil
}

func tracked(table *meta.Table, batches iter.Seq2[scan.Batch, error]) iter.Seq2[scan.Batch, error] {
	return func(yield func(scan.Batch, error) bool) {
		for batch, err := range batches {
			if err == nil {
				batch.Columns = rewrite.Stable(table, batch)
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

func limited(batches iter.Seq2[scan.Batch, error], limit int64) iter.Seq2[bridge.Rows, error] {
	return func(yield func(bridge.Rows, error) bool) {
		left := limit
		for batch, err := range batches {
			last := limit > 0 && int64(batch.Rows) >= left
			if last {
				for i, column := range batch.Columns {
					batch.Columns[i] = array.NewSlice(column, 0, left)
				}
				batch.Rows = int(left)
			}
			if left -= int64(batch.Rows); !yield(bridge.Rows{Columns: batch.Columns, Len: batch.Rows, Lease: batch.Lease}, err) || last {
				return
			}
		}
	}
}

// Count returns the number of matching rows. It opens only the files for which
// the log does not settle that.
func (s *Snapshot) Count(ctx context.Context, where Expr) (_ int64, err error) {
	defer errs.Recover(&err)
	filter, err := s.filter(where)
	if err != nil {
		return 0, err
	}
	rows, err := scan.New(s.state, scan.Options{Where: filter.Residual})
	if err != nil {
		return 0, err
	}
	var logged, scanned int64
	unsettled := func(yield func(*actions.Add, error) bool) {
		for add, err := range s.state.Files(ctx, filter.Query(nil)) {
			if err == nil {
				if live, known := scan.LiveRows(add); known && filter.MatchesWhole(add) {
					logged += live
					continue
				}
			}
			if !yield(add, err) {
				return
			}
		}
	}
	for batch, err := range rows.Read(ctx, scan.Files(unsettled)) {
		if err != nil {
			return 0, err
		}
		scanned += int64(batch.Rows)
	}
	return logged + scanned, nil
}
