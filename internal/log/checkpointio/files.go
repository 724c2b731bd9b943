package checkpointio

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/values"
)

// Query selects files and their fields.
type Query struct {
	// Want names the fields to read of the files that are kept.
	Want Columns
	// Keep returns the rising positions of the files to keep. It is called
	// concurrently, and must not hold on to the batch. Nil keeps every file.
	Keep func(*Batch) ([]int32, error)
	// Decide names the fields that Keep looks at. The others are decoded only
	// where it keeps a file.
	Decide Columns
	// ForWrite says that the batches go to Write and are not used after that, so
	// that their memory can be reused.
	ForWrite bool
}

// Filter returns the files that the query keeps, with all their fields.
func (q Query) Filter(adds []*actions.Add) (*Batch, error) {
	if q.Keep == nil || len(adds) == 0 {
		return NewBatch(adds), nil
	}
	rows, err := q.Keep(newBatch(adds, q.Decide|Identity))
	if err != nil {
		return nil, err
	}
	kept := make([]*actions.Add, len(rows))
	for i, row := range rows {
		kept[i] = adds[row]
	}
	return NewBatch(kept), nil
}

type fileTask struct {
	part  *part
	slice storeio.Slice
}

// Files yields the add actions that a query keeps, in the checkpoint's order.
func (r *Reader) Files(ctx context.Context, q Query) iter.Seq2[*Batch, error] {
	const sliceRows = 16 * batchRows
	tasks := parallel.Generate(func(emit func(fileTask) bool) error {
		for p, err := range r.fileParts(ctx) {
			if err != nil {
				return err
			}
			if p.file == nil && !emit(fileTask{part: p}) {
				return nil
			}
			for group := 0; p.file != nil && group < p.file.NumRowGroups(); group++ {
				if adds, err := p.count(group, addColumn); err != nil {
					return named(p.name, err)
				} else if adds == 0 {
					continue
				}
				for _, slice := range storeio.Slices(r.store, p.file, group, sliceRows) {
					if !emit(fileTask{p, slice}) {
						return nil
					}
				}
			}
		}
		return nil
	})
	limits := parallel.Limits{Workers: min(storeio.Workers(r.store), 4), Ahead: 1}
	return parallel.Ordered(ctx, limits, tasks, func(ctx context.Context, task fileTask, emit func(*Batch) error) error {
		if task.part.file == nil {
			return task.part.emitDecoded(q, emit)
		}
		return task.read(ctx, q, emit)
	})
}

func (p *part) emitDecoded(q Query, emit func(*Batch) error) error {
	var adds []*actions.Add
	for _, action := range p.actions {
		if action.Add != nil {
			adds = append(adds, action.Add)
		}
	}
	batch, err := q.Filter(adds)
	if err != nil || batch.Len() == 0 {
		return err
	}
	return emit(batch)
}

func (t fileTask) read(ctx context.Context, q Query, emit func(*Batch) error) error {
	first := &addReader{fileTask: t, fields: q.Want}
	if q.Keep != nil {
		first.fields = q.Decide
	}
	rest := &addReader{fileTask: t, fields: q.Want &^ first.fields}
	defer first.close()
	defer rest.close()

	for at, end := t.slice.Start, t.slice.Start+t.slice.Rows; at < end; at += batchRows {
		var lease *parquetio.Lease
		if q.Keep != nil || q.ForWrite {
			lease = new(parquetio.Lease)
		}
		batch, rows, err := first.read(ctx, at, int(min(batchRows, end-at)), lease)
		if err != nil {
			return err
		}
		if batch = batch.Take(rows); q.Keep != nil && len(rows) > 0 {
			kept, err := q.Keep(batch)
			if err != nil {
				return err
			}
			for i, position := range kept {
				rows[i] = rows[position]
			}
			batch, rows = batch.Take(kept), rows[:len(kept)]
		}
		if len(rows) == 0 {
			lease.End()
			continue
		}
		if err := rest.complete(ctx, batch, at, rows); err != nil {
			return err
		}
		if q.ForWrite {
			batch.lease = lease
		}
		if err := emit(batch); err != nil {
			return err
		}
	}
	return nil
}

// addReader reads some fields of a row group's add column, forwards only.
type addReader struct {
	fileTask
	fields Columns

	reader   *parquetio.Reader
	column   schema.Field
	position int64
}

