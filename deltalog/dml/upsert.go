package dml

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values/absent"
)

// Upsert updates the rows whose keys the source has, and inserts the others, so
// that repeating it adds no row. It fails with ErrAmbiguous if two source rows share
// a key, or if a key with a null is not new: use Merge to say whether those match.
func Upsert(ctx context.Context, table *deltalog.Table, source array.RecordReader, keys []string, opts *MergeOptions) (_ Result, err error) {
	defer errs.Recover(&err)
	if len(keys) == 0 {
		return Result{}, errors.New("an upsert needs at least one key column")
	}
	request := &mergeRequest{options: orDefault(opts), keys: keys, now: time.Now(), clauses: []Clause{MatchedUpdateAll(), NotMatchedInsertAll()}}
	request.options.UniqueKeys = true
	return request.run(ctx, table, source)
}

// equalKeys returns the join of an upsert. It matches nulls in order to notice them.
func equalKeys(table schema.Schema, keys []string) (*expr.Expr, error) {
	equalities := make([]string, len(keys))
	for i, key := range keys {
		path, err := meta.ResolveText(table, key)
		if err != nil {
			return nil, err
		}
		equalities[i] = fmt.Sprintf("t.%s <=> s.%[1]s", meta.QuotedPath(schema.Schema(path).Names()))
	}
	return expr.Parse(strings.Join(equalities, " AND "))
}

// checkNullKey is told of a source row whose key is also that of another row.
func (m *merge) checkNullKey(keys keyRows, row int) error {
	if m.keys == nil || !keys.hasNull(row) {
		return nil
	}
	return errs.New(ErrAmbiguous, "the key %s is not new, and has a null: join on the predicate %q to make it match, or on %q to insert every such row",
		keys.describe(row), m.on, strings.ReplaceAll(m.on.String(), " <=> ", " = "))
}

// checkKeysGiven refuses a row that leaves its key for the table to fill in, as
// the key would match nothing, and each repeat would insert the row again.
func (m *merge) checkKeysGiven(table schema.Schema) error {
	if !m.source.hasGaps {
		return nil
	}
	bits := absent.Bits(m.source.columns, 0)
	for b, err := range m.source.blocks(len(m.source.columns)) {
		if err != nil {
			return err
		}
		marks := b.Columns[len(m.source.columns)]
		isLacked := func(column int) bool { return len(absent.Rows(marks, bits[column])) > 0 }
		for _, key := range m.join.keys {
			field := table[key.target.Columns()[0]]
			if (meta.IsComputed(field) || meta.HasDefault(field)) && slices.ContainsFunc(key.source.Columns(), isLacked) {
				return fmt.Errorf("a source row does not give the key column %s, which the table would fill in, so the row could never match: "+
					"give the key in every row, or append such rows", schema.QuoteName(field.Name))
			}
		}
	}
	return nil
}

func ambiguous(keys keyRows, row int) error {
	return fmt.Errorf("%w, the one with %s: keep one source row for each key", ErrAmbiguous, keys.describe(row))
}

// checkSparesHistory refuses an upsert that would rewrite every row of a key's history.
func (r *mergeRequest) checkSparesHistory(table schema.Schema) error {
	isUpsert := r.options.UniqueKeys && slices.ContainsFunc(r.clauses, func(c Clause) bool { return c.all && c.action != inserts })
	if !isUpsert || !keepsHistory(table) {
		return nil
	}
	for _, name := range slices.Concat(r.keys, slices.Concat(r.on.Names()...)) {
		if name = strings.ToLower(meta.UnquoteName(name)); name == validFrom || name == validTo {
			return nil
		}
	}
	return fmt.Errorf("the table keeps history, in %s and %s, which an upsert would rewrite: give --sequence-by and --keep-history "+
		"(ApplyChanges in Go), or join on %[1]s too", validFrom, validTo)
}
