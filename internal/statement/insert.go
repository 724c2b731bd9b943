package statement

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/statement/catalog"
	"github.com/delta/delta/internal/table/meta"
)

func (r *run) insert(ctx context.Context, s *parse.Insert, table *catalog.Table) (*Result, error) {
	into := destination{columns: table.Snapshot.OpenSchema()}
	within, err := r.fixPartition(s, table.Snapshot.Table, &into)
	if err != nil {
		return nil, err
	}
	rows, err := r.rowsToInsert(ctx, s, into)
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	if s.Overwrite || s.ReplaceWhere != nil {
		if err := r.checkInputsAreMeant(table); err != nil {
			return nil, err
		}
	}
	var done dml.Result
	switch options := (&deltalog.WriteOptions{DryRun: r.DryRun}); {
	case s.ReplaceUsing != nil:
		if err = checkArePartitions(s.ReplaceUsing, table.Snapshot.Table); err == nil {
			done, err = dml.ReplacePartitions(ctx, handleFor(table), rows, options)
		}
	case s.ReplaceWhere != nil:
		if hasExtension(s.ReplaceWhere) {
			return nil, invalid("REPLACE WHERE cannot have a subquery or an aggregate: use MERGE")
		}
		done, err = dml.Replace(ctx, handleFor(table), rows, public(s.ReplaceWhere.At(r.now)), options)
	case s.Overwrite && within != nil:
		done, err = dml.Replace(ctx, handleFor(table), rows, public(within), options)
	default:
		done, err = r.write(ctx, table, rows, s.Overwrite)
	}
	if err != nil {
		return nil, err
	}
	return reportRows(ctx, done.RowsInserted, done), nil
}

// handleFor leaves an operation free to keep its work after a lost race, unless the statement has read the table too.
func handleFor(table *catalog.Table) *deltalog.Table {
	if table.IsRead {
		return table.Given()
	}
	return table.Handle
}

func (r *run) write(ctx context.Context, table *catalog.Table, rows array.RecordReader, overwrites bool) (dml.Result, error) {
	options := deltalog.WriteOptions{DryRun: r.DryRun}
	return r.counted(ctx, table, overwrites, func() (deltalog.Commit, error) {
		if overwrites {
			return table.Given().Overwrite(ctx, rows, &deltalog.OverwriteOptions{WriteOptions: options})
		}
		return table.Given().Append(ctx, rows, &options)
	})
}

// counted makes a write, and counts beforehand the rows that it removes, as nothing may fail after its commit.
func (r *run) counted(ctx context.Context, table *catalog.Table, removesAll bool, write func() (deltalog.Commit, error)) (result dml.Result, err error) {
	if removesAll && table.Snapshot.Exists() {
		if result.RowsDeleted, err = (*deltalog.Snapshot)(engine.NewSnapshot(table.Snapshot)).Count(ctx, deltalog.Expr{}); err != nil {
			return result, err
		}
	}
	done, err := write()
	result.RowsInserted, result.Version, result.Committed = done.Rows, done.Version, done.Version > table.Snapshot.Version
	return result, err
}

// fixPartition gives the destination the constants of PARTITION, and returns the predicate for those rows, or nil.
func (r *run) fixPartition(s *parse.Insert, table *meta.Table, into *destination) (within *expr.Expr, _ error) {
	for _, given := range s.Partition {
		position := table.Schema.Index(given.Path[0])
		if position < 0 || !slices.Contains(table.Partitions, position) {
			return nil, invalid("%s is not a partition column; the table has %s", expr.Column(given.Path...), partitionNames(table))
		}
		field := table.Schema[position]
		switch {
		case into.fixed.Index(field.Name) >= 0:
			return nil, invalid("PARTITION names %s twice", schema.QuoteName(field.Name))
		case given.Value == nil && s.Overwrite:
			return nil, invalid("PARTITION (%s) without a value may mean all partitions or only those with new rows: "+
				"leave it out to replace all, or write INSERT INTO ... REPLACE USING %s", schema.QuoteName(field.Name), partitionNames(table))
		case given.Value == nil:
			continue
		}
		value, err := storedValue(given.Value.At(r.now), field)
		if err != nil {
			return nil, err
		}
		into.fixed, into.fixedValues = append(into.fixed, field), append(into.fixedValues, value)
		if value == "" {
			value = nil // as the log holds it
		}
		within = expr.And(within, expr.Build("? <=> ?", expr.Column(field.Name), expr.Value(field.Type, value)))
	}
	return within, nil
}

func partitionNames(table *meta.Table) string {
	if len(table.Partitions) == 0 {
		return "none"
	}
	return "(" + strings.Join(table.Metadata.PartitionColumns, ", ") + ")"
}

func checkArePartitions(names []string, table *meta.Table) error {
	positions := make([]int, len(names))
	for i, name := range names {
		positions[i] = table.Schema.Index(name)
	}
	if !slices.Equal(slices.Sorted(slices.Values(positions)), slices.Sorted(slices.Values(table.Partitions))) {
		return invalid("REPLACE USING takes just the partition columns, and the table has %s: for other keys, use MERGE", partitionNames(table))
	}
	return nil
}

// checkInputsAreMeant keeps what a failed export leaves, such as a line with an error message, from removing a table's rows.
func (r *run) checkInputsAreMeant(table *catalog.Table) (err error) {
	if r.AllowEmpty || !table.Snapshot.Exists() {
		return nil
	}
	for _, input := range r.catalog.Inputs() {
		if input.IsEmpty && !slices.ContainsFunc(input.Columns, func(f schema.Field) bool { return table.Snapshot.Schema.Index(f.Name) >= 0 }) {
			err = errors.Join(err, fmt.Errorf("%s has no rows, and its header, which starts with %.80q, has none of the table's columns, "+
				"so nothing is changed; if that is meant, give --allow-empty", input.Label, input.Columns[0].Name))
		}
	}
	return err
}
