package main

import (
	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/deltalog"
)

func newAppendCommand(app *app) *cobra.Command {
	flags := writeFlags{streams: true}
	var plan, newFilesOnly bool
	cmd := &cobra.Command{
		Use:   "append TABLE FILE...",
		Short: "Add the rows of files, in one commit",
		Long:  "Add the rows of files, in one commit.\n\n" + inputHelp + "\n\n" + newFilesHelp,
		Example: `  deltactl append ./orders january.csv february.csv.gz --partition-by country
  deltactl append s3://lake/events batch.parquet --app-id loader --batch-id 42
  deltactl append s3://lake/events s3://landing/events/ --new-files-only
  deltactl append ./copy ./orders@v3
  producer | deltactl append ./events - --merge-schema`,
		Args: operands("TABLE", "FILE..."),
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&newFilesOnly, "new-files-only", false, "leave out the files that this flag has loaded into the table before")
	app.planning(cmd, &plan, func(cmd *cobra.Command, args []string, out *printer) error {
		if newFilesOnly {
			return app.appendNewFiles(cmd, args, &flags, out)
		}
		if plan {
			return app.planAppend(cmd, args, &flags, out)
		}
		return app.write(cmd, args, &flags, func(table *deltalog.Table, rows *input.Reader, opts deltalog.WriteOptions) error {
			done, err := table.Append(cmd.Context(), rows, &opts)
			if err != nil {
				return err
			}
			return flags.print(out, table, done, "Appended")
		})
	})
	return cmd
}
