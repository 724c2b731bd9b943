package scan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/dv"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/stats"
)

// openFile is a file whose footer and deletion vector have been read.
type openFile struct {
	File
	parquet *parquetio.File
	// deleted is nil if the file has no vector, or if Only is set.
	deleted *roaring64.Bitmap
	sample  *fileSample
	// partitions holds the partition values by logical name.
	partitions map[string]any
}

// task is a row group that may hold matching rows. Its readers hold nothing until they are used.
type task struct {
	*openFile
	group int
	// groupStart is the position of the first of its rows in the file.
	groupStart, rows int64
	// deciding has a reader for each deciding column.
	deciding []*columnReader
	rest     *columnReader
}

func (s *Scan) newTask(file *openFile, group int, start int64) (t *task, err error) {
	t = &task{openFile: file, group: group, groupStart: start, rows: file.parquet.GroupRows(group), deciding: make([]*columnReader, len(s.deciding))}
	for i := range s.deciding {
		if t.deciding[i], err = file.newReader(group, s.deciding[i:i+1]); err != nil {
			return nil, err
		}
	}
	t.rest, err = file.newReader(group, s.rest)
	return t, err
}

func (t *task) readers() []*columnReader { return append(slices.Clip(t.deciding), t.rest) }

func (t *task) close() {
	for _, reader := range t.readers() {
		reader.Close()
	}
}

func (s *Scan) fileError(file File, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	err = errs.InTableFile(err)
	advice := ""
	if errors.Is(err, fs.ErrNotExist) {
		advice = "; it may have been vacuumed, or deleted by hand"
	}
	version := s.snapshot.Version
	if file.Version != nil {
		version = *file.Version
	}
	return fmt.Errorf("read data file %s of version %d: %w%s", redact.URL(file.Path), version, err, advice)
}

func (s *Scan) open(ctx context.Context, file File, emit func(*task) error) error {
	opened, err := s.load(ctx, file)
	if err != nil {
		return s.fileError(file, err)
	}
	for group, start := 0, int64(0); group < opened.parquet.NumRowGroups(); group, start = group+1, start+opened.parquet.GroupRows(group) {
		mayMatch, err := s.groupMayMatch(ctx, opened, group, start)
		if err != nil {
			return s.fileError(file, err)
		}
		if !mayMatch || opened.parquet.GroupRows(group) == 0 {
			continue
		}
		t, err := s.newTask(opened, group, start)
		if err != nil {
			return s.fileError(file, err)
		}
		if err := emit(t); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scan) load(ctx context.Context, file File) (*openFile, error) {
	snapshot, table := s.snapshot, s.options.Table
	if len(table.Schema) == 0 {
		return nil, errors.New("the table has no schema to read it by")
	}
	opened := &openFile{File: file, partitions: map[string]any{}, sample: s.options.Sample.of(snapshot.Log.Paths.Identity(file.Path))}
	for _, position := range table.Partitions {
		field := table.Schema[position]
		value, err := table.PartitionValue(field, file.PartitionValues)
		if err != nil {
			return nil, err
		}
		opened.partitions[field.Name] = value
	}
	store, name, err := snapshot.Log.Locate(ctx, file.Path)
	if err != nil {
		return nil, err
	}
	if opened.parquet, err = storeio.OpenParquet(ctx, store, name, file.Size, table.Mapping, &s.Counts.BytesRead); err != nil {
		return nil, err
	}
	if rows := stats.NumRecords(file.Stats); rows != stats.Unknown && rows != opened.parquet.NumRows() {
		return nil, errs.Mark(errs.ErrDamagedFile, fmt.Errorf("it has %d rows where %d are recorded", opened.parquet.NumRows(), rows))
	}
	if file.Only == nil && file.DeletionVector != nil {
		if opened.deleted, err = ReadVector(ctx, snapshot.Log, file.DeletionVector); err != nil {
			return nil, err
		}
		if rows := opened.parquet.NumRows(); file.DeletionVector.Cardinality > 0 && opened.deleted.Maximum() >= uint64(rows) {
			return nil, errs.Mark(errs.ErrDamagedFile, fmt.Errorf("its deletion vector names row %d, and it has %d rows", opened.deleted.Maximum(), rows))
		}
	}
	if file.Candidates != nil {
		opened.keepToCandidates()
	}
	return opened, nil
}

// ReadVector returns the positions in a deletion vector. A nil one is empty.
func ReadVector(ctx context.Context, log *state.Log, vector *actions.DeletionVector) (positions *roaring64.Bitmap, err error) {
	if vector == nil {
		return roaring64.New(), nil
	}
	var store logstore.Store
	var name string
	path, err := dv.Path(vector)
	if path != "" {
		store, name, err = log.Locate(ctx, path)
	} else {
		path = "in the log"
	}
	if err == nil {
		positions, err = dv.Read(ctx, store, name, vector)
	}
	if err != nil {
		return nil, fmt.Errorf("deletion vector %s: %w", redact.URL(path), err)
	}
	return positions, nil
}

func (s *Scan) groupMayMatch(ctx context.Context, file *openFile, group int, start int64) (bool, error) {
	s.Counts.RowGroups.Add(1)
	if s.skipper != nil {
		if ranges, err := s.groupRanges(file, group); err != nil || !s.skipper.MayMatch(ranges) {
			return false, err
		}
	}
	s.Counts.AfterStats.Add(1)
	var mayMatch bool
	var err error
	if file.Candidates != nil {
		mayMatch = file.hasAny(start, file.parquet.GroupRows(group))
	} else {
		mayMatch, err = s.passesBloomFilters(ctx, file, group)
	}
	if mayMatch {
		s.Counts.AfterBloom.Add(1)
	}
	return mayMatch, err
}

func (s *Scan) passesBloomFilters(ctx context.Context, file *openFile, group int) (bool, error) {
	for i, path := range s.skipperPaths {
		points := s.skipper.Points(i)
		if _, isPartition := file.partitions[path[0].Name]; isPartition || len(points) == 0 {
			continue
		}
		if mayContain, err := file.parquet.MayContain(ctx, group, path, points); err != nil || !mayContain {
			return false, err
		}
	}
	return true, nil
}

func (s *Scan) groupRanges(file *openFile, group int) (_ []expr.Range, err error) {
	defer errs.RecoverDecoding(&err)
	ranges := make([]expr.Range, len(s.skipperPaths))
	for i, path := range s.skipperPaths {
		if value, isPartition := file.partitions[path[0].Name]; isPartition {
			ranges[i] = prune.Point(value)
			continue
		}
		ranges[i] = rangeOf(file.parquet.Stats(group, path), file.parquet.GroupRows(group))
	}
	return ranges, nil
}

func rangeOf(column parquetio.ColumnStats, rows int64) expr.Range {
	return expr.Range{Min: column.Min, Max: column.Max, Exact: !column.HasNaN, MayBeNull: column.Nulls != 0, MayHaveValue: column.Nulls != rows}
}

// OpenFooter opens a data file without reading its rows.
func OpenFooter(ctx context.Context, log *state.Log, add *actions.Add, mapping parquetio.Mapping) (file *parquetio.File, err error) {
	store, name, err := log.Locate(ctx, add.Path)
	if err == nil {
		file, err = storeio.OpenParquet(ctx, store, name, add.Size, mapping, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", redact.URL(add.Path), errs.InTableFile(err))
	}
	return file, nil
}
