package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// Snapshot is a table at one version.
type Snapshot struct{ state *state.Snapshot }

// NewSnapshot returns the handle on a version.
func NewSnapshot(version *state.Snapshot) *Snapshot { return &Snapshot{version} }

// State returns what the log says of the version.
func (s *Snapshot) State() *state.Snapshot { return s.state }

// Filter returns the data skipping for a predicate.
func (s *Snapshot) Filter(where Expr) (*prune.Filter, error) {
	predicate, err := where.At(time.Now())
	if err != nil {
		return nil, err
	}
	return prune.New(s.state.Table, predicate)
}

// Files yields those that neither the log nor a record index rules out.
func (s *Snapshot) Files(ctx context.Context, filter *prune.Filter) iter.Seq2[*actions.Add, error] {
	return func(yield func(*actions.Add, error) bool) {
		for file, err := range keyindex.Narrow(ctx, s.state, s.state.Files(ctx, filter.Query(nil)), keyindex.KeysIn(s.state, filter), nil) {
			if !yield(file.Add, err) {
				return
			}
		}
	}
}

// ScanOptions says what to read, as deltalog.ScanOptions describes.
type ScanOptions struct {
	Columns, Exclude         []string
	Sample                   scan.Sample
	Where                    Expr
	Limit                    int64
	RowTracking, ReuseMemory bool
}

// ScanReport counts what skipping left to read. It converts to deltalog.ScanReport.
type ScanReport struct {
	Files, FilesAfterPartitions, FilesAfterStats        int64
	RowGroups, RowGroupsAfterStats, RowGroupsAfterBloom int64
	RowsRead, RowsMatched, BytesRead                    int64
	FilesSkippedByIndex                                 int64
}

// ReportOn returns the counts so far.
func ReportOn(files *prune.Counts, rows *scan.Counts) ScanReport {
	return ScanReport{
		Files: files.Files.Load(), FilesAfterPartitions: files.AfterPartitions.Load(), FilesAfterStats: files.AfterStats.Load(),
		RowGroups: rows.RowGroups.Load(), RowGroupsAfterStats: rows.AfterStats.Load(), RowGroupsAfterBloom: rows.AfterBloom.Load(),
		RowsRead: rows.RowsRead.Load(), RowsMatched: rows.RowsMatched.Load(), BytesRead: rows.BytesRead.Load(),
		FilesSkippedByIndex: files.SkippedByIndex.Load(),
	}
}

// Scan returns the matching rows.
func (s *Snapshot) Scan(ctx context.Context, options ScanOptions) (*Scanner, error) {
	return s.scan(ctx, options, func(ctx context.Context, filter *prune.Filter, counts *prune.Counts) iter.Seq2[*actions.Add, error] {
		return s.state.Files(ctx, filter.Query(counts))
	})
}

// ScanFiles is Scan of files that the same predicate has chosen before.
func (s *Snapshot) ScanFiles(ctx context.Context, files []*actions.Add, options ScanOptions) (*Scanner, error) {
	return s.scan(ctx, options, func(_ context.Context, _ *prune.Filter, counts *prune.Counts) iter.Seq2[*actions.Add, error] {
		counts.Files.Store(int64(len(files)))
		counts.AfterPartitions.Store(int64(len(files)))
		counts.AfterStats.Store(int64(len(files)))
		return parallel.Slice(files)
	})
}

// fileLister yields the files that a filter leaves to read, and counts them.
type fileLister func(context.Context, *prune.Filter, *prune.Counts) iter.Seq2[*actions.Add, error]

func (s *Snapshot) scan(ctx context.Context, options ScanOptions, list fileLister) (*Scanner, error) {
	if options.Limit < 0 {
		return nil, errors.New("a scan's limit cannot be negative")
	}
	if fraction := options.Sample.Fraction; !(fraction >= 0 && fraction <= 1) {
		return nil, fmt.Errorf("a scan's sample is a fraction between 0 and 1, not %v", fraction)
	}
	columns, err := s.project(options.Columns, options.Exclude)
	if err != nil {
		return nil, err
	}
	filter, err := s.Filter(options.Where)
	if err != nil {
		return nil, err
	}
	reading := scan.Options{Columns: columns, Where: filter.Residual, Sample: options.Sample, Leased: options.ReuseMemory}
	metadata := columns.Index(s.metadataColumn().Name)
	if metadata >= 0 {
		reading.Columns = slices.Delete(slices.Clone(columns), metadata, metadata+1)
	}
	if options.RowTracking {
		reading.Columns, reading.Positions = slices.Concat(reading.Columns, rewrite.Hidden(s.state.Table)), true
		if columns, err = s.withRowTracking(columns); err != nil {
			return nil, err
		}
	}
	rows, err := scan.New(s.state, reading)
	if err != nil {
		return nil, err
	}
	files := &prune.Counts{}
	scanner := s.NewScanner(ctx, columns, func(ctx context.Context) iter.Seq2[Rows, error] {
		batches := rows.Read(ctx, keyindex.Narrow(ctx, s.state, list(ctx, filter, files), keyindex.KeysIn(s.state, filter), &files.SkippedByIndex))
		if options.RowTracking {
			batches = tracked(s.state.Table, batches)
		}
		if metadata >= 0 {
			batches = s.withMetadata(ctx, metadata, columns[metadata].Type, batches)
		}
		return limited(batches, options.Limit)
	})
	scanner.reuseMemory = rows.Lease
	scanner.report = func() ScanReport { return ReportOn(files, &rows.Counts) }
	return scanner, nil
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

func limited(batches iter.Seq2[scan.Batch, error], limit int64) iter.Seq2[Rows, error] {
	return func(yield func(Rows, error) bool) {
		left := limit
		for batch, err := range batches {
			last := limit > 0 && int64(batch.Rows) >= left
			if last {
				for i, column := range batch.Columns {
					batch.Columns[i] = array.NewSlice(column, 0, left)
				}
				batch.Rows = int(left)
			}
			if left -= int64(batch.Rows); !yield(Rows{Columns: batch.Columns, Len: batch.Rows, Lease: batch.Lease}, err) || last {
				return
			}
		}
	}
}

// Count returns the number of matching rows. It opens only the files for which
// the log does not settle that.
func (s *Snapshot) Count(ctx context.Context, where Expr) (int64, error) {
	filter, err := s.Filter(where)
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
	for batch, err := range rows.Read(ctx, keyindex.Narrow(ctx, s.state, unsettled, keyindex.KeysIn(s.state, filter), nil)) {
		if err != nil {
			return 0, err
		}
		scanned += int64(batch.Rows)
	}
	return logged + scanned, nil
}
