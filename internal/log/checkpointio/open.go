package checkpointio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
)

// batchRows is how many actions are decoded at a time.
const batchRows = 8192

// Reader reads one checkpoint. It is safe for concurrent use.
type Reader struct {
	store   logstore.Store
	parts   []*part
	summary []actions.Action
}

// part is one file of a checkpoint: Parquet, or the actions of a JSON file.
type part struct {
	name    string
	file    *parquetio.File
	actions []actions.Action
}

// Open reads the actions of a checkpoint other than its adds and removes.
// Files lists the checkpoint's parts, without sidecars.
func Open(ctx context.Context, store logstore.Store, files []logstore.Object) (*Reader, error) {
	r := &Reader{store: store, parts: make([]*part, len(files))}
	summaries := make([][]actions.Action, len(files))
	err := parallel.Each(ctx, storeio.Workers(store), len(files), func(ctx context.Context, i int) (err error) {
		if r.parts[i], err = openPart(ctx, store, files[i]); err == nil {
			summaries[i], err = r.parts[i].readSummary(ctx)
		}
		return named(files[i].Name, err)
	})
	if err != nil {
		return nil, err
	}
	r.summary = slices.Concat(summaries...)
	return r, nil
}

// Summary returns the actions that are neither adds nor removes.
func (r *Reader) Summary() []actions.Action { return r.summary }

func named(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

func openPart(ctx context.Context, store logstore.Store, object logstore.Object) (p *part, err error) {
	p = &part{name: object.Name}
	if !strings.HasSuffix(object.Name, ".json") {
		p.file, err = storeio.OpenParquet(ctx, store, object.Name, object.Size, parquetio.NoMapping, nil)
		return p, err
	}
	data, err := logstore.ReadAll(ctx, store, object.Name)
	if err != nil {
		return nil, storeio.FromStore(err)
	}
	if p.actions, err = actions.Decode(data); err == nil && len(p.actions) == 0 {
		err = errors.New("the file is empty")
	}
	return p, err
}

func (p *part) readSummary(ctx context.Context) (_ []actions.Action, err error) {
	defer errs.RecoverDecoding(&err)
	if p.file == nil {
		return slices.DeleteFunc(slices.Clone(p.actions), func(a actions.Action) bool {
			return a.Add != nil || a.Remove != nil
		}), nil
	}
	var summary []actions.Action
	for group := range p.file.NumRowGroups() {
		err := p.readSparse(ctx, group, slices.Concat(summaryColumns, v2Columns), func(column schema.Field, value any) error {
			action, err := summaryAction(column, value)
			summary = append(summary, action)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return summary, nil
}

// count returns how many actions of a kind a row group holds at most.
func (p *part) count(group int, column schema.Field) (_ int64, err error) {
	defer errs.RecoverDecoding(&err)
	return p.file.GroupRows(group) - max(p.file.Stats(group, []schema.Field{column, column.Type.Fields[0]}).Nulls, 0), nil
}

// readSparse calls found for each value in columns that are mostly null. It
// stops as soon as the row group's statistics say that there are no more.
func (p *part) readSparse(ctx context.Context, group int, wanted schema.Schema, found func(schema.Field, any) error) error {
	var columns schema.Schema
	var left int64
	for _, column := range wanted {
		if n, err := p.count(group, column); err != nil {
			return err
		} else if n > 0 {
			columns, left = append(columns, column), left+n
		}
	}
	if left == 0 {
		return nil
	}
	reader, err := p.file.Reader(group, columns)
	if err != nil {
		return err
	}
	defer reader.Close()
	for rows := 256; left > 0; rows = batchRows {
		arrays, err := reader.Read(ctx, rows)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for i, array := range arrays {
			for _, row := range validRows(array) {
				value := values.At(array, int(row))
				if value.([]any)[0] == nil {
					continue
				}
				if err := found(columns[i], value); err != nil {
					return err
				}
				left--
			}
		}
	}
	return nil
}

func validRows(array arrow.Array) []int32 {
	count := array.Len() - array.NullN()
	rows := make([]int32, 0, count)
	for i := 0; len(rows) < count; i++ {
		if array.IsValid(i) {
			rows = append(rows, int32(i))
		}
	}
	return rows
}

// fileParts yields the parts, then opens and yields the sidecars.
func (r *Reader) fileParts(ctx context.Context) iter.Seq2[*part, error] {
	var sidecars []logstore.Object
	for _, action := range r.summary {
		if s := action.Sidecar; s != nil {
			name := logfile.SidecarName(storeio.DecodePath(s.Path))
			sidecars = append(sidecars, logstore.Object{Name: name, Size: s.SizeInBytes})
		}
	}
	return func(yield func(*part, error) bool) {
		for _, p := range r.parts {
			if !yield(p, nil) {
				return
			}
		}
		parallel.Map(ctx, storeio.Workers(r.store), parallel.Slice(sidecars), func(ctx context.Context, object logstore.Object) (*part, error) {
			p, err := openPart(ctx, r.store, object)
			return p, named(object.Name, err)
		})(yield)
	}
}

// Tombstones yields the remove actions.
func (r *Reader) Tombstones(ctx context.Context) iter.Seq2[*actions.Remove, error] {
	return parallel.Generate(func(emit func(*actions.Remove) bool) error {
		for p, err := range r.fileParts(ctx) {
			if err != nil {
				return err
			}
			if err := p.readTombstones(ctx, emit); err != nil {
				return named(p.name, err)
			}
		}
		return nil
	})
}

var errStopped = errors.New("the consumer has stopped")

func (p *part) readTombstones(ctx context.Context, emit func(*actions.Remove) bool) error {
	for _, action := range p.actions {
		if action.Remove != nil && !emit(action.Remove) {
			return errStopped
		}
	}
	for group := 0; p.file != nil && group < p.file.NumRowGroups(); group++ {
		err := p.readSparse(ctx, group, schema.Schema{removeColumn}, func(_ schema.Field, value any) error {
			if !emit(toRemove(value.([]any))) {
				return errStopped
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
