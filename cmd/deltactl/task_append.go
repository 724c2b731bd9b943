package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/deltalog"
)

// appendTask is a task whose input is the absolute path, or the URL, of a file, or a table at a version.
type appendTask struct {
	deltalog.AppendTask
	Format  string        `json:"inputFormat,omitempty"`
	Dialect input.Dialect `json:"dialect,omitzero"`
}

func (a *app) planAppend(cmd *cobra.Command, args []string, flags *writeFlags, out *printer) error {
	for _, name := range []string{"merge-schema", "app-id", "batch-id", "schema", "partition-by", "cluster-by", "property", "name", "description"} {
		if cmd.Flags().Changed(name) {
			return usagef("--%s does not go with --plan, whose tasks append to a table as it is, once", name)
		}
	}
	options, err := a.inputOptions(cmd, &flags.input, args[1:])
	if err != nil {
		return err
	}
	inputs, err := input.Expand(cmd.Context(), args[1:], options)
	if err != nil {
		return err
	}
	for i, name := range inputs {
		if inputs[i], err = a.locateInput(name); err != nil {
			return err
		}
	}
	table, err := a.openTable(cmd, args[0])
	if err != nil {
		return err
	}
	defer a.closeTable(table)
	planned, err := table.PlanAppend(cmd.Context(), inputs, nil)
	if err != nil {
		return err
	}
	if err := a.keepAsPrivateAsLog(table); err != nil {
		return err
	}
	tasks := make([]appendTask, len(planned))
	for i, task := range planned {
		tasks[i] = appendTask{AppendTask: task, Format: flags.input.format, Dialect: options.Dialect}
	}
	return printTasks(out, tasks)
}

// locateInput returns a name that means the same file in another working directory.
func (a *app) locateInput(name string) (string, error) {
	if name == "-" {
		return "", usagef("a task cannot read standard input: with --plan, name files")
	}
	if isName, err := a.isName(name); isName || err != nil || input.IsURL(name) {
		return name, err
	}
	if !a.places.CanReread(name) {
		return "", fmt.Errorf("%s is not a regular file, which a task needs so that it can run again", name)
	}
	return filepath.Abs(name)
}

func (t appendTask) run(ctx context.Context, table *deltalog.Table, a *app) (none deltalog.AppendTaskResult, _ error) {
	format, err := input.ParseFormat(t.Format)
	if err != nil {
		return none, err
	}
	planned, err := table.AtVersion(ctx, t.Version)
	if err != nil {
		return none, err
	}
	if planned.Metadata().ID != t.TableID {
		return none, fmt.Errorf("task %d belongs to another table than the one at %s", t.Index, table.URL())
	}
	if isName, err := a.isName(t.Input); err != nil {
		return none, err
	} else if !isName && !input.IsURL(t.Input) && !filepath.IsAbs(t.Input) {
		return none, fmt.Errorf("the input %q of task %d is no absolute path or URL, and in no catalog that is configured here", t.Input, t.Index)
	}
	var result deltalog.AppendTaskResult
	options := input.Options{Format: format, Table: planned.Schema(), Dialect: t.Dialect, Places: a.places, Warn: a.warn}
	err = input.Load(ctx, []string{t.Input}, options, func(rows *input.Reader) (err error) {
		result, err = table.RunAppendTask(ctx, t.AppendTask, rows, nil)
		return err
	})
	return result, err
}
