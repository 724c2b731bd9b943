package main

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/statement/catalog"
	"github.com/delta/delta/internal/table/meta"
)

// rereadFiles lets a statement read some files any number of times. It opens them again, or keeps the rows of a pipe.
type rereadFiles struct {
	*catalog.Input
	paths  []string
	isPipe bool
	first  *input.Reader
	begun  atomic.Bool
	// rows is negative until a read has come to the end.
	rows atomic.Int64

	spooling sync.Once
	spool    *catalog.MarkedSpool
	spoolErr error
}

func (f *rereadFiles) close() {
	if f.first.Close(); f.spool != nil {
		f.spool.Remove()
	}
}

func (f *rereadFiles) changed() error { return fmt.Errorf("%s has changed while it was read", f.Label) }

func (f *rereadFiles) retype(ctx context.Context, columns schema.Schema) (err error) {
	options := f.first.Options()
	differs := func(column schema.Field) bool {
		return !meta.SameTypes(schema.Schema{column}, schema.Schema{f.Columns[f.Columns.Index(column.Name)]})
	}
	switch {
	case meta.SameTypes(columns, options.Table), len(options.Table) == 0 && !slices.ContainsFunc(columns, differs):
		return nil
	case !f.begun.Load():
		err = f.first.Retype(columns)
	case f.isPipe:
		return fmt.Errorf("%s can be read only once, and is now needed in other types: save it to a file", f.Label)
	default:
		options.Table, options.NewColumns = columns, true
		var again *input.Reader
		if again, err = input.Open(ctx, f.paths, options); err == nil {
			f.first = again
			f.begun.Store(false)
		}
	}
	if err != nil {
		return f.explain(err)
	}
	if !slices.EqualFunc(f.first.Columns().Names(), f.Columns.Names(), strings.EqualFold) {
		return fmt.Errorf("the header of %s is in doubt: give --skip-lines or --header", f.Label)
	}
	f.Columns = f.first.Columns()
	return nil
}

func (f *rereadFiles) explain(err error) error {
	if err == nil || len(f.first.Options().Table) == 0 {
		return err
	}
	return fmt.Errorf("%w\nA column that is stored as it is, or is a key, is read as the table's type: to convert its values instead, use CAST", err)
}

// keepPipe does its work once.
func (f *rereadFiles) keepPipe() error {
	f.spooling.Do(func() {
		f.begun.Store(true)
		defer f.first.Close()
		if f.spool, f.spoolErr = catalog.SpoolMarked(f.Columns, f.first); f.first.Err() != nil {
			f.spoolErr = f.explain(f.spoolErr)
		}
	})
	return f.spoolErr
}

func (f *rereadFiles) readMarked(ctx context.Context, consume func(array.RecordReader) error) (err error) {
	if f.isPipe {
		if err := f.keepPipe(); err != nil {
			return err
		}
		return f.spool.Read(ctx, consume)
	}
	reader := f.first
	if f.begun.Swap(true) {
		if reader, err = input.Open(ctx, f.paths, f.first.Options()); err != nil {
			return err
		}
	}
	defer reader.Close()
	if !meta.SameTypes(reader.Columns(), f.Columns) {
		return f.changed()
	}
	if err = consume(reader); reader.Err() != nil {
		return f.explain(err)
	}
	return reader.Blame(err)
}

func (f *rereadFiles) read(ctx context.Context) iter.Seq2[engine.Rows, error] {
	return parallel.Generate(func(emit func(engine.Rows) bool) error {
		return f.readMarked(ctx, func(reader array.RecordReader) error {
			var rows int64
			for reader.Next() {
				batch := reader.RecordBatch()
				if rows += batch.NumRows(); ctx.Err() != nil || !emit(engine.Rows{Columns: batch.Columns(), Len: int(batch.NumRows())}) {
					return ctx.Err()
				}
			}
			if reader.Err() == nil && !f.rows.CompareAndSwap(-1, rows) && f.rows.Load() != rows {
				return f.changed()
			}
			return reader.Err()
		})
	})
}
