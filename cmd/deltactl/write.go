package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/table/meta"
)

// writeFlags are those of the commands that write files into a table.
type writeFlags struct {
	definitionFlags
	batchFlags
	input           inputFlags
	mergeSchema     bool
	overwriteSchema bool
	// streams says that the command is done with each batch before it takes the next.
	streams bool
	// replaces says that the input takes the place of rows, and removes that it does so even if it has none.
	replaces, removes bool
	allowEmpty        bool
	// definesFirst says that a new table, or the type of an open column, is committed before its rows are read.
	definesFirst bool
}

func (f *writeFlags) register(cmd *cobra.Command) {
	f.registerInput(cmd)
	f.batchFlags.register(cmd)
}

func (f *writeFlags) registerInput(cmd *cobra.Command) {
	f.definitionFlags.register(cmd)
	f.registerSource(cmd)
}

func (f *writeFlags) registerSource(cmd *cobra.Command) {
	f.input.register(cmd)
	cmd.Flags().BoolVar(&f.mergeSchema, "merge-schema", false, "add the input's new columns to the table, and widen its types if it allows that")
}

func (f *writeFlags) options(cmd *cobra.Command) (deltalog.WriteOptions, error) {
	if f.mergeSchema && f.overwriteSchema {
		return deltalog.WriteOptions{}, usagef("give --merge-schema or --overwrite-schema, not both")
	}
	once, err := f.once(cmd)
	return deltalog.WriteOptions{MergeSchema: f.mergeSchema, Once: once, DryRun: f.dryRun}, err
}

func (f *writeFlags) registerAllowEmpty(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.allowEmpty, "allow-empty", false, "let input without rows remove the table's, though it lacks the table's header")
}

func (f *writeFlags) replacement(columns schema.Schema) *input.Replacement {
	if !f.replaces {
		return nil
	}
	replacement := &input.Replacement{Header: meta.WithoutTransforms(columns), AllowEmpty: f.allowEmpty || !f.removes}
	if !f.overwriteSchema || f.schema == "" {
		replacement.Shared, replacement.Redefines = columns, f.overwriteSchema
	}
	return replacement
}

// target returns the columns that input is read for, and whether it may widen them.
func (f *writeFlags) target(snapshot *deltalog.Snapshot) (_ schema.Schema, widens bool) {
	table := (*engine.Snapshot)(snapshot).State()
	return table.OpenSchema(), f.mergeSchema && table.WidensTypes()
}

type commitFunc func(*deltalog.Table, *input.Reader, deltalog.WriteOptions) error

// write opens the table in args and the files after it, for commit.
func (a *app) write(cmd *cobra.Command, args []string, flags *writeFlags, commit commitFunc) error {
	location, paths := args[0], args[1:]
	definition, definitionErr := flags.definition()
	writeOpts, writeErr := flags.options(cmd)
	inputOpts, inputErr := a.inputOptions(cmd, &flags.input, paths)
	if err := errors.Join(definitionErr, writeErr, inputErr); err != nil {
		return err
	}
	tableOpts, err := a.tableOptions(cmd, location)
	if err != nil {
		return err
	}
	tableOpts.CreateOnWrite = &definition
	table, err := deltalog.Open(cmd.Context(), location, tableOpts)
	if err != nil {
		return err
	}
	defer a.closeTable(table)

	inputOpts.Table, inputOpts.NewColumns, inputOpts.ReuseMemory = definition.Schema, flags.mergeSchema, flags.streams
	switch snapshot, err := table.Latest(cmd.Context()); {
	case errors.Is(err, deltalog.ErrNoTable):
		if err := a.keepNewTablePrivate(cmd.Context(), table, paths); err != nil {
			return err
		}
	case err != nil:
		return err
	default:
		inputOpts.Replaces = flags.replacement(snapshot.Schema())
		if flags.overwriteSchema {
			definition.Schema, definition.PartitionBy = nil, nil // they may differ from the table's
		} else {
			inputOpts.Table, inputOpts.Widens = flags.target(snapshot)
		}
		if err := compareDefinition(definition, snapshot); err != nil {
			return err
		}
	}
	inputOpts.SurveysAll = flags.definesFirst && (inputOpts.Replaces == nil || hasOpenType(inputOpts.Table))
	return input.Load(cmd.Context(), paths, inputOpts, func(rows *input.Reader) error { return commit(table, rows, writeOpts) })
}

func hasOpenType(columns schema.Schema) bool {
	return meta.AnyType(columns, func(t schema.Type) bool { return t.Kind == schema.Void })
}

func (f *writeFlags) print(out *printer, table *deltalog.Table, done deltalog.Commit, verb string) error {
	return out.result(done, f.summary(table, done, verb))
}

func (f *writeFlags) summary(table *deltalog.Table, done deltalog.Commit, verb string) string {
	if done.Skipped {
		return f.skipped(done.Version)
	}
	text := fmt.Sprintf("%s %s (%s, %s): version %d.",
		verb, output.Count(done.Rows, "row"), output.Count(done.Files, "file"), output.Size(done.Bytes), done.Version)
	if done.Created {
		text = fmt.Sprintf("Created the table %s.\n%s", output.Printable(table.URL()), text)
	}
	return text
}
