package main

import (
	"context"
	"fmt"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input"
)

// loadMergeSource is input.Load, with a hint if rows that were refused look like Debezium's events.
func loadMergeSource(ctx context.Context, paths []string, opts input.Options, consume func(*input.Reader) error) error {
	var columns schema.Schema
	err := input.Load(ctx, paths, opts, func(source *input.Reader) error {
		columns = source.Columns()
		return consume(source)
	})
	if i := columns.Index("payload"); i >= 0 && columns[i].Type.Kind == schema.Struct {
		columns = columns[i].Type.Fields
	}
	isForeign := func(name string) bool { return columns.Index(name) >= 0 && opts.Table.Index(name) < 0 }
	if err != nil && columns.Index("op") >= 0 && (isForeign("before") || isForeign("after")) {
		return fmt.Errorf("%w\nIf these are Debezium's events, give --input-format debezium", err)
	}
	return err
}
