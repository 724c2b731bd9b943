package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/table/property"
)

func newRestoreCommand(app *app) *cobra.Command {
	var at atFlags
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "restore TABLE (--version N | --timestamp TIME | --tag NAME)",
		Short: "Bring back an earlier version, as a new commit",
		Long: `Bring back the rows, columns and properties of an earlier version, as a new
commit. History stays, so another restore can undo it. No retention gets shorter,
and the properties and constraints that change are listed.

It fails, and commits nothing, if a file that it needs has been vacuumed, if the
table is append-only, or if another writer changes the table meanwhile.`,
		Example: `  deltactl restore ./orders --version 12
  deltactl restore s3://lake/orders --timestamp '2025-03-01 14:30:00'`,
		Args: operands("TABLE"),
	}
	at.register(cmd)
	cmd.Flag("version").Usage = "go back to version `N`"
	cmd.Flag("timestamp").Usage = "go back to `TIME`, such as '2025-03-01 14:30:00' (UTC without a zone)"
	cmd.Flag("tag").Usage = "go back to the version that the tag `NAME` names"
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "make the checks and print the counts, but commit nothing")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		if !cmd.Flags().Changed("version") && !cmd.Flags().Changed("timestamp") && !cmd.Flags().Changed("tag") {
			return usagef("--version or --timestamp is missing: deltactl history shows both, and --tag names a tagged version")
		}
		return app.withSnapshot(cmd, args[0], &at, func(table *deltalog.Table, to *deltalog.Snapshot) error {
			progress := app.progress.Meter(countFiles)
			result, err := alter.Restore(cmd.Context(), table, to, &alter.RestoreOptions{Progress: progress, DryRun: dryRun})
			if err != nil {
				return err
			}
			if dryRun {
				counts := fmt.Sprintf("version %d restored (%s restored, %d removed)", result.Restored, countFiles(result.FilesRestored), result.FilesRemoved)
				return out.result(result, dryRunSummary(counts, result.Version)+wouldChange.Replace(describeChanges(result.Changed)))
			}
			return out.result(result, fmt.Sprintf("Restored version %d (%s restored, %d removed): version %d.%s",
				result.Restored, output.Count(result.FilesRestored, "file"), result.FilesRemoved, result.Version, describeChanges(result.Changed)))
		})
	})
	return cmd
}

var wouldChange = strings.NewReplacer("\nRemoved", "\nWould remove", "\nBrought", "\nWould bring", "\nChanged", "\nWould change")

func describeChanges(changes []alter.PropertyChange) string {
	var text strings.Builder
	for _, change := range changes {
		what := "property " + change.Key
		if name, isConstraint := strings.CutPrefix(change.Key, property.ConstraintPrefix); isConstraint {
			what = "constraint " + name
		}
		switch {
		case change.To == nil:
			what = fmt.Sprintf("Removed the %s (%s).", what, *change.From)
		case change.From == nil:
			what = fmt.Sprintf("Brought back the %s (%s).", what, *change.To)
		default:
			what = fmt.Sprintf("Changed the %s from %s to %s.", what, *change.From, *change.To)
		}
		text.WriteString("\n" + output.Printable(what))
	}
	return text.String()
}
