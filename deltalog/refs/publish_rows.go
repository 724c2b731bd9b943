package refs

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/rewrite"
)

// rewrite adds rows of the branch in new files. Without origins, they all count as new rows.
func (p *publication) rewrite(ctx context.Context, files []scan.File, origins *rowOrigins) error {
	var options write.Options
	read := scan.Options{Columns: p.head.Schema}
	if origins != nil {
		options.Hidden, read.Columns, read.Positions = rewrite.Hidden(p.tx.Table), slices.Concat(read.Columns, rewrite.Hidden(p.head.Table)), true
	}
	writer := p.tx.NewWriter(ctx, options)
	defer writer.Abort()
	err := p.copyRows(ctx, writer, read, files, func(batch scan.Batch) []arrow.Array {
		if origins != nil {
			origins.translate(rewrite.Stable(p.head.Table, batch)[len(p.head.Schema):])
		}
		return batch.Columns
	})
	if err != nil {
		return err
	}
	adds, err := writer.Close()
	for _, add := range adds {
		p.tx.Adds, p.bytesCopied = append(p.tx.Adds, add), p.bytesCopied+add.Size
	}
	return err
}

// copyRows renumbers rows of the branch, and writes them with the columns that complete returns.
func (p *publication) copyRows(ctx context.Context, writer *write.Writer, read scan.Options, files []scan.File, complete func(scan.Batch) []arrow.Array) error {
	source, err := scan.New(p.head, read)
	if err != nil {
		return err
	}
	checker, err := write.NewChecker(p.tx.Table)
	if err != nil {
		return err
	}
	for batch, err := range source.Read(ctx, parallel.Slice(files)) {
		if err != nil {
			return err
		}
		for _, s := range p.shifts {
			batch.Columns[s.column] = s.apply(batch.Columns[s.column])
		}
		if len(p.shifts) > 0 {
			err = checker.Check(batch.Columns[:len(p.head.Schema)], batch.Rows)
		}
		if err = cmp.Or(err, writer.From(batch.File.Add)); err == nil {
			err = writer.Write(complete(batch), batch.Rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rowOrigins knows the rows of the fork that the branch may have moved to other files.
type rowOrigins struct {
	// lastID is the highest row id at the fork. The main line has since given out the same later ones as the branch.
	lastID int64
	// runs is in the order of the ids.
	runs []idRun
}

// idRun is rows with consecutive ids, and the version of the main line that last changed them.
type idRun struct{ first, last, version int64 }

func (p *publication) readOrigins(ctx context.Context) (o *rowOrigins, err error) {
	o = &rowOrigins{}
	if o.lastID, err = commit.LastRowID(p.fork); err != nil {
		return nil, err
	}
	source, err := scan.New(p.fork, scan.Options{Columns: rewrite.Hidden(p.fork.Table), Positions: true})
	if err != nil {
		return nil, err
	}
	for batch, err := range source.Read(ctx, scan.Files(parallel.Slice(p.removed))) {
		if err != nil {
			return nil, err
		}
		hidden := rewrite.Stable(p.fork.Table, batch)
		ids, versions := hidden[0].(*array.Int64), hidden[1].(*array.Int64)
		for row := range batch.Rows {
			id, version := ids.Value(row), versions.Value(row)
			if last := len(o.runs) - 1; last >= 0 && o.runs[last].last == id-1 && o.runs[last].version == version {
				o.runs[last].last = id
			} else {
				o.runs = append(o.runs, idRun{id, id, version})
			}
		}
	}
	slices.SortFunc(o.runs, func(a, b idRun) int { return cmp.Compare(a.first, b.first) })
	return o, nil
}

// translate turns the branch's row ids and commit versions into the main line's. A null stands
// for a fresh id, or for the version of this commit. On the branch, version 0 is that of the fork's rows.
func (o *rowOrigins) translate(hidden []arrow.Array) {
	ids, versions := hidden[0].(*array.Int64), hidden[1].(*array.Int64)
	hidden[0] = int64s(ids.Len(), func(row int) (int64, bool) { return ids.Value(row), ids.IsValid(row) && ids.Value(row) <= o.lastID })
	hidden[1] = int64s(ids.Len(), func(row int) (int64, bool) {
		if ids.IsNull(row) || versions.IsNull(row) || versions.Value(row) != 0 {
			return 0, false
		}
		i, _ := slices.BinarySearchFunc(o.runs, ids.Value(row), func(run idRun, id int64) int { return cmp.Compare(run.last, id) })
		if i == len(o.runs) || o.runs[i].first > ids.Value(row) {
			return 0, false
		}
		return o.runs[i].version, true
	})
}

func int64s(rows int, at func(row int) (value int64, isValid bool)) arrow.Array {
	builder := array.NewInt64Builder(memory.DefaultAllocator)
	builder.Reserve(rows)
	for row := range rows {
		if value, isValid := at(row); isValid {
			builder.UnsafeAppend(value)
		} else {
			builder.AppendNull()
		}
	}
	return builder.NewArray()
}
