package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/expr"
	"github.com/delta/delta/internal/input"
)

const mergeHelp = `Join the rows of files with the table and change it, in one commit. Without
--when this is an upsert: rows that match are updated, and the others inserted.

--on takes key columns, or a predicate over the table t and the source s.
Each --when is a clause of SQL's MERGE. For each row, the first that fits applies:

  MATCHED [AND condition] THEN DELETE
  MATCHED [AND condition] THEN UPDATE SET *
  MATCHED [AND condition] THEN UPDATE SET column = expression, ...
  NOT MATCHED [AND condition] THEN INSERT *
  NOT MATCHED [AND condition] THEN INSERT (column, ...) VALUES (expression, ...)
  NOT MATCHED BY SOURCE [AND condition] THEN DELETE
  NOT MATCHED BY SOURCE [AND condition] THEN UPDATE SET column = expression, ...

* stands for the columns that both sides have. If two source rows would change
one row of the table, nothing is committed.

FILE is read as by append. Its columns take the table's types, and it may have
others, which clauses can use and only --merge-schema adds to the table. In CSV and
JSON, such a column is text if a condition has it = or <=> a text column of the table.
If its only use is to be equated with or stored in columns of one type, it has that
type. Otherwise its type is inferred.`

type mergeFlags struct {
	writeFlags
	on, memory string
	when       []string
}

func newMergeCommand(app *app) *cobra.Command {
	var flags mergeFlags
	cmd := &cobra.Command{
		Use:   "merge TABLE FILE... --on KEYS [--when CLAUSE]...",
		Short: "Upsert the rows of files, or apply them by conditions, in one commit",
		Long:  mergeHelp,
		Example: `  deltactl merge ./users changes.csv --on id
  deltactl merge ./users cdc.jsonl --on "t.id = s.id AND t.region = 'eu'" \
    --when "MATCHED AND s.op = 'd' THEN DELETE" \
    --when "MATCHED THEN UPDATE SET *" \
    --when "NOT MATCHED AND s.op <> 'd' THEN INSERT *"`,
		Args: operands("TABLE", "FILE..."),
	}
	flags.registerSource(cmd)
	flags.batchFlags.register(cmd)
	flags.registerAllowEmpty(cmd)
	cmd.Flags().StringVar(&flags.on, "on", "", "join on the `KEYS` a,b or on a SQL predicate over t and s")
	cmd.Flags().StringArrayVar(&flags.when, "when", nil, "apply a `CLAUSE`; may be repeated")
	cmd.Flags().StringVar(&flags.memory, "memory", "256mb", "hold about `SIZE` of the source in memory, and a larger one in temporary files")
	cmd.RunE = app.action(changesTable, func(cmd *cobra.Command, args []string, out *printer) error {
		return app.merge(cmd, args, out, &flags)
	})
	return cmd
}

func (a *app) merge(cmd *cobra.Command, args []string, out *printer, flags *mergeFlags) error {
	on, err := lexSQL(flags.on)
	if err != nil {
		return usagef("--on: %w", err)
	} else if len(on) == 0 {
		return usagef("--on is missing: give the key columns, as in --on id")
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
		inputOpts.Table, inputOpts.NewColumns = flags.sourceColumns(snapshot.Schema()), true
		inputOpts.TextTypes = pairedColumns(snapshot.Schema(), append([]string{flags.on}, flags.when...)...)
		if slices.ContainsFunc(flags.when, reachesUnmatchedRows) {
			// The join itself needs the keys in the header.
			inputOpts.Replaces = &input.Replacement{AllowEmpty: flags.allowEmpty}
		}
		source, err := input.Open(cmd.Context(), args[1:], inputOpts)
		if err != nil {
			return dml.Result{}, err
		}
		defer source.Close()
		for _, name := range flags.ignored(source.Columns(), snapshot.Schema()) {
			a.warn("the table has no column %q, so it is ignored; --merge-schema adds it", name)
		}
		options := dml.MergeOptions{Options: opts, MergeSchema: flags.mergeSchema, MemoryBytes: memory}
		return dml.Merge(cmd.Context(), table, source, deltalog.SQL(joinCondition(on, snapshot.Schema())), clauses, &options)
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

// ignored names the columns that a plain upsert drops, as a misspelled one would
// otherwise go unnoticed.
func (f *mergeFlags) ignored(source, table schema.Schema) []string {
	if f.mergeSchema || len(f.when) > 0 {
		return nil
	}
	return slices.DeleteFunc(source.Names(), func(name string) bool {
		return table.Index(name) >= 0 || strings.Contains(strings.ToLower(f.on), strings.ToLower(name))
	})
}

// joinCondition turns a list of keys into equalities, and leaves a predicate as it is.
func joinCondition(on phrase, columns schema.Schema) string {
	var equalities []string
	for _, item := range on.items() {
		key := item.String()
		if columns.Index(key) >= 0 {
			key = expr.Quote(key)
		} else if !item.isPath() || item.is("true") || item.is("false") {
			return on.String()
		}
		equalities = append(equalities, fmt.Sprintf("t.%s = s.%[1]s", key))
	}
	return strings.Join(equalities, " AND ")
}

// sourceColumns keeps the columns that fill themselves in an empty source, as the
// join may name them. It leaves out only those that the default clauses would refuse.
func (f *mergeFlags) sourceColumns(table schema.Schema) schema.Schema {
	columns := table.Clone()
	for i, column := range columns {
		mayBeGiven := true
		column.Lookup("delta.identity.allowExplicitInsert", &mayBeGiven)
		if mayBeGiven || len(f.when) > 0 {
			columns[i].Metadata = nil
		}
	}
	return columns
}
