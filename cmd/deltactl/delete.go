package main

import (
	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
)

func newDeleteCommand(app *app) *cobra.Command {
	var where string
	var batch batchFlags
	cmd := &cobra.Command{
		Use:   "delete TABLE --where PREDICATE",
		Short: "Delete the rows that match, in one commit",
		Long: `Delete the rows that match, in one commit. Earlier versions stay readable.

With delta.enableDeletionVectors=true the rows are masked and their files stay.
Otherwise the files that hold them are rewritten.`,
		Example: `  deltactl delete ./orders --where "customer = 4711"
  deltactl delete s3://lake/events --where "day < DATE '2024-01-01'" --app-id expiry --batch-id 42`,
		Args: operands("TABLE"),
	}
	cmd.Flags().StringVar(&where, "where", "", "delete the rows that match the SQL `PREDICATE`")
	batch.register(cmd)
	batch.registerDryRun(cmd)
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		if !cmd.Flags().Changed("where") {
			return usagef("--where is missing: for every row, say --where true")
		}
		if err := checkWhere(cmd, where); err != nil {
			return err
		}
		return app.edit(cmd, args[0], out, &batch, func(table *deltalog.Table, opts dml.Options) (dml.Result, error) {
			return dml.Delete(cmd.Context(), table, deltalog.SQL(where), &opts)
		})
	})
	return cmd
}