func (r *addReader) open() (err error) {
	r.column = addColumn
	r.column.Type.Fields = nil
	for field, definition := range addColumn.Type.Fields {
		// With no field at all, the size says which rows are adds.
		if r.fields.has(field) || r.fields == 0 && field == sizeField {
			r.column.Type.Fields = append(r.column.Type.Fields, definition)
		}
	}
	if r.fields.has(statsField) {
		r.column.Type.Fields = append(r.column.Type.Fields, r.part.parsedStatsField(r.slice.Group)...)
	}
	r.reader, err = r.part.file.Reader(r.slice.Group, schema.Schema{r.column})
	return err
}

func (r *addReader) close() {
	if r.reader != nil {
		r.reader.Close()
	}
}

// read returns count rows from a position, and which of them are adds.
func (r *addReader) read(ctx context.Context, from int64, count int, lease *parquetio.Lease) (_ *Batch, _ []int32, err error) {
	defer func() { err = named(r.part.name, err) }()
	defer errs.RecoverDecoding(&err)
	if r.reader == nil {
		if err := r.open(); err != nil {
			return nil, nil, err
		}
	}
	r.reader.Skip(from - r.position)
	r.position = from + int64(count)
	arrays, err := r.reader.ReadLeased(ctx, count, lease)
	if errors.Is(err, io.EOF) || err == nil && arrays[0].Len() != count {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, nil, err
	}
	add := arrays[0].(*array.Struct)
	batch := &Batch{rows: count}
	for i, field := range r.column.Type.Fields {
		if position := addColumn.Type.Fields.Index(field.Name); position >= 0 {
			batch.columns[position] = add.Field(i)
		} else {
			batch.columns[statsField] = fillStats(batch, field.Type, add.Field(i))
		}
	}
	rows := validRows(add)
	for _, row := range rows {
		if r.fields.has(pathField) && batch.Path(int(row)) == "" {
			return nil, nil, errors.New("an add action has no path")
		}
	}
	return batch, rows, nil
}

// complete fills in the reader's fields for a batch that holds the given rows,
// which count from base.
func (r *addReader) complete(ctx context.Context, batch *Batch, base int64, rows []int32) error {
	if r.fields == 0 {
		return nil
	}
	first, last := rows[0], rows[len(rows)-1]
	span, _, err := r.read(ctx, base+int64(first), int(last-first)+1, nil)
	if err != nil {
		return err
	}
	for i := range rows {
		rows[i] -= first
	}
	for field, column := range span.Take(rows).columns {
		if column != nil {
			batch.columns[field] = column
		}
	}
	return nil
}

// parsedStatsField returns the file's stats_parsed field, if it has one and
// some add in the row group lacks statistics as JSON.
func (p *part) parsedStatsField(group int) schema.Schema {
	withoutText := p.file.Stats(group, []schema.Field{addColumn, addColumn.Type.Fields[statsField]}).Nulls
	if adds, err := p.count(group, addColumn); err == nil && withoutText >= 0 && p.file.GroupRows(group)-withoutText == adds {
		return nil
	}
	// Statistics are optional, so a schema that we cannot express only costs skipping.
	columns, _ := p.file.Schema()
	if i := columns.Index(addColumn.Name); i >= 0 {
		fields := columns[i].Type.Fields
		if j := fields.Index("stats_parsed"); j >= 0 && fields[j].Type.Kind == schema.Struct {
			return fields[j : j+1]
		}
	}
	return nil
}

// fillStats returns the statistics column with its gaps filled from parsed ones.
func fillStats(batch *Batch, t schema.Type, parsed arrow.Array) arrow.Array {
	texts := make([]any, batch.rows)
	for i := range texts {
		if texts[i] = nullIfEmpty(batch.Stats(i)); texts[i] == nil && parsed.IsValid(i) {
			texts[i] = string(appendStats(nil, t, values.At(parsed, i)))
		}
	}
	return values.Array(addColumn.Type.Fields[statsField].Type, texts...)
}

func appendStats(out []byte, t schema.Type, value any) []byte {
	if t.Kind != schema.Struct {
		return values.AppendJSON(out, t, value)
	}
	out = append(out, '{')
	for i, member := range value.([]any) {
		field := t.Fields[i]
		if kind := field.Type.Kind; member == nil || kind == schema.Binary || kind == schema.Variant {
			continue
		}
		if out[len(out)-1] != '{' {
			out = append(out, ',')
		}
		out = append(values.AppendJSON(out, schema.Type{Kind: schema.String}, field.Name), ':')
		out = appendStats(out, field.Type, member)
	}
	return append(out, '}')
}
