package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/collector"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/optimize"
)

type optimizeFlags struct {
	where, targetSize, taskSize, memory string
	zOrder                              []string
	purge, stats, bloom, dryRun, plan   bool
}

func newOptimizeCommand(app *app) *cobra.Command {
	var f optimizeFlags
	cmd := &cobra.Command{
		Use:   "optimize TABLE",
		Short: "Join small files, or order rows so that filters skip more",
		Long: `Join small files within each partition, and drop deleted rows from files that
have many. A clustered table's new rows are ordered by its clustering columns.

The table's rows do not change, other writers can go on, and a second run finds
nothing to do. The old files stay until vacuum deletes them.`,
		Example: `  deltactl optimize ./events
  deltactl optimize ./events --where "day = '2025-03-01'" --zorder user_id,amount`,
		Args: operands("TABLE"),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.where, "where", "", "take only the partitions that match the SQL `PREDICATE`")
	pathsVar(flags, &f.zOrder, "zorder", "order the rows by the columns `a,b` at once")
	flags.BoolVar(&f.purge, "purge", false, "rewrite every file that has a deletion vector")
	flags.BoolVar(&f.stats, "stats", false, "rewrite nothing, and compute the statistics that files lack")
	flags.BoolVar(&f.bloom, "bloom", false, "rewrite only the files that lack a Bloom filter for a column in parquet.bloomFilter.columns")
	flags.StringVar(&f.targetSize, "target-size", "", "write files of about `SIZE`, not of the table's delta.targetFileSize")
	flags.StringVar(&f.taskSize, "task-size", "", "give a task about `SIZE` of files at most; it orders only its own rows")
	flags.StringVar(&f.memory, "memory", "2gb", "sort in about `SIZE` of memory, and beyond that in temporary files")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the plan, and change nothing")
	app.planning(cmd, &f.plan, func(cmd *cobra.Command, args []string, out *printer) error {
		if f.plan && f.dryRun {
			return usagef("give --plan or --dry-run, not both")
		}
		if f.stats {
			return app.computeStatistics(cmd, args[0], &f, out)
		}
		for _, name := range []string{"zorder", "purge", "target-size", "task-size"} {
			if f.bloom && cmd.Flags().Changed(name) {
				return usagef("--%s does not go with --bloom, which rewrites each file on its own", name)
			}
		}
		options := optimize.Options{Where: deltalog.SQL(f.where), Purge: f.purge, Progress: app.progress.Meter(output.Size)}
		var sizeErr, taskErr, memoryErr error
		options.TaskBytes, taskErr = parseSize("task-size", f.taskSize)
		options.TargetSize, sizeErr = parseSize("target-size", f.targetSize)
		options.MemoryBytes, memoryErr = parseSize("memory", f.memory)
		if err := errors.Join(sizeErr, taskErr, memoryErr); err != nil {
			return err
		}
		defer collector.LimitMemory(options.MemoryBytes)()
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		plan, err := f.newPlan(cmd, table, &options)
		if err != nil {
			return err
		}
		if f.plan {
			if err := app.keepAsPrivateAsLog(table); err != nil {
				return err
			}
			return printTasks(out, plan.Tasks)
		}
		if f.dryRun {
			return out.result(plan, describePlan(plan))
		}
		result, err := plan.Run(cmd.Context())
		return app.reportOptimized(out, result, err)
	})
	return cmd
}

func (f *optimizeFlags) newPlan(cmd *cobra.Command, table *deltalog.Table, options *optimize.Options) (*optimize.Plan, error) {
	switch {
	case f.bloom:
		return optimize.AddBloomFilters(cmd.Context(), table, options)
	case cmd.Flags().Changed("zorder"):
		return optimize.ZOrder(cmd.Context(), table, f.zOrder, options)
	}
	return optimize.Compact(cmd.Context(), table, options)
}

func (a *app) computeStatistics(cmd *cobra.Command, location string, f *optimizeFlags, out *printer) error {
	for _, name := range []string{"zorder", "purge", "bloom", "target-size", "task-size", "memory", "plan"} {
		if cmd.Flags().Changed(name) {
			return usagef("--%s does not go with --stats, which rewrites nothing", name)
		}
	}
	table, err := a.openTable(cmd, location)
	if err != nil {
		return err
	}
	defer a.closeTable(table)
	result, err := optimize.ComputeStatistics(cmd.Context(), table, &optimize.StatisticsOptions{Where: deltalog.SQL(f.where), DryRun: f.dryRun})
	switch {
	case err != nil:
		return err
	case result.Files == 0:
		return out.result(result, "No file lacks statistics.")
	case f.dryRun:
		return out.result(result, dryRunSummary("statistics computed for "+countFiles(result.Files), result.Version))
	}
	return out.result(result, fmt.Sprintf("Computed statistics for %s: version %d.", countFiles(result.Files), result.Version))
}

func describePlan(plan *optimize.Plan) string {
	var files, bytes int64
	for _, task := range plan.Tasks {
		for _, file := range task.Files {
			files, bytes = files+1, bytes+file.Size
		}
	}
	return fmt.Sprintf("Would rewrite %s (%s) in %s.", countFiles(files), output.Size(bytes), output.Count(int64(len(plan.Tasks)), "task"))
}

func (a *app) reportOptimized(out *printer, result optimize.Result, err error) error {
	text := fmt.Sprintf("Rewrote %s (%s) as %s (%s): version %d.", countFiles(result.FilesRemoved), output.Size(result.BytesRemoved),
		countFiles(result.FilesAdded), output.Size(result.BytesAdded), result.Version)
	if err != nil {
		if result.Commits > 0 {
			a.report("what was finished stands: %s", text)
		}
		return err
	}
	if result.Abandoned > 0 {
		a.warn("other writers changed the files of %s, so those stay as they are", output.Count(int64(result.Abandoned), "task"))
	}
	if result.Commits == 0 {
		text = "Nothing was rewritten."
	}
	return out.result(result, text)
}
