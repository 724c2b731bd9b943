package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/table/meta"
)

const mergeHelp = `Join the rows of files with the table and change it, in one commit. Without
--when this is an upsert: rows that match are updated, and the others inserted. A
key that the files repeat is refused.

--on takes key columns, or a predicate over the table t and the source s.
Each --when is a clause of SQL's MERGE. For each row, the first that fits applies:

  MATCHED [AND condition] THEN DELETE
  MATCHED [AND condition] THEN UPDATE SET *
  MATCHED [AND condition] THEN UPDATE SET column = expression, ...
  NOT MATCHED [AND condition] THEN INSERT *
  NOT MATCHED [AND condition] THEN INSERT (column, ...) VALUES (expression, ...)
  NOT MATCHED BY SOURCE [AND condition] THEN DELETE
  NOT MATCHED BY SOURCE [AND condition] THEN UPDATE SET column = expression, ...

* stands for the columns that both sides have. A field that a row does not give
keeps its value, and a null is null. If two source rows would change one row of
the table, nothing is committed.

FILE is read as by append. Its columns take the table's types, and it may have
others, which clauses can use and only --merge-schema adds to the table. Beside a *,
one that nothing uses is refused, unless --ignore-columns names it. In CSV and
JSON, such a column is text if a condition has it = or <=> a text column of the table.
If its only use is to be equated with or stored in columns of one type, it has that
type. Otherwise its type is inferred.`

type mergeFlags struct {
	writeFlags
	capture       captureFlags
	on, memory    string
	when, ignored []string
}

func newMergeCommand(app *app) *cobra.Command {
	var flags mergeFlags
	cmd := &cobra.Command{
		Use:   "merge TABLE FILE... --on KEYS [--when CLAUSE]...",
		Short: "Upsert the rows of files, or apply them by conditions, in one commit",
		Long:  mergeHelp + "\n\n" + captureHelp,
		Example: `  deltactl merge ./users changes.csv --on id
  deltactl merge ./users log.jsonl --on id --sequence-by lsn --delete-when "op = 'd'"
  deltactl merge ./stock counted.csv --on "t.sku = s.sku AND t.site = 'eu'" \
    --when "MATCHED AND s.units = 0 THEN DELETE" \
    --when "MATCHED THEN UPDATE SET units = s.units"`,
		Args: operands("TABLE", "FILE..."),
	}
	flags.registerSource(cmd)
	flags.batchFlags.register(cmd)
	flags.registerAllowEmpty(cmd)
	flags.capture.register(cmd)
	flags.registerDryRun(cmd)
	cmd.Flags().StringVar(&flags.on, "on", "", "join on the `KEYS` a,b or on a SQL predicate over t and s")
	cmd.Flags().StringArrayVar(&flags.when, "when", nil, "apply a `CLAUSE`; may be repeated")
	namesVar(cmd.Flags(), &flags.ignored, "ignore-columns", "leave the source's columns `a,b` out of *")
	cmd.Flags().StringVar(&flags.memory, "memory", "256mb", "hold about `SIZE` of the source in memory, and a larger one in temporary files")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		return app.merge(cmd, args, out, &flags)
	})
	return cmd
}

