package deltalog

import (
	"context"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine"
)

// ScanOptions says what to read. Nil reads everything.
type ScanOptions struct {
	// Columns names the columns to return, in order; none means all. A nested name
	// such as "address.city" returns its struct with only the members named.
	// "*" stands for all of the table's. "_metadata.file_path" is a row's file, as the log
	// names it, and "_metadata.added_version" the version that added that file, which is
	// null where the log no longer reaches back so far.
	Columns []string
	// Exclude names columns, or members of structs, to leave out.
	Exclude []string
	Where   Expr
	// Sample, unless it is 0, is the chance of each row to be returned, at most 1. At one
	// version, a Seed always draws the same rows, whatever the other options.
	Sample float64
	Seed   int64
	// Limit is the most rows to return; 0 means no limit.
	Limit int64
	// RowTracking adds the BIGINT columns _row_id and _row_commit_version after the
	// others. The table must have delta.enableRowTracking set.
	RowTracking bool
	// ReuseMemory makes a scan faster, for a caller that is done with each batch
	// by the next call of Next: later batches overwrite it, unless Retain has been called
	// on the batch itself. Retaining one of its columns is not enough. A scan that goes
	// to Append, Overwrite or the package rows works this way without being asked.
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
	// FilesSkippedByIndex counts those of FilesAfterStats that a record index has ruled out.
	FilesSkippedByIndex int64 `json:"numFilesSkippedByIndex,omitempty"`
}

// Scan returns the matching rows as a stream of Arrow batches, in the order of
// the files. The context governs the whole stream.
func (s *Snapshot) Scan(ctx context.Context, opts *ScanOptions) (_ *Scanner, err error) {
	defer errs.Recover(&err)
	options := orDefault(opts)
	scanner, err := s.engine().Scan(ctx, engine.ScanOptions{
		Columns: options.Columns, Where: engine.Expr(options.Where), Limit: options.Limit,
		Exclude: options.Exclude, Sample: scan.Sample{Fraction: options.Sample, Seed: options.Seed},
		RowTracking: options.RowTracking, ReuseMemory: options.ReuseMemory,
	})
	return (*Scanner)(scanner), err
}

// Count returns the number of matching rows. It opens only the files for which
// the log does not settle that.
func (s *Snapshot) Count(ctx context.Context, where Expr) (_ int64, err error) {
	defer errs.Recover(&err)
	return s.engine().Count(ctx, engine.Expr(where))
}
