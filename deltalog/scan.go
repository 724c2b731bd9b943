package deltalog

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/bridge"
	"github.com/delta/delta/internal/fault"
	"github.com/delta/delta/internal/meta"
	"github.com/delta/delta/internal/prune"
	"github.com/delta/delta/internal/scan"
)

// ScanOptions says what to read. Nil reads everything.
type ScanOptions struct {
	// Columns names the columns to return, in order; none means all. A nested name
	// such as "address.city" returns its struct with only the members named.
	Columns []string
	Where   Expr
	// Limit is the most rows to return; 0 means no limit.
	Limit int64
}

// ScanReport says how much each level of skipping left to read.
type ScanReport struct {
	Files                int64 `json:"files"`
	FilesAfterPartitions int64 `json:"filesAfterPartitions"`
	FilesAfterStats      int64 `json:"filesAfterStats"`
	// RowGroups counts those of the files that were opened.
	RowGroups           int64 `json:"rowGroups"`
	RowGroupsAfterStats int64 `json:"rowGroupsAfterStats"`
	RowGroupsAfterBloom int64 `json:"rowGroupsAfterBloom"`
	// RowsRead counts the rows, less deleted ones, of the row groups that were left.
	RowsRead    int64 `json:"rowsRead"`
	RowsMatched int64 `json:"rowsMatched"`
	// BytesRead counts what was fetched of data files.
	BytesRead int64 `json:"bytesRead"`
}

// Scan returns the matching rows as a stream of Arrow batches, in the order of
// the files. The context governs the whole stream.
func (s *Snapshot) Scan(ctx context.Context, opts *ScanOptions) (_ *Scanner, err error) {
	defer fault.Recover(&err)
	options := orDefault(opts)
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
	rows, err := scan.New(s.state, scan.Options{Columns: columns, Where: filter.Residual})
	if err != nil {
		return nil, err
	}
	files := &prune.Counts{}
	scanner := newScanner(ctx, columns, func(ctx context.Context) iter.Seq2[bridge.Rows, error] {
		return limited(rows.Read(ctx, scan.Files(s.state.Files(ctx, filter.Query(files)))), options.Limit)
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
			if left -= int64(batch.Rows); !yield(bridge.Rows{Columns: batch.Columns, Len: batch.Rows}, err) || last {
				return
			}
		}
	}
}

// Count returns the number of matching rows. It opens only the files for which
// the log does not settle that.
func (s *Snapshot) Count(ctx context.Context, where Expr) (_ int64, err error) {
	defer fault.Recover(&err)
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
