package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/delta/delta/cmd/deltactl/internal/collector"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/index"
	"github.com/delta/delta/optimize"
)

const planHelp = "print tasks for 'deltactl task run' as JSON Lines, and change nothing"

func newTaskCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "task",
		Short: "Run the tasks of a plan anywhere, and commit their results",
		Long: `With --plan, optimize, convert, append and index create print their work as
tasks, one to a line. Any machine that reaches the table can run any of them, any
number of times. The results of all tasks are then committed as one version.`,
		Example: "  deltactl optimize ./events --plan | deltactl task run ./events | deltactl task commit ./events",
		Args:    subcommandOnly,
		RunE:    func(*cobra.Command, []string) error { return usagef("run or commit is missing") },
	}
	cmd.AddCommand(newTaskRunCommand(app), newTaskCommitCommand(app))
	return cmd
}

// printTasks prints a plan. Unlike the result of a change, it must not be lost.
func printTasks[T any](out *printer, tasks []T) error {
	out.progress.Stop()
	for _, task := range tasks {
		if err := json.NewEncoder(out.W).Encode(task); err != nil {
			return err
		}
	}
	return nil
}

// planning wraps the action of a command with --plan, with which it changes no table.
func (a *app) planning(cmd *cobra.Command, plan *bool, body func(*cobra.Command, []string, *printer) error) {
	cmd.Flags().BoolVar(plan, "plan", false, planHelp)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *plan && cmd.Flags().Changed("user-metadata") {
			return usagef("--plan commits nothing: give --user-metadata to task commit")
		}
		if *plan {
			return a.action(printsResult, body)(cmd, args)
		}
		return a.action(changesTable, body)(cmd, args)
	}
}

// taskLine is a task or a result, decoded only as far as its id.
type taskLine struct {
	id   deltalog.TaskID
	text json.RawMessage
}

func readTaskLines(r io.Reader) iter.Seq2[taskLine, error] {
	return func(yield func(taskLine, error) bool) {
		for decoder, number := json.NewDecoder(r), 1; ; number++ {
			var line taskLine
			err := decoder.Decode(&line.text)
			if errors.Is(err, io.EOF) {
				return
			} else if err == nil {
				err = json.Unmarshal(line.text, &line.id)
			}
			if err != nil {
				yield(line, fmt.Errorf("record %d of standard input is no task or result: %w", number, err))
				return
			}
			if !yield(line, nil) {
				return
			}
		}
	}
}

func decodeTaskLines[T any](lines ...taskLine) ([]T, error) {
	decoded := make([]T, len(lines))
	for i, line := range lines {
		if err := json.Unmarshal(line.text, &decoded[i]); err != nil {
			return nil, fmt.Errorf("task %d is malformed: %w", line.id.Index, err)
		}
	}
	return decoded, nil
}

func unknownOperation(id deltalog.TaskID) error {
	return fmt.Errorf("the operation of a task is append, convert, index or optimize, not %q", id.Operation)
}

// taskTarget is the location that tasks work on. A directory to convert is no table yet.
type taskTarget struct {
	app      *app
	cmd      *cobra.Command
	location string
	options  *deltalog.Options
	table    *deltalog.Table
}

func (a *app) openTaskTarget(cmd *cobra.Command, location string) (*taskTarget, error) {
	options, err := a.tableOptions(cmd, location)
	if err != nil {
		return nil, err
	}
	maybeMissing := *options
	maybeMissing.CreateOnWrite = &deltalog.Definition{}
	table, err := deltalog.Open(cmd.Context(), location, &maybeMissing)
	return &taskTarget{app: a, cmd: cmd, location: location, options: options, table: table}, err
}

