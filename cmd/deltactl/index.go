package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog/index"
)

func newIndexCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "index COMMAND",
		Short: "Find rows by a key that statistics cannot prune",
		Long: `A record index finds the rows of a key, such as a UUID, without opening every
file. Scans, deletes, updates, merges and SQL use it by themselves. A file that
it does not cover is read, so it never changes a result.`,
		Example: "  deltactl index create ./orders order_id",
		Args:    subcommandOnly,
		RunE:    func(*cobra.Command, []string) error { return usagef("COMMAND is missing: create, status or drop") },
	}
	cmd.AddCommand(newIndexCreateCommand(app), newIndexStatusCommand(app), newIndexDropCommand(app))
	return cmd
}

func newIndexCreateCommand(app *app) *cobra.Command {
	var options index.Options
	var plan bool
	var taskSize string
	cmd := &cobra.Command{
		Use:   "create TABLE COLUMN",
		Short: "Give a column a record index, or bring it up to date",
		Long: `Give a column a record index, and index every file that it does not cover yet.
Other writers go on meanwhile. This engine's writes keep the index up by
themselves; run this again to catch up after other engines.`,
		Example: "  deltactl index create s3://lake/orders order_id",
		Args:    operands("TABLE", "COLUMN"),
	}
	cmd.Flags().BoolVar(&options.Verify, "verify", false, "read the whole index, and replace what is damaged")
	cmd.Flags().StringVar(&taskSize, "task-size", "1gb", "with --plan, give each task about `SIZE` of data files")
	cmd.Flags().BoolVar(&plan, "plan", false, "declare the index, and print tasks for 'deltactl task run' as JSON Lines")
	app.addUserMetadataFlag(cmd)
	create := func(cmd *cobra.Command, args []string, out *printer) (err error) {
		switch {
		case plan && options.Verify:
			return usagef("--verify does not go with --plan")
		case !plan && cmd.Flags().Changed("task-size"):
			return usagef("--task-size needs --plan")
		}
		if options.TaskBytes, err = parseSize("task-size", taskSize); err != nil {
			return err
		}
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		if plan {
			tasks, err := index.Plan(cmd.Context(), table, args[1], &options)
			if err != nil {
				return err
			}
			return printTasks(out, tasks)
		}
		options.Progress = app.progress.Meter(countFiles)
		status, err := index.Create(cmd.Context(), table, args[1], &options)
		if err != nil {
			return err
		}
		return out.result(status, describeIndex(status))
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if plan {
			return app.action(printsResult, create)(cmd, args)
		}
		return app.action(changesTable, create)(cmd, args)
	}
	return cmd
}

func newIndexStatusCommand(app *app) *cobra.Command {
	var options index.Options
	cmd := &cobra.Command{
		Use:     "status TABLE [COLUMN]",
		Short:   "Say how much of the table its record indexes cover",
		Example: "  deltactl index status s3://lake/orders order_id",
		Args: func(cmd *cobra.Command, args []string) error {
			return operands([]string{"TABLE", "COLUMN"}[:min(max(len(args), 1), 2)]...)(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&options.Verify, "verify", false, "read the whole index, to find damage")
	cmd.RunE = app.action(printsResult, func(cmd *cobra.Command, args []string, out *printer) error {
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		if len(args) > 1 {
			status, err := index.Inspect(cmd.Context(), table, args[1], &options)
			if err != nil {
				return err
			}
			return out.result(status, describeIndex(status))
		}
		statuses, err := index.List(cmd.Context(), table, &options)
		if err != nil {
			return err
		}
		return out.result(indexList{statuses}, describeIndexes(statuses))
	})
	return cmd
}

type indexList struct {
	Indexes []index.Status `json:"indexes"`
}

func newIndexDropCommand(app *app) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "drop TABLE COLUMN",
		Short:   "End a column's record index, and delete its files",
		Example: "  deltactl index drop s3://lake/orders order_id",
		Args:    operands("TABLE", "COLUMN"),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would be deleted, and change nothing")
	app.addUserMetadataFlag(cmd)
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		table, err := app.openTable(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(table)
		if dryRun {
			status, err := index.Inspect(cmd.Context(), table, args[1], nil)
			if err != nil {
				return err
			}
			return out.result(status, fmt.Sprintf("Would drop the index of %s (%s).", output.Printable(status.Column), output.Size(status.Bytes)))
		}
		if err := index.Drop(cmd.Context(), table, args[1]); err != nil {
			return err
		}
		return out.result(droppedIndex{args[1]}, fmt.Sprintf("Dropped the index of %s.", output.Printable(args[1])))
	})
	return cmd
}

type droppedIndex struct {
	Column string `json:"column"`
}

func describeIndexes(statuses []index.Status) string {
	if len(statuses) == 0 {
		return "The table has no record index."
	}
	lines := make([]string, len(statuses))
	for i, status := range statuses {
		lines[i] = describeIndex(status)
	}
	return strings.Join(lines, "\n")
}

func describeIndex(s index.Status) string {
	if s.Unusable != "" {
		return output.Printable(fmt.Sprintf("The index of %s is not used: %s.", s.Column, s.Unusable))
	}
	text := fmt.Sprintf("The index of %s covers %d of %s (%s) at version %d, in %s (%s).", output.Printable(s.Column),
		s.IndexedFiles, countFiles(s.Files), output.Count(s.IndexedRows, "row"), s.Version, output.Count(s.Parts, "part"), output.Size(s.Bytes))
	if s.DamagedParts > 0 {
		text += fmt.Sprintf(" It has %s: run index create --verify.", output.Count(s.DamagedParts, "damaged part"))
	}
	return text
}

func (t *taskTarget) commitIndex(lines []taskLine, out *printer) error {
	results, err := decodeTaskLines[index.TaskResult](lines...)
	if err != nil {
		return err
	}
	status, err := index.CommitTasks(t.cmd.Context(), t.table, results, nil)
	if err != nil {
		return err
	}
	return out.result(status, describeIndex(status))
}
