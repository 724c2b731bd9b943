package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
)

func (f *batchFlags) registerDryRun(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "do the work and print its counts, but store nothing")
}

// dryRunSummary takes what would have been done, as in "2 rows deleted".
func dryRunSummary(counts string, version int64) string {
	if version < 0 {
		return fmt.Sprintf("Dry run: %s. Nothing was stored, and there is still no table.", counts)
	}
	return fmt.Sprintf("Dry run: %s. Nothing was stored, and the table is still at version %d.", counts, version)
}

type dryOverwrite struct {
	deltalog.Commit
	RowsDeleted int64 `json:"numDeletedRows"`
	Committed   bool  `json:"committed"`
}

// printDryOverwrite also counts the rows that would go, which a real overwrite need not know.
func printDryOverwrite(ctx context.Context, out *printer, table *deltalog.Table, done deltalog.Commit) error {
	result := dryOverwrite{Commit: done}
	if done.Version >= 0 {
		read, err := table.AtVersion(ctx, done.Version)
		if err == nil {
			result.RowsDeleted, err = read.Count(ctx, deltalog.Expr{})
		}
		if err != nil {
			return err
		}
	}
	return out.result(result, dryRunSummary(fmt.Sprintf("%s replaced with %s (%s, %s)",
		output.Count(result.RowsDeleted, "row"), output.Count(done.Rows, "row"), countFiles(done.Files), output.Size(done.Bytes)), done.Version))
}
