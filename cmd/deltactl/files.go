package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/redact"
)

var fileColumns = schema.Schema{
	{Name: "path", Type: schema.Type{Kind: schema.String}},
	{Name: "size", Type: schema.Type{Kind: schema.Long}},
	{Name: "modificationTime", Type: schema.Type{Kind: schema.Timestamp}},
}

func newFilesCommand(app *app) *cobra.Command {
	var at atFlags
	var where string
	cmd := &cobra.Command{
		Use:   "files TABLE",
		Short: "List the live data files",
		Long:  "List the live data files. As JSON, each has the fields of its add action, as in the log.",
		Example: `  deltactl files ./orders --where "day = DATE '2025-03-01'"
  deltactl files ./orders --version 3 --format jsonl`,
		Args: operands("TABLE"),
	}
	at.register(cmd)
	cmd.Flags().StringVar(&where, "where", "", "list only files that may hold rows matching the SQL `PREDICATE`")
	cmd.RunE = app.action(printsRows, func(cmd *cobra.Command, args []string, out *printer) error {
		return app.withSnapshot(cmd, args[0], &at, func(_ *deltalog.Table, snapshot *deltalog.Snapshot) error {
			return printFiles(cmd.Context(), snapshot, deltalog.SQL(where), out)
		})
	})
	return cmd
}

func printFiles(ctx context.Context, snapshot *deltalog.Snapshot, where deltalog.Expr, out *printer) error {
	columns, size := slices.Clone(fileColumns), func(bytes int64) any { return bytes }
	if out.Format == output.Table {
		columns[1].Type.Kind, size = schema.String, func(bytes int64) any { return fmt.Sprintf("%10s", output.Size(bytes)) }
	}
	list, err := out.List(columns)
	if err != nil {
		return err
	}
	for file, err := range snapshot.Files(ctx, where) {
		if err != nil {
			return err
		}
		if redact.HoldsSecret(file.Path) {
			file.Path = redact.URL(file.Path)
		}
		if err := list.Add(file, func() []any { return []any{file.Path, size(file.Size), file.ModificationTime * 1000} }); err != nil {
			return err
		}
	}
	return list.Close()
}
