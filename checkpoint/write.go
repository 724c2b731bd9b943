package checkpoint

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/fault"
	"github.com/delta/delta/internal/logfile"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
)

// Content is the state of a table at one version.
type Content struct {
	Version int64
	Format  Format
	// Summary holds the protocol, metadata, txn and domainMetadata actions.
	// Any other kind is left out.
	Summary []actions.Action
	// Files yields the live files, with all their fields. Nil yields none.
	Files      iter.Seq2[*Batch, error]
	Tombstones iter.Seq2[*actions.Remove, error]
}

// Write streams a checkpoint to the store and returns the file that it made.
// If it fails, it publishes nothing. If only the pointer cannot be updated, it
// returns the file and the error.
func Write(ctx context.Context, store logstore.Store, content Content) (_ logstore.Object, err error) {
	defer fault.Recover(&err)
	object := logstore.Object{Name: logfile.CheckpointName(content.Version)}
	w, err := newFileWriter(ctx, store, object.Name, content.Format, summaryColumns)
	if err != nil {
		return logstore.Object{}, err
	}
	defer w.upload.Abort()
	if err := w.writeAll(content); err != nil {
		return logstore.Object{}, named(object.Name, err)
	}
	object.Size = w.parquet.Size()
	return object, writePointer(ctx, store, pointer{Version: &content.Version, Size: w.rows, SizeInBytes: object.Size, NumOfAddFiles: w.adds})
}

// fileWriter writes one Parquet file whose rows each hold one action.
type fileWriter struct {
	upload  *storeio.Upload
	parquet *parquetio.Writer
	columns schema.Schema
	// nulls holds, for each column, the longest run of nulls needed so far.
	nulls      []arrow.Array
	rows, adds int64
}

func newFileWriter(ctx context.Context, store logstore.Store, name string, format Format, others schema.Schema) (w *fileWriter, err error) {
	columns := slices.Concat(schema.Schema{format.addField(), removeColumn}, others)
	w = &fileWriter{upload: storeio.NewUpload(ctx, store, name), columns: columns, nulls: make([]arrow.Array, len(columns))}
	w.parquet, err = parquetio.NewWriter(w.upload, columns, parquetio.WriterOptions{
		Codec: format.Codec, RowGroupRows: 16 * batchRows, RowGroupBytes: 24 << 20, Parallel: runtime.GOMAXPROCS(0),
	})
	return w, err
}

func (w *fileWriter) writeAll(content Content) error {
	// The summary goes first, where a reader that wants nothing else finds it soonest.
	if err := w.writeSummary(content.Summary); err != nil {
		return err
	}
	if err := w.writeFiles(content.Files); err != nil {
		return err
	}
	if err := w.writeTombstones(content.Tombstones); err != nil {
		return err
	}
	if err := w.parquet.Close(); err != nil {
		return err
	}
	return w.upload.Close()
}

func (w *fileWriter) writeSummary(summary []actions.Action) error {
	summary = slices.DeleteFunc(slices.Clone(summary), func(a actions.Action) bool {
		return a.Protocol == nil && a.Metadata == nil && a.Txn == nil && a.DomainMetadata == nil
	})
	if !slices.ContainsFunc(summary, func(a actions.Action) bool { return a.Protocol != nil }) ||
		!slices.ContainsFunc(summary, func(a actions.Action) bool { return a.Metadata != nil }) {
		return errors.New("a checkpoint needs a protocol and metadata")
	}
	cells := make([][]any, len(w.columns))
	for _, action := range summary {
		row, err := summaryRow(w.columns, action)
		if err != nil {
			return err
		}
		for i, cell := range row {
			cells[i] = append(cells[i], cell)
		}
	}
	arrays := make([]arrow.Array, len(w.columns))
	for i, column := range w.columns {
		arrays[i] = values.Array(column.Type, cells[i]...)
	}
	w.rows += int64(len(summary))
	return w.parquet.Write(arrays, len(summary))
}

func (w *fileWriter) writeFiles(files iter.Seq2[*Batch, error]) error {
	if files == nil {
		return nil
	}
	for batch, err := range files {
		if err == nil {
			batch, err = batch.Unpack()
		}
		var column arrow.Array
		if err == nil {
			column, err = batch.column(w.columns[0].Type)
		}
		if err == nil {
			w.adds += int64(batch.Len())
			err = w.writeColumn(addColumn.Name, column)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *fileWriter) writeTombstones(tombstones iter.Seq2[*actions.Remove, error]) error {
	if tombstones == nil {
		return nil
	}
	var pending []any
	flush := func() error {
		column := values.Array(removeColumn.Type, pending...)
		pending = pending[:0]
		return w.writeColumn(removeColumn.Name, column)
	}
	for remove, err := range tombstones {
		if err != nil {
			return err
		}
		if pending = append(pending, fromRemove(remove)); len(pending) == batchRows {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// writeColumn writes rows that are null but for one column.
func (w *fileWriter) writeColumn(name string, filled arrow.Array) error {
	rows := filled.Len()
	if rows == 0 {
		return nil
	}
	arrays := make([]arrow.Array, len(w.columns))
	for i, column := range w.columns {
		if column.Name == name {
			arrays[i] = filled
			continue
		}
		if w.nulls[i] == nil || w.nulls[i].Len() < rows {
			w.nulls[i] = values.Repeat(column.Type, nil, rows)
		}
		arrays[i] = array.NewSlice(w.nulls[i], 0, int64(rows))
	}
	w.rows += int64(rows)
	return w.parquet.Write(arrays, rows)
}
