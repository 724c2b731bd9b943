package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
)

type overwriteFlags struct {
	writeFlags
	where   string
	dynamic bool
}

func newOverwriteCommand(app *app) *cobra.Command {
	var flags overwriteFlags
	cmd := &cobra.Command{
		Use:   "overwrite TABLE FILE... [--where PREDICATE | --dynamic]",
		Short: "Replace all rows, or some, with those of files, in one commit",
		Long: `Replace all rows, those that match --where, or with --dynamic the partitions that
the input has rows for, in one commit. Earlier versions stay readable.
So that a failed export removes nothing, input without rows must have a header with
all of the table's columns, or else needs --allow-empty.

` + inputHelp,
		Example: `  deltactl overwrite ./prices prices.csv
  deltactl overwrite ./events march.parquet --where "day BETWEEN '2025-03-01' AND '2025-03-31'"
  deltactl overwrite ./events corrections.parquet --dynamic
  deltactl overwrite ./prices redesigned.parquet --overwrite-schema`,
		Args: operands("TABLE", "FILE..."),
	}
	flags.register(cmd)
	flags.registerAllowEmpty(cmd)
	flags.registerDryRun(cmd)
	cmd.Flags().BoolVar(&flags.overwriteSchema, "overwrite-schema", false, "replace the table's columns with the input's, and its partitioning with any --partition-by")
	cmd.Flags().StringVar(&flags.where, "where", "", "replace only the rows that match the SQL `PREDICATE`, as all of the input must")
	cmd.Flags().BoolVar(&flags.dynamic, "dynamic", false, "replace only the partitions that the input has rows for")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		partial := flags.where != "" || flags.dynamic
		switch err := checkWhere(cmd, flags.where); {
		case err != nil:
			return err
		case flags.where != "" && flags.dynamic:
			return usagef("give --where or --dynamic, not both")
		case partial && flags.overwriteSchema:
			return usagef("--overwrite-schema replaces every row, so it cannot go with --where or --dynamic")
		}
		flags.replaces, flags.removes, flags.definesFirst = true, !flags.dynamic, partial
		return app.write(cmd, args, &flags.writeFlags, func(table *deltalog.Table, rows *input.Reader, opts deltalog.WriteOptions) error {
			if partial {
				return flags.replace(cmd.Context(), out, table, rows, opts)
			}
			options := deltalog.OverwriteOptions{WriteOptions: opts, OverwriteSchema: flags.overwriteSchema}
			if flags.overwriteSchema {
				declared, _ := flags.definition() // faults have been reported
				if options.Schema = declared.Schema; cmd.Flags().Changed("partition-by") {
					options.PartitionBy = append([]string{}, declared.PartitionBy...)
				}
			}
			done, err := table.Overwrite(cmd.Context(), rows, &options)
			if err != nil {
				return err
			}
			if opts.DryRun && !done.Skipped {
				return printDryOverwrite(cmd.Context(), out, table, done)
			}
			return flags.print(out, table, done, "Overwrote the table with")
		})
	})
	return cmd
}

type replaceResult struct {
	dml.Result
	Created bool `json:"created"`
	// Rows is what a whole overwrite calls RowsInserted.
	Rows int64 `json:"numRows"`
}

func (f *overwriteFlags) replace(ctx context.Context, out *printer, table *deltalog.Table, rows *input.Reader, opts deltalog.WriteOptions) error {
	created, err := createIfMissing(ctx, table, rows, opts)
	if err != nil {
		return err
	}
	var result dml.Result
	if f.dynamic {
		result, err = dml.ReplacePartitions(ctx, table, rows, &opts)
	} else {
		result, err = dml.Replace(ctx, table, rows, deltalog.SQL(f.where), &opts)
	}
	text := editSummary(result, &f.batchFlags)
	switch {
	case err != nil && created:
		return fmt.Errorf("created an empty table, but: %w", err)
	case err != nil:
		return err
	case created:
		text = fmt.Sprintf("Created the table %s.\n%s", output.Printable(table.URL()), text)
	}
	return out.result(replaceResult{result, created, result.RowsInserted}, text)
}

// createIfMissing makes the table in a commit of its own. Were the rows in that
// commit, two first runs that race would add them twice.
func createIfMissing(ctx context.Context, table *deltalog.Table, rows *input.Reader, opts deltalog.WriteOptions) (bool, error) {
	if _, err := table.Latest(ctx); !errors.Is(err, deltalog.ErrNoTable) {
		return false, err
	} else if opts.DryRun {
		return false, fmt.Errorf("a dry run with --where or --dynamic needs the table to exist: %w", err)
	}
	none, err := array.NewRecordReader(rows.Schema(), nil)
	if err != nil {
		return false, err
	}
	done, err := table.Append(ctx, none, &deltalog.WriteOptions{MergeSchema: opts.MergeSchema})
	return done.Created, err
}
