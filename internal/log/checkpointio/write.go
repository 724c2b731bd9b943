package checkpointio

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
)

// Content is the state of a table at one version.
type Content struct {
	Version int64
	Format  Format
	// Outside, if set, names a file outside the log to write it to, which no pointer leads to.
	Outside string
	// V2 is nil for a classic checkpoint.
	V2 *V2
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
	defer errs.Recover(&err)
	summary, columns := slices.DeleteFunc(slices.Clone(content.Summary), func(a actions.Action) bool {
		return a.Protocol == nil && a.Metadata == nil && a.Txn == nil && a.DomainMetadata == nil
	}), summaryColumns
	if !slices.ContainsFunc(summary, func(a actions.Action) bool { return a.Protocol != nil }) ||
		!slices.ContainsFunc(summary, func(a actions.Action) bool { return a.Metadata != nil }) {
		return logstore.Object{}, errors.New("a checkpoint needs a protocol and metadata")
	}
	// A V2 checkpoint has the classic name too, so that older readers find its protocol.
	object, sidecars := logstore.Object{Name: cmp.Or(content.Outside, logfile.CheckpointName(content.Version))}, &sidecarWriter{ctx: ctx, store: store, content: content}
	if content.V2 != nil {
		more, err := sidecars.writeSidecars()
		if err != nil {
			sidecars.abandon()
			return logstore.Object{}, named(logfile.SidecarDir, err)
		}
		summary, columns, content.Files, content.Tombstones = append(summary, more...), slices.Concat(columns, v2Columns), nil, nil
	}
	w, err := newFileWriter(ctx, store, object.Name, content.Format, columns)
	if err != nil {
		return logstore.Object{}, err
	}
	defer w.upload.Abort()
	// The summary goes first, where a reader that wants nothing else finds it soonest.
	if err = w.writeSummary(summary); err == nil {
		err = writeFileActions(content, w.writeColumn)
	}
	if err == nil {
		err = w.close()
	}
	if err != nil {
		return logstore.Object{}, named(object.Name, err)
	}
	if object.Size = w.parquet.Size(); content.Outside != "" {
		return object, nil
	}
	return object, writePointer(ctx, store, pointer{
		Version: &content.Version, Size: w.rows + sidecars.rows, SizeInBytes: object.Size + sidecars.bytes, NumOfAddFiles: w.adds + sidecars.adds,
	})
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
		Codec: format.Codec, RowGroupRows: 16 * batchRows, RowGroupBytes: 16 << 20, Parallel: runtime.GOMAXPROCS(0),
	})
	return w, err
}

func (w *fileWriter) close() error {
	if err := w.parquet.Close(); err != nil {
		return err
	}
	return w.upload.Close()
}

func (w *fileWriter) writeSummary(summary []actions.Action) error {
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

// columnSink takes some actions, and at least one, as the named column.
type columnSink func(name string, filled arrow.Array) error

func writeFileActions(content Content, sink columnSink) error {
	if err := writeFiles(content.Files, content.Format.addField().Type, sink); err != nil {
		return err
	}
	return writeTombstones(content.Tombstones, sink)
}

func writeFiles(files iter.Seq2[*Batch, error], t schema.Type, sink columnSink) error {
	if files == nil {
		return nil
	}
	for batch, err := range files {
		if err == nil && batch.Len() == 0 {
			continue
		}
		if err == nil {
			batch, err = batch.Unpack()
		}
		var column arrow.Array
		if err == nil {
			column, err = batch.column(t)
		}
		if err == nil {
			err = sink(addColumn.Name, column)
		}
		if err != nil {
			return err
		}
		batch.lease.End()
	}
	return nil
}

func writeTombstones(tombstones iter.Seq2[*actions.Remove, error], sink columnSink) error {
	if tombstones == nil {
		return nil
	}
	var pending []any
	flush := func() error {
		if len(pending) == 0 {
			return nil
		}
		column := values.Array(removeColumn.Type, pending...)
		pending = pending[:0]
		return sink(removeColumn.Name, column)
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
	if name == addColumn.Name {
		w.adds += int64(rows)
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
