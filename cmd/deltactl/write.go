package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/input"
	"github.com/delta/delta/internal/output"
)

const inputHelp = `FILE is CSV or TSV with a header, JSON, JSON Lines, Parquet or Arrow IPC, plain
or compressed with gzip or zstd; - is standard input. Columns are matched by
name. A value that does not fit its column's type is an error, and nothing is
committed.

If there is no table, one is made. Without --schema, each of its columns gets a
type that holds all the values of the input: 00123 stays a string.`

// writeFlags are those of the commands that write files into a table.
type writeFlags struct {
	definitionFlags
	batchFlags
	inputFormat     string
	mergeSchema     bool
	overwriteSchema bool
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
	flags := cmd.Flags()
	flags.StringVar(&f.inputFormat, "input-format", "", "read the files as `FORMAT`: csv, tsv, json, jsonl, parquet or arrow")
	flags.BoolVar(&f.mergeSchema, "merge-schema", false, "add the input's new columns to the table")
}

func (f *writeFlags) options(cmd *cobra.Command) (deltalog.WriteOptions, error) {
	if f.mergeSchema && f.overwriteSchema {
		return deltalog.WriteOptions{}, usagef("give --merge-schema or --overwrite-schema, not both")
	}
	once, err := f.once(cmd)
	return deltalog.WriteOptions{MergeSchema: f.mergeSchema, Once: once}, err
}

func (f *writeFlags) inputOptions(paths []string) (input.Options, error) {
	if i := slices.Index(paths, "-"); i >= 0 && slices.Contains(paths[i+1:], "-") {
		return input.Options{}, usagef("standard input can be read only once")
	}
	format, err := input.ParseFormat(f.inputFormat)
	if err != nil {
		return input.Options{}, usageError{err}
	}
	return input.Options{Format: format, NewColumns: f.mergeSchema}, nil
}

type writeResult struct {
	Version int64 `json:"version"`
	Created bool  `json:"created"`
	Skipped bool  `json:"skipped"`
	Rows    int64 `json:"numRows"`
	Files   int64 `json:"numFiles"`
	Bytes   int64 `json:"sizeInBytes"`
}

type commitFunc func(*deltalog.Table, *input.Reader, deltalog.WriteOptions) error

// write opens the table in args and the files after it, for commit.
func (a *app) write(cmd *cobra.Command, args []string, flags *writeFlags, commit commitFunc) error {
	location, paths := args[0], args[1:]
	definition, definitionErr := flags.definition()
	writeOpts, writeErr := flags.options(cmd)
	inputOpts, inputErr := flags.inputOptions(paths)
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

	inputOpts.Stdin, inputOpts.Table = a.stdin, definition.Schema
	switch snapshot, err := table.Latest(cmd.Context()); {
	case errors.Is(err, deltalog.ErrNoTable):
	case err != nil:
		return err
	default:
		if flags.overwriteSchema {
			definition.Schema = nil // it is the input's, and may differ from the table's
		} else {
			inputOpts.Table = snapshot.Schema()
		}
		if err := a.compareDefinition(definition, snapshot); err != nil {
			return err
		}
	}
	rows, err := input.Open(cmd.Context(), paths, inputOpts)
	if err != nil {
		return err
	}
	defer rows.Close()
	return commit(table, rows, writeOpts)
}

func (f *writeFlags) print(out *printer, table *deltalog.Table, done deltalog.Commit, verb string) error {
	result := writeResult{
		Version: done.Version, Created: done.Created, Skipped: done.Skipped,
		Rows: done.Rows, Files: done.Files, Bytes: done.Bytes,
	}
	return out.result(result, f.summary(table, done, verb))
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

// compareDefinition lets a script give create's flags on every run, and speaks
// up if the table is not what they describe.
func (a *app) compareDefinition(wanted deltalog.Definition, snapshot *deltalog.Snapshot) error {
	metadata := snapshot.Metadata()
	if len(wanted.PartitionBy) > 0 && !slices.EqualFunc(wanted.PartitionBy, metadata.PartitionColumns, strings.EqualFold) {
		return fmt.Errorf("the table exists, partitioned by (%s), and --partition-by cannot change that", strings.Join(metadata.PartitionColumns, ", "))
	}
	sameColumn := func(x, y schema.Field) bool { return strings.EqualFold(x.Name, y.Name) && x.Type.Equal(y.Type) }
	if len(wanted.Schema) > 0 && !slices.EqualFunc(wanted.Schema, snapshot.Schema(), sameColumn) {
		a.warn("the table exists with another schema, so --schema is ignored")
	}
	for _, key := range slices.Sorted(maps.Keys(wanted.Properties)) {
		if metadata.Configuration[key] != wanted.Properties[key] {
			a.warn("the table exists, so --property %s=%s is ignored", key, wanted.Properties[key])
		}
	}
	return nil
}
