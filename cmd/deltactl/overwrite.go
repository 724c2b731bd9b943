package main

import (
	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/input"
)

func newOverwriteCommand(app *app) *cobra.Command {
	var flags writeFlags
	cmd := &cobra.Command{
		Use:   "overwrite TABLE FILE...",
		Short: "Replace all rows with those of files, in one commit",
		Long:  "Replace all rows with those of files, in one commit. Earlier versions stay readable.\n\n" + inputHelp,
		Example: `  deltactl overwrite ./prices prices.csv
  deltactl overwrite ./prices redesigned.parquet --overwrite-schema`,
		Args: operands("TABLE", "FILE..."),
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.overwriteSchema, "overwrite-schema", false, "replace the table's columns with the input's")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		return app.write(cmd, args, out, &flags, "Overwrote the table with",
			func(table *deltalog.Table, rows *input.Reader, opts deltalog.WriteOptions) (deltalog.Commit, error) {
				return table.Overwrite(cmd.Context(), rows, &deltalog.OverwriteOptions{WriteOptions: opts, OverwriteSchema: flags.overwriteSchema})
			})
	})
	return cmd
}
