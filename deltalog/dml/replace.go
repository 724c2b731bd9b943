package dml

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// Replace deletes the rows for which a predicate is true and adds new ones, for
// all of which it must be true. To replace every row, see Table.Overwrite.
func Replace(ctx context.Context, table *deltalog.Table, rows array.RecordReader, where deltalog.Expr, opts *deltalog.WriteOptions) (_ Result, err error) {
	defer errs.Recover(&err)
	now := time.Now()
	predicate, err := engine.Expr(where).At(now)
	if err != nil {
		return Result{}, err
	}
	if predicate == nil {
		return Result{}, errors.New("a replacement needs a predicate")
	}
	return replace(ctx, table, rows, predicate, now, orDefault(opts))
}

// ReplacePartitions replaces the partitions that the input has rows for, and
// leaves the others. A table without partition columns is one partition.
func ReplacePartitions(ctx context.Context, table *deltalog.Table, rows array.RecordReader, opts *deltalog.WriteOptions) (_ Result, err error) {
	defer errs.Recover(&err)
	return replace(ctx, table, rows, nil, time.Now(), orDefault(opts))
}

// replacement is a delete with rows to add. Without a predicate, they say what to delete.
type replacement struct {
	*filtered
	predicate *expr.Expr
	added     *output
}

func replace(ctx context.Context, table *deltalog.Table, rows array.RecordReader, predicate *expr.Expr, now time.Time, options deltalog.WriteOptions) (Result, error) {
	rows, input, err := write.Input(rows, (*engine.Table)(table).Fitter(ctx))
	if err != nil {
		return Result{}, err
	}
	consumed := false
	return run(ctx, table, Options{Once: options.Once, UserMetadata: options.UserMetadata, DryRun: options.DryRun}, now, func(tx *commit.Txn) (_ operation, err error) {
		if consumed {
			return nil, fmt.Errorf("%w, as its input has been read: %w", errNotReplayable, &conflict.Error{Kind: conflict.MetadataChanged, Winner: tx.Read.Version})
		}
		if err := evolve(ctx, tx, input, options.MergeSchema, tx.CheckMayRemove); err != nil {
			return nil, err
		}
		consumed = true
		r := &replacement{predicate: predicate}
		if r.filtered, err = newFiltered(tx, "WRITE", predicate, Clause{action: deletes}); err != nil {
			return nil, err
		}
		r.added = newOutput(ctx, tx, nil, r.needsChanges())
		if err = r.write(tx, rows, input); err == nil && predicate == nil {
			err = r.reachPartitions(tx)
		}
		if err != nil {
			r.discard(ctx)
			return nil, err
		}
		return r, nil
	})
}

func (r *replacement) write(tx *commit.Txn, rows array.RecordReader, input schema.Schema) error {
	if err := write.CheckWithheld(rows.Schema(), tx.Table.Schema); err != nil {
		return err
	}
	conformer, err := tx.NewConformer(input)
	if err != nil {
		return err
	}
	var within *expr.Bound
	if r.predicate != nil {
		if within, err = expr.BindPredicate(r.predicate, expr.Relation{Schema: tx.Table.Schema}); err != nil {
			return err
		}
	}
	for rows.Next() {
		count := int(rows.RecordBatch().NumRows())
		columns, err := write.Canonical(rows.RecordBatch(), input)
		if err == nil {
			columns, err = conformer.Apply(columns, count)
		}
		if err == nil && within != nil {
			err = r.checkWithin(tx.Table, within, columns, count)
		}
		if err == nil {
			err = r.added.insert(columns, count)
		}
		if err != nil {
			return write.Blame(rows, err)
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return r.added.close()
}

func (r *replacement) checkWithin(table *meta.Table, within *expr.Bound, columns []arrow.Array, rows int) error {
	passing, err := within.Select(columns, rows)
	if err != nil || len(passing) == rows {
		return err
	}
	row, shown := int(others(passing, rows)[0]), []string{}
	for _, column := range within.Columns() {
		field := table.Schema[column]
		shown = append(shown, fmt.Sprintf("%s = %.200s", schema.QuoteName(field.Name), values.AppendJSON(nil, field.Type, values.At(columns[column], row))))
	}
	return errs.Violation(row, "the input has a row outside what it replaces (%s): %s", r.predicate, strings.Join(shown, ", "))
}

func (r *replacement) reachPartitions(tx *commit.Txn) error {
	partitions := map[string]bool{}
	for _, add := range r.added.adds {
		sql, err := partitionPredicate(tx.Table, add)
		if err != nil {
			return err
		}
		partitions[sql] = true
	}
	predicate, err := expr.Parse(cmp.Or(strings.Join(slices.Sorted(maps.Keys(partitions)), " OR "), "false"))
	if err == nil {
		r.filtered, err = newFiltered(tx, r.name, predicate, Clause{action: deletes})
	}
	return err
}

func partitionPredicate(table *meta.Table, add *actions.Add) (string, error) {
	sql := "true"
	for _, position := range table.Partitions {
		field := table.Schema[position]
		value, err := table.PartitionValue(field, add.PartitionValues)
		if err != nil {
			return "", err
		}
		sql += fmt.Sprintf(" AND %s <=> %s", expr.Quote(field.Name), expr.Literal(field.Type, value))
	}
	return sql, nil
}

// inserts notes no keys. The new rows may be an older state of the source, from which its changes are to be sent again.
func (r *replacement) inserts(context.Context, *commit.Txn, []*target) (*output, error) {
	return r.added, nil
}

func (r *replacement) discard(ctx context.Context) { r.added.discard(ctx) }

func (r *replacement) describe(tx *commit.Txn, result Result, vectors vectorCounts) {
	r.filtered.describe(tx, result, vectors)
	tx.Parameters = map[string]string{"mode": "Overwrite", "partitionBy": commit.Parameter(append([]string{}, tx.Table.Metadata.PartitionColumns...))}
	if r.predicate != nil {
		tx.Parameters["predicate"] = r.predicate.String()
	} else {
		tx.Parameters["isDynamicPartitionOverwrite"] = "true"
	}
	tx.Metrics["numFiles"], tx.Metrics["numOutputRows"] = result.FilesAdded, result.RowsInserted+result.RowsCopied
}
