package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/debezium"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/table/meta"
)

const captureHelp = `With --sequence-by, the files are a log of changes, which may come in any order and
more than once. The table ends as if they had been applied one by one. It must have
the sequence's columns, and remembers a deleted key for 30 days by default.

--input-format debezium reads Debezium's events in JSON. --sequence-by then names
fields of their source, and is by default the position in the database's log.`

// captureFlags make a merge apply a log of changes.
type captureFlags struct {
	sequenceBy                   []string
	deleteWhen, unavailableValue string
	keepHistory, isDebezium      bool
	mixSourceTables              bool
}

func (f *captureFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	pathsVar(flags, &f.sequenceBy, "sequence-by", "apply the rows as changes, in the order of the columns `a,b`")
	flags.StringVar(&f.deleteWhen, "delete-when", "", "let the changes that match `PREDICATE` delete their key")
	flags.BoolVar(&f.keepHistory, "keep-history", false, "keep a row for each change, valid from _valid_from until _valid_to")
	flags.StringVar(&f.unavailableValue, "unavailable-value", "", "read `TEXT` in Debezium's events as a value that has not changed")
	flags.BoolVar(&f.mixSourceTables, "mix-source-tables", false, "accept Debezium's events of any source table, as of shards")
	flags.Lookup("input-format").Usage += ", or debezium"
}

func (f *captureFlags) isOn() bool { return f.isDebezium || len(f.sequenceBy) > 0 }

// checkCapture also takes debezium out of the flags for input, as that is read as text.
func (f *mergeFlags) checkCapture(cmd *cobra.Command) error {
	c, isGiven := &f.capture, cmd.Flags().Changed
	if c.isDebezium = strings.EqualFold(f.input.format, "debezium"); c.isDebezium {
		f.input.format = ""
	}
	switch {
	case isGiven("sequence-by") && len(c.sequenceBy) == 0:
		return usagef("--sequence-by is empty")
	case isGiven("delete-when") && strings.TrimSpace(c.deleteWhen) == "":
		return usagef("--delete-when is empty")
	case !c.isOn() && (isGiven("delete-when") || c.keepHistory):
		return usagef("--delete-when and --keep-history need --sequence-by, which orders the changes")
	case c.isOn() && len(f.when) > 0:
		return usagef("--when does not go with a log of changes: say which of them delete with --delete-when")
	case !c.isDebezium && isGiven("unavailable-value"):
		return usagef("--unavailable-value needs --input-format debezium")
	case !c.isDebezium && c.mixSourceTables:
		return usagef("--mix-source-tables needs --input-format debezium")
	}
	return nil
}

var epochUnits = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

func (f *captureFlags) apply(ctx context.Context, table *deltalog.Table, paths, keys []string, reading input.Options, merging dml.MergeOptions) (result dml.Result, err error) {
	if keys == nil {
		return result, usagef("for a log of changes, --on takes key columns and no predicate")
	}
	options := dml.ChangeOptions{MergeOptions: merging, DeleteWhen: deltalog.SQL(f.deleteWhen), KeepHistory: f.keepHistory}
	if !f.isDebezium {
		err = loadMergeSource(ctx, paths, reading, func(source *input.Reader) (err error) {
			if err := f.checkInferredSequence(source, reading.Table); err != nil {
				return err
			}
			result, err = dml.ApplyChanges(ctx, table, source, keys, f.sequenceBy, &options)
			return err
		})
		return result, err
	}
	err = input.LoadTexts(ctx, paths, reading, func(texts []input.Text) (err error) {
		files := make([]debezium.File, len(texts))
		for i, text := range texts {
			files[i] = debezium.File(text)
		}
		result, err = debezium.ApplyFiles(ctx, table, files, keys, &debezium.Options{
			ChangeOptions: options, SequenceBy: f.sequenceBy, UnavailableValue: f.unavailableValue, MixSourceTables: f.mixSourceTables,
			TimestampUnit: epochUnits[strings.ToLower(reading.Dialect.Epoch)], TruncateTimes: reading.Dialect.TruncateTimes,
		})
		return err
	})
	return result, err
}

// checkInferredSequence refuses to guess that a sequence such as 1.10 is a fraction, which comes before 1.9.
func (f *captureFlags) checkInferredSequence(source *input.Reader, table schema.Schema) error {
	if !source.InfersTypes() || table.Index("_valid_from") >= 0 {
		return nil
	}
	for _, name := range f.sequenceBy {
		given, stored := source.Columns().Index(meta.UnquoteName(name)), table.Index(meta.UnquoteName(name))
		if given < 0 || stored >= 0 && table[stored].Type.Kind != schema.Void {
			continue
		}
		if t := source.Columns()[given].Type; t.Kind == schema.Double || t.Kind == schema.Decimal && t.Scale > 0 {
			return fmt.Errorf("the sequence column %s has numbers with a point, and as a fraction 1.10 comes before 1.9: "+
				"if that is meant, add it to the table as DOUBLE or DECIMAL; if not, split it into two columns", name)
		}
	}
	return nil
}
