package main

import (
	"context"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/statement/catalog"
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
func (in *sqlInputs) open(ctx context.Context, location string, target schema.Schema) (*catalog.Input, error) {
	if err := in.take(ctx, location); err != nil {
		return nil, err
	}
	if in.branch != "" && in.places.IsTable(location) {
		return nil, usagef("%s would be a version of the main line: with --branch, write VERSION AS OF for one of the branch", location)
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
	options.MarkAbsent = target != nil
	first, err := input.OpenUntyped(ctx, paths, options, target)
	if err != nil {
		return nil, err
	}
	f := &rereadFiles{paths: paths, first: first, isPipe: slices.ContainsFunc(paths, func(path string) bool { return !in.places.CanReread(path) })}
	f.rows.Store(-1)
	f.Input = &catalog.Input{
		Stream:  source.Stream{Columns: first.Columns(), RowsGuess: in.guessRows(ctx, paths), Open: f.read},
		IsEmpty: first.IsEmpty(), IsUniform: len(paths) == 1 && first.DeclaresColumns(), Limit: limit,
		Retype: f.retype, ReadMarked: f.readMarked, Close: f.close,
	}
	// The types of rows that are for a table are not yet final.
	if f.isPipe && target == nil {
		if err := f.keepPipe(); err != nil {
			return nil, err
		}
		f.RowsGuess = f.spool.RowsGuess
	}
	return f.Input, nil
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
