package main

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/statement/catalog"
	"github.com/delta/delta/internal/table/meta"
)

// sqlInputs opens the files that statements read.
type sqlInputs struct {
	*app
	options   input.Options
	tookStdin bool
}

// take must come before a file is read. It refuses one that the output would replace.
func (in *sqlInputs) take(ctx context.Context, path string) error {
	if path == "-" && in.tookStdin {
		return usagef("standard input can be read only once")
	}
	if in.tookStdin = in.tookStdin || path == "-"; !in.writesFile() {
		return nil
	}
	output, err := in.places.LocalPath(in.outputPath)
	switch {
	case err != nil:
	case input.IsURL(output):
		_, err = in.locateOutput(ctx, "--output", output, []string{path})
	default:
		err = in.checkOutputPath(ctx, "--output", output, []string{path})
	}
	return err
}

// open settles the types on all of the text, as a query may have printed rows by the time that a sample proves wrong.
func (in *sqlInputs) open(ctx context.Context, location string) (*catalog.Input, error) {
	if err := in.take(ctx, location); err != nil {
		return nil, err
	}
	options := in.options
	options.Warn = input.WarnOnce(options.Warn)
	paths, err := input.Expand(ctx, []string{location}, options)
	if err != nil {
		return nil, err
	}
	limit, err := in.limitOfInput(ctx, paths)
	if err != nil {
		return nil, err
	}
	first, err := input.Open(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	opened := &catalog.Input{IsEmpty: first.IsEmpty(), Limit: limit, Close: first.Close}
	if slices.ContainsFunc(paths, func(path string) bool { return !in.places.CanReread(path) }) {
		defer first.Close()
		spooled, remove, err := catalog.Spool("", first.Columns(), first)
		if err != nil {
			return nil, err
		}
		opened.Stream, opened.Close = *spooled, remove
		return opened, nil
	}
	files := &rereadFiles{location: location, paths: paths, options: options, first: first}
	files.rows.Store(-1)
	opened.Stream = source.Stream{Columns: first.Columns(), RowsGuess: in.guessRows(ctx, paths), Open: files.read}
	return opened, nil
}

// guessRows tells the larger side of a join from the smaller.
func (in *sqlInputs) guessRows(ctx context.Context, paths []string) float64 {
	const rowBytes, unknownBytes = 50, 64 << 20
	bytes := int64(unknownBytes)
	if store, key, err := in.places.Locate(paths[0]); err == nil {
		if object, err := store.Stat(ctx, key); err == nil {
			bytes = object.Size
		}
	}
	return float64(bytes) * float64(len(paths)) / rowBytes
}

// rereadFiles opens some files again for each read after the first.
type rereadFiles struct {
	location string
	paths    []string
	options  input.Options
	first    *input.Reader
	begun    atomic.Bool
	// rows is negative until a read has come to the end.
	rows atomic.Int64
}

func (f *rereadFiles) read(ctx context.Context) iter.Seq2[engine.Rows, error] {
	return parallel.Generate(func(emit func(engine.Rows) bool) (err error) {
		changed, reader := fmt.Errorf("%s has changed while it was read", f.location), f.first
		if f.begun.Swap(true) {
			if reader, err = input.Open(ctx, f.paths, f.options); err != nil {
				return err
			}
		}
		defer reader.Close()
		if !meta.SameTypes(reader.Columns(), f.first.Columns()) {
			return changed
		}
		var rows int64
		for reader.Next() {
			batch := reader.RecordBatch()
			if rows += batch.NumRows(); ctx.Err() != nil || !emit(engine.Rows{Columns: batch.Columns(), Len: int(batch.NumRows())}) {
				return ctx.Err()
			}
		}
		if reader.Err() == nil && !f.rows.CompareAndSwap(-1, rows) && f.rows.Load() != rows {
			return changed
		}
		return reader.Err()
	})
}
