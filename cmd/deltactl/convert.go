package main

import (
	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog/alter"
)

func newConvertCommand(app *app) *cobra.Command {
	var partitionBy string
	var plan, footersOnly, truncateTimes bool
	cmd := &cobra.Command{
		Use:   "convert DIR",
		Short: "Make a directory of Parquet files a table, in place",
		Long: `Make a directory of Parquet files a table, by writing a log beside them. No file
is changed. Names that start with _ or . are skipped.

Directories named COLUMN=VALUE become partitions. Without --partition-by, such a
column has the type that the files' metadata gives it. Failing that, it is a BIGINT,
DATE or BOOLEAN if that keeps the spelling of every value, and otherwise a STRING.`,
		Example: `  deltactl convert ./exports
  deltactl convert s3://lake/events --partition-by 'day DATE, hour INT'`,
		Args: operands("DIR"),
	}
	cmd.Flags().StringVar(&partitionBy, "partition-by", "", "the types of the partition `COLUMNS`, as in 'day DATE, hour INT'")
	cmd.Flags().BoolVar(&footersOnly, "footers-only", false, "do not read the rows through, to see that they can be read")
	cmd.Flags().BoolVar(&truncateTimes, "truncate-times", false, "take files with nanoseconds, and replace them with files in microseconds")
	app.planning(cmd, &plan, func(cmd *cobra.Command, args []string, out *printer) (err error) {
		options := alter.ConvertOptions{FootersOnly: footersOnly, TruncateTimes: truncateTimes}
		if cmd.Flags().Changed("partition-by") {
			if options.PartitionBy, err = schema.Parse(partitionBy); err != nil {
				return usagef("--partition-by takes names and types, as in 'day DATE': %w", err)
			}
		}
		if options.Table, err = app.tableOptions(cmd, args[0]); err != nil {
			return err
		}
		if plan {
			tasks, err := alter.PlanConvert(cmd.Context(), args[0], &options)
			if err != nil {
				return err
			}
			return printTasks(out, tasks)
		}
		progress := app.progress.Meter(countFiles)
		options.Progress = progress
		result, err := alter.Convert(cmd.Context(), args[0], &options)
		if err != nil {
			return err
		}
		return out.result(result, describeConverted(result))
	})
	return cmd
}