func (a *app) merge(cmd *cobra.Command, args []string, out *printer, flags *mergeFlags) error {
	if strings.TrimSpace(flags.on) == "" {
		return usagef("--on is missing: give the key columns, as in --on id")
	}
	if err := flags.checkCapture(cmd); err != nil {
		return err
	}
	clauses, err := flags.clauses()
	if err != nil {
		return err
	}
	memory, err := parseSize("memory", flags.memory)
	if err != nil {
		return err
	}
	inputOpts, err := a.inputOptions(cmd, &flags.input, args[1:])
	if err != nil {
		return err
	}
	return a.edit(cmd, args[0], out, &flags.batchFlags, func(table *deltalog.Table, opts dml.Options) (dml.Result, error) {
		snapshot, err := table.Latest(cmd.Context())
		if err != nil {
			return dml.Result{}, err
		}
		keys, on, err := parseJoin(flags.on, snapshot.Schema())
		if err != nil {
			return dml.Result{}, err
		}
		inputOpts.Table, inputOpts.Widens = flags.target(snapshot)
		inputOpts.Table, inputOpts.NewColumns, inputOpts.MarkAbsent = flags.sourceColumns(inputOpts.Table), true, true
		inputOpts.SurveysAll = hasOpenType(inputOpts.Table)
		inputOpts.TextTypes = pairedColumns(snapshot.Schema(), append([]string{on}, flags.when...)...)
		if slices.ContainsFunc(flags.when, reachesUnmatchedRows) {
			// The join itself needs the keys in the header.
			inputOpts.Replaces = &input.Replacement{AllowEmpty: flags.allowEmpty}
		}
		options := dml.MergeOptions{
			Options: opts, MergeSchema: flags.mergeSchema, IgnoreColumns: flags.ignored, UniqueKeys: len(flags.when) == 0, MemoryBytes: memory,
		}
		var result dml.Result
		if flags.capture.isOn() {
			result, err = flags.capture.apply(cmd.Context(), table, args[1:], keys, inputOpts, options)
		} else {
			err = loadMergeSource(cmd.Context(), args[1:], inputOpts, func(source *input.Reader) (err error) {
				if keys != nil && len(flags.when) == 0 {
					result, err = dml.Upsert(cmd.Context(), table, source, keys, &options)
					return err
				}
				missing, options := unmentionedColumns(source, inputOpts.Table, on, flags.when, flags.ignored), options
				options.IgnoreColumns = append(missing.Names(), flags.ignored...)
				result, err = dml.Merge(cmd.Context(), table, withAbsentColumns(source, missing), deltalog.SQL(on), clauses, &options)
				return err
			})
		}
		if errors.Is(err, dml.ErrUnusedColumn) {
			err = fmt.Errorf("%w\nRename it, add it with --merge-schema, or leave it out with --ignore-columns", err)
		}
		return result, err
	})
}

func (f *mergeFlags) clauses() (clauses []dml.Clause, err error) {
	if len(f.when) == 0 {
		return []dml.Clause{dml.MatchedUpdateAll(), dml.NotMatchedInsertAll()}, nil
	}
	for _, sql := range f.when {
		clause, err := parseClause(sql)
		if err != nil {
			return nil, usagef("--when %q: %w", sql, err)
		}
		clauses = append(clauses, clause)
	}
	return clauses, nil
}

func reachesUnmatchedRows(clause string) bool {
	tokens, _ := lexSQL(clause)
	tokens.take("WHEN")
	return tokens.take("NOT", "MATCHED", "BY", "SOURCE")
}

// parseJoin reads --on. Keys is nil if it is a predicate, and otherwise on equates them.
func parseJoin(text string, columns schema.Schema) (keys []string, on string, err error) {
	if err = (nameList{names: &keys}).Set(text); err != nil {
		return nil, text, checkJoinPredicate(text, usagef("--on: %w", err))
	}
	var equalities []string
	for _, key := range keys {
		path, unresolved := meta.ResolveText(columns, key)
		if unresolved != nil {
			return nil, text, checkJoinPredicate(text, unresolved)
		}
		equalities = append(equalities, fmt.Sprintf("t.%s = s.%[1]s", meta.QuotedPath(schema.Schema(path).Names())))
	}
	return keys, strings.Join(equalities, " AND "), nil
}

// checkJoinPredicate returns the error of a list of keys if the text looks like one.
func checkJoinPredicate(text string, asKeys error) error {
	tokens, err := lexSQL(text)
	switch {
	case err != nil:
		return usagef("--on: %w", err)
	case tokens.is("true"), tokens.is("false"):
		return nil
	case len(tokens.items()) > 1, tokens.isPath():
		return asKeys
	}
	return nil
}

// sourceColumns keeps the columns that fill themselves in an empty source, as the
// join may name them. It leaves out only those that the default clauses would refuse.
// NOT NULL is checked later, on the rows that the merge makes.
func (f *mergeFlags) sourceColumns(table schema.Schema) schema.Schema {
	columns := meta.Nullable(table)
	for i, column := range columns {
		mayBeGiven := true
		column.Lookup("delta.identity.allowExplicitInsert", &mayBeGiven)
		if mayBeGiven || len(f.when) > 0 {
			columns[i].Metadata = nil
		}
	}
	return columns
}