func newTaskRunCommand(app *app) *cobra.Command {
	var memory string
	cmd := &cobra.Command{
		Use:   "run TABLE",
		Short: "Run the tasks on standard input, and print their results",
		Long: `Run the tasks on standard input, one after another, and print a line of JSON
for each. Data files are written, but nothing is committed.`,
		Example: "  sed -n 3p tasks.jsonl | deltactl task run s3://lake/events >> results.jsonl",
		Args:    operands("TABLE"),
	}
	cmd.Flags().StringVar(&memory, "memory", "2gb", "sort in about `SIZE` of memory, and beyond that in temporary files")
	cmd.RunE = app.action(printsResult, func(cmd *cobra.Command, args []string, out *printer) error {
		memoryBytes, err := parseSize("memory", memory)
		if err != nil {
			return err
		}
		defer collector.LimitMemory(memoryBytes)()
		target, err := app.openTaskTarget(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(target.table)
		if err := app.keepAsPrivateAsLog(target.table); err != nil {
			return err
		}
		for line, err := range readTaskLines(app.stdin) {
			if err != nil {
				return err
			}
			result, err := target.run(line, memoryBytes)
			if err == nil {
				err = printTasks(out, []any{result})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return cmd
}

func (t *taskTarget) run(line taskLine, memoryBytes int64) (any, error) {
	switch ctx := t.cmd.Context(); line.id.Operation {
	case "optimize":
		tasks, err := decodeTaskLines[optimize.Task](line)
		if err != nil {
			return nil, err
		}
		return optimize.RunTask(ctx, t.table, tasks[0], &optimize.Options{MemoryBytes: memoryBytes})
	case "convert":
		tasks, err := decodeTaskLines[alter.ConvertTask](line)
		if err != nil {
			return nil, err
		}
		return alter.RunConvertTask(ctx, t.location, tasks[0], &alter.ConvertOptions{Table: t.options})
	case "append":
		tasks, err := decodeTaskLines[appendTask](line)
		if err != nil {
			return nil, err
		}
		return tasks[0].run(ctx, t.table, t.app)
	case "index":
		tasks, err := decodeTaskLines[index.Task](line)
		if err != nil {
			return nil, err
		}
		return index.RunTask(ctx, t.table, tasks[0])
	}
	return nil, unknownOperation(line.id)
}

func newTaskCommitCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "commit TABLE",
		Short: "Commit the results on standard input, as one version",
		Long: `Commit the results on standard input, as one version. They may come in any
order, but must be of one plan, and of all its tasks. Of a task that ran twice,
the first result counts. Committing the same results again adds nothing.`,
		Example: "  deltactl task commit s3://lake/events < results.jsonl",
		Args:    operands("TABLE"),
	}
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		var lines []taskLine
		for line, err := range readTaskLines(app.stdin) {
			if err != nil {
				return err
			}
			lines = append(lines, line)
		}
		if len(lines) == 0 {
			return errors.New("there are no results on standard input")
		}
		target, err := app.openTaskTarget(cmd, args[0])
		if err != nil {
			return err
		}
		defer app.closeTable(target.table)
		switch lines[0].id.Operation {
		case "optimize":
			return target.commitOptimize(lines, out)
		case "convert":
			return target.commitConvert(lines, out)
		case "append":
			return target.commitAppend(lines, out)
		case "index":
			return target.commitIndex(lines, out)
		}
		return unknownOperation(lines[0].id)
	})
	return cmd
}

const alreadyCommitted = "Skipped: the plan has already been committed."

func (t *taskTarget) commitOptimize(lines []taskLine, out *printer) error {
	results, err := decodeTaskLines[optimize.TaskResult](lines...)
	if err != nil {
		return err
	}
	done, err := optimize.CommitTasks(t.cmd.Context(), t.table, results, nil)
	if done.Skipped {
		return out.result(done, alreadyCommitted)
	}
	return t.app.reportOptimized(out, done, err)
}

func (t *taskTarget) commitConvert(lines []taskLine, out *printer) error {
	results, err := decodeTaskLines[alter.ConvertTaskResult](lines...)
	if err != nil {
		return err
	}
	done, err := alter.CommitConvertTasks(t.cmd.Context(), t.location, results, &alter.ConvertOptions{Table: t.options})
	if err != nil {
		return err
	}
	if done.Skipped {
		return out.result(done, alreadyCommitted)
	}
	return out.result(done, describeConverted(done))
}

func describeConverted(done alter.ConvertResult) string {
	return fmt.Sprintf("Converted %s (%s): version 0.", countFiles(done.Files), output.Count(done.Rows, "row"))
}

func (t *taskTarget) commitAppend(lines []taskLine, out *printer) error {
	results, err := decodeTaskLines[deltalog.AppendTaskResult](lines...)
	if err != nil {
		return err
	}
	done, err := t.table.CommitAppendTasks(t.cmd.Context(), results, nil)
	if err != nil {
		return err
	}
	if done.Skipped {
		return out.result(done, alreadyCommitted)
	}
	return new(writeFlags).print(out, t.table, done, "Appended")
}
