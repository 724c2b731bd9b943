package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
)

// checkWhere keeps an unset shell variable from meaning every row.
func checkWhere(cmd *cobra.Command, where string) error {
	if cmd.Flags().Changed("where") && strings.TrimSpace(where) == "" {
		return usagef("--where is empty: for every row, say --where true")
	}
	return nil
}

// edit runs an operation on the rows of a table that exists, and prints what it did.
func (a *app) edit(cmd *cobra.Command, location string, out *printer, batch *batchFlags, operation func(*deltalog.Table, dml.Options) (dml.Result, error)) error {
	once, err := batch.once(cmd)
	if err != nil {
		return err
	}
	table, err := a.openTable(cmd, location)
	if err != nil {
		return err
	}
	defer a.closeTable(table)
	result, err := operation(table, dml.Options{Once: once, DryRun: batch.dryRun})
	if err != nil {
		return err
	}
	return out.result(result, editSummary(result, batch))
}

func editSummary(result dml.Result, batch *batchFlags) string {
	rows := tally("row", counted{"inserted", result.RowsInserted}, counted{"updated", result.RowsUpdated}, counted{"deleted", result.RowsDeleted})
	files := tally("file", counted{"added", result.FilesAdded}, counted{"removed", result.FilesRemoved}, counted{"masked", result.FilesMasked})
	switch {
	case result.Skipped:
		return batch.skipped(result.Version)
	case batch.dryRun && rows == "":
		return dryRunSummary("no rows changed", result.Version)
	case batch.dryRun:
		return dryRunSummary(fmt.Sprintf("%s (%s)", rows, files), result.Version)
	case !result.Committed:
		return fmt.Sprintf("No rows changed. The table is still at version %d.", result.Version)
	case rows == "":
		return fmt.Sprintf("No rows changed: version %d.", result.Version)
	}
	return fmt.Sprintf("%s (%s): version %d.", rows, files, result.Version)
}

type counted struct {
	verb  string
	count int64
}

// tally lists the counts that are not zero, as in "2 rows updated, 1 row deleted".
func tally(noun string, counts ...counted) string {
	var parts []string
	for _, c := range counts {
		if c.count > 0 {
			parts = append(parts, output.Count(c.count, noun)+" "+c.verb)
		}
	}
	return strings.Join(parts, ", ")
}
