package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog/dml"
)

func newRevertCommand(app *app) *cobra.Command {
	var versions string
	var options dml.RevertOptions
	cmd := &cobra.Command{
		Use:   "revert TABLE --version N[..M]",
		Short: "Take back one commit or a range, and keep everything later",
		Long: `Take back what one commit or a range did to the rows, as a new commit, and keep
everything later. It deletes as many equal rows as were added, also after optimize
has moved them, and inserts the rows that were removed. Columns and properties stay.

It fails, and commits nothing, if a later commit changed the same rows or has
already taken this one back, or if a file that it must read has been vacuumed.

Batch ids stay recorded, so a writer that sends the batch again is skipped,
unless --rewind is given.`,
		Example: `  deltactl revert ./orders --version 7 --dry-run
  deltactl revert s3://lake/orders --version 7..9 --rewind --user-metadata 'bad export'`,
		Args: operands("TABLE"),
	}
	flags := cmd.Flags()
	flags.StringVar(&versions, "version", "", "take back version `N`, or with N..M those from N to M")
	flags.BoolVar(&options.Rewind, "rewind", false, "also move its writers' batch ids back, so that they can send it again")
	flags.BoolVar(&options.DryRun, "dry-run", false, "say what would change, and change nothing")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		first, last, err := parseVersions(versions)
		if err != nil {
			return err
		}
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		result, err := dml.Revert(cmd.Context(), table, first, last, &options)
		if err != nil {
			return err
		}
		return out.result(result, revertSummary(result, options))
	})
	return cmd
}

func parseVersions(text string) (first, last int64, _ error) {
	if text == "" {
		return 0, 0, usagef("--version is missing: deltactl history lists the versions")
	}
	start, end, isRange := strings.Cut(text, "..")
	if !isRange {
		end = start
	}
	first, isFirst := parseVersion(start)
	last, isLast := parseVersion(end)
	if !isFirst || !isLast || first > last {
		return 0, 0, usagef("--version %q is neither a version nor a range: write 7, or 7..9", text)
	}
	return first, last, nil
}

func revertSummary(result dml.RevertResult, options dml.RevertOptions) string {
	if options.DryRun {
		rows := tally("row", counted{"inserted", result.RowsInserted}, counted{"deleted", result.RowsDeleted})
		return dryRunSummary(cmp.Or(rows, "no rows changed"), result.Version)
	}
	lines := []string{editSummary(result.Result, &batchFlags{})}
	for _, batch := range writersOf(result.Batches) {
		if options.Rewind && result.Committed {
			lines = append(lines, fmt.Sprintf("Rewound %q, which can send batch %d again.", batch.AppID, batch.Batch))
		} else {
			lines = append(lines, fmt.Sprintf("Batch %d of %q stays recorded. To let it be sent again, use deltactl rewind.", batch.Batch, batch.AppID))
		}
	}
	return strings.Join(lines, "\n")
}
