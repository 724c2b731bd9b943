package main

import (
	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog/iceberg"
	"github.com/delta/delta/internal/engine"
)

func newIcebergCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "iceberg COMMAND",
		Short:   "Share a table with Iceberg readers",
		Example: "  deltactl iceberg sync s3://lake/orders",
		Args:    subcommandOnly,
		RunE: func(*cobra.Command, []string) error {
			return usagef("COMMAND is missing: sync")
		},
	}
	cmd.AddCommand(newIcebergSyncCommand(app))
	return cmd
}

func newIcebergSyncCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "sync TABLE",
		Short: "Bring the Iceberg metadata up to date, and print its location",
		Long: `Bring the table's Iceberg metadata up to its latest version, and print the
location of the metadata file. The table needs delta.enableIcebergCompatV2=true
and delta.universalFormat.enabledFormats=iceberg. Writes to such a table sync by
themselves; this catches up after other writers, or after a sync that failed. The
table's entries in Iceberg REST catalogs are brought up to date too.`,
		Example: "  deltactl iceberg sync s3://lake/orders",
		Args:    operands("TABLE"),
		RunE: app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
			table, err := app.openTable(cmd, args[0])
			if err != nil {
				return err
			}
			defer app.closeTable(table)
			latest, err := table.Latest(cmd.Context())
			if err != nil {
				return err
			}
			synced, err := iceberg.SyncThrough(cmd.Context(), latest)
			if err != nil {
				return err
			}
			entries := &icebergEntries{app: app}
			out.verdict = entries.update(cmd.Context(), (*engine.Snapshot)(latest).State())
			return out.result(synced, output.Printable(synced.Location))
		}),
	}
}
