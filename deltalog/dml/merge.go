package dml

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
)

var targetAliases, sourceAliases = []string{"t", "target"}, []string{"s", "source"}

// ErrAmbiguous means that two source rows would both change one row of the table.
var ErrAmbiguous = errors.New("more than one source row would change the same row")

// MergeOptions adjusts a merge. Nil means the defaults.
type MergeOptions struct {
	Options
	// MergeSchema adds to the table those of the source's columns that a clause sets, and
	// widens types as an append does, even if no row changes.
	MergeSchema bool
	// IgnoreColumns names columns of the source that * leaves out. Beside a *, any
	// other column that the table lacks and the merge does not use is an error.
	IgnoreColumns []string
	// UniqueKeys refuses two source rows that share a key, even a new one, as Upsert
	// does. It has no effect if the join has other conditions on the source.
	UniqueKeys bool
	// MemoryBytes is about how much of the source is held in memory; the default is
	// 256 MiB. A larger source goes to disk, and the keys of the files in reach are
	// read once for each part of it.
	MemoryBytes int64
	// TempDir is where it goes, and new values that wait for their files to be rewritten. Empty is the system's temporary directory.
	TempDir string
}

// Merge joins a source with the table on a condition, such as "t.id = s.id", and
// applies the clauses. It is quick if the condition holds an equality between the
// two; without one, every pair of rows is tried.
func Merge(ctx context.Context, table *deltalog.Table, source array.RecordReader, on deltalog.Expr, clauses []Clause, opts *MergeOptions) (_ Result, err error) {
	defer errs.Recover(&err)
	request := &mergeRequest{options: orDefault(opts), clauses: clauses, now: time.Now()}
	if request.on, err = engine.Expr(on).At(request.now); err != nil {
		return Result{}, err
	} else if request.on == nil {
		return Result{}, errors.New("a merge needs a condition to join on")
	}
	return request.run(ctx, table, source)
}

type mergeRequest struct {
	options MergeOptions
	// on is made of keys, for an upsert.
	on      *expr.Expr
	keys    []string
	clauses []Clause
	now     time.Time
	input   array.RecordReader
	source  source
}

func (r *mergeRequest) run(ctx context.Context, table *deltalog.Table, input array.RecordReader) (_ Result, err error) {
	if err := checkClauses(r.clauses, r.now); err != nil {
		return Result{}, err
	}
	if given, isPaired := input.(*engine.Paired); isPaired {
		return r.runPaired(ctx, table, given)
	}
	scanner, _ := input.(*deltalog.Scanner)
	if input, r.source.columns, err = write.Input(input, (*engine.Table)(table).Fitter(ctx, r.sourceNames()...)); err != nil {
		return Result{}, err
	}
	if r.input = input; scanner != nil {
		restoreCollations(r.source.columns, scanner.Columns())
	}
	defer r.source.close()
	result, err := run(ctx, table, r.options.Options, r.now, func(tx *commit.Txn) (operation, error) { return r.plan(ctx, tx) })
	return result, write.BlameRecord(input, err)
}

// restoreCollations takes from a scanner's own columns what their Arrow types do not say.
func restoreCollations(columns, scanned schema.Schema) {
	for i := range scanned {
		if meta.AnyType(scanned[i:i+1], func(t schema.Type) bool { return t.Collation != "" }) {
			columns[i].Type = scanned[i].Type
		}
	}
}

// merge is a request, bound to a definition of the table.
type merge struct {
	*mergeRequest
	join   *joinCondition
	scopes map[when]scope
	rules  map[when][]*rule
	where  *prune.Filter
	// indexed has the source's keys, for the columns with a record index.
	indexed []*keyindex.Keys

	// inserted holds the rows for the source rows that are not in insertedFor.
	inserted    *output
	insertedFor *roaring64.Bitmap
}

func (r *mergeRequest) plan(ctx context.Context, tx *commit.Txn) (_ *merge, err error) {
	if err := r.checkSparesHistory(tx.Table.Schema); err != nil {
		return nil, err
	}
	if err := evolve(ctx, tx, r.assignedColumns(), r.options.MergeSchema, func() error { return r.load(ctx) }); err != nil {
		return nil, err
	}
	m := &merge{mergeRequest: r, rules: map[when][]*rule{}}
	if err := m.bind(tx); err != nil {
		return nil, err
	}
	if err := cmp.Or(m.checkIgnored(tx.Table.Schema), m.checkAllUsed(tx.Table.Schema), write.CheckWithheld(r.input.Schema(), tx.Table.Schema)); err != nil {
		return nil, err
	}
	if m.needsChanges() {
		if err := tx.CheckMayRemove(); err != nil {
			return nil, err
		}
	}
	if err := r.load(ctx); err != nil {
		return nil, err
	}
	for i := 0; r.source.hasGaps && i < len(m.rules[matched]); i++ {
		m.rules[matched][i].expectGaps()
	}
	if r.options.UniqueKeys && m.join.byKeys && len(m.join.keys) > 0 {
		if err := m.checkKeysGiven(tx.Table.Schema); err != nil {
			return nil, err
		}
		if err := m.checkUniqueKeys(); err != nil {
			return nil, err
		}
	}
	return m, m.findReach(tx)
}

func (r *mergeRequest) load(ctx context.Context) error {
	if r.source.loaded {
		return nil
	}
	return r.source.load(ctx, r.input, r.options.memoryBytes(), r.options.TempDir)
}

func (o MergeOptions) memoryBytes() int64 { return cmp.Or(max(o.MemoryBytes, 0), 256<<20) }

func (m *merge) bind(tx *commit.Txn) (err error) {
	if m.keys != nil {
		if m.on, err = equalKeys(tx.Table.Schema, m.keys); err != nil {
			return err
		}
	}
	m.scopes = m.scopesOn(tx.Table.Schema)
	both := m.scopes[matched].relations
	if m.join, err = newJoinCondition(tx.Table, m.on, both[0], both[1]); err != nil {
		return err
	}
	return m.bindClauses(tx)
}

func (m *merge) scopesOn(table schema.Schema) map[when]scope {
	target := expr.Relation{Aliases: targetAliases, Schema: table}
	source := expr.Relation{Aliases: sourceAliases, Schema: m.source.columns}
	return map[when]scope{
		matched:            {[]expr.Relation{target, source}, source.Schema, len(target.Schema), m.options.IgnoreColumns},
		notMatched:         {[]expr.Relation{source}, source.Schema, 0, m.options.IgnoreColumns},
		notMatchedBySource: {relations: []expr.Relation{target}},
	}
}

func (m *merge) bindClauses(tx *commit.Txn) error {
	for _, clause := range m.clauses {
		bound, err := newRule(tx, clause, m.scopes[clause.when])
		if err != nil {
			return fmt.Errorf("WHEN %s: %w", whenNames[clause.when], err)
		}
		m.rules[clause.when] = append(m.rules[clause.when], bound)
	}
	return nil
}

// assignedColumns returns the source's columns whose names some clause sets.
func (r *mergeRequest) assignedColumns() schema.Schema {
	return slices.DeleteFunc(slices.Clone(r.source.columns), func(field schema.Field) bool {
		for _, clause := range r.clauses {
			for name := range clause.set {
				if column, aliased := cutTargetAlias(name); aliased {
					name = column
				}
				if strings.EqualFold(meta.UnquoteName(name), field.Name) {
					return false
				}
			}
			if clause.all && !(scope{ignored: r.options.IgnoreColumns}).ignores(field.Name) {
				return false
			}
		}
		return true
	})
}

// findReach sets the filter that keeps every file that the merge depends on.
func (m *merge) findReach(tx *commit.Txn) error {
	extents := m.join.newExtents(tx.Read)
	for b, err := range m.source.blocks(m.join.sourceColumns()...) {
		if err != nil {
			return err
		}
		if _, err := m.keysOf(b, extents); err != nil {
			return err
		}
	}
	for i := range extents {
		// Without nulls to match, the quicker ways to look keys up apply.
		m.join.keys[i].nullSafe = m.join.keys[i].nullSafe && extents[i].hasNull
	}
	m.indexed = m.join.indexedKeys(extents)
	reach, err := m.join.reach(extents)
	if err == nil && reach != nil && len(m.rules[notMatchedBySource]) > 0 {
		reach, err = m.orUnmatched(reach.String())
	}
	if err == nil {
		m.where, err = prune.New(tx.Table, reach, targetAliases...)
	}
	return err
}

// orUnmatched widens some predicates by the rows that a NOT MATCHED BY SOURCE clause can reach.
func (m *merge) orUnmatched(predicates ...string) (*expr.Expr, error) {
	for _, r := range m.rules[notMatchedBySource] {
		if r.condition == nil {
			return nil, nil
		}
		predicates = append(predicates, r.condition.Expr().String())
	}
	return expr.Parse("(" + strings.Join(predicates, ") OR (") + ")")
}

func (m *merge) keysOf(b block, extents []extent) (keyRows, error) {
	keys, err := m.join.evaluate(true, b.Columns, b.Len)
	for i := 0; i < len(extents) && err == nil; i++ {
		extents[i].include(keys.columns[i])
	}
	return keys, err
}

func (m *merge) filter() *prune.Filter { return m.where }

func (m *merge) needsChanges() bool {
	return len(m.rules[matched])+len(m.rules[notMatchedBySource]) > 0
}

func (m *merge) discard(ctx context.Context) { m.inserted.discard(ctx) }

func (m *merge) describe(tx *commit.Txn, result Result, vectors vectorCounts) {
	describeMerge(tx, m.on, m.clauses, m.source.rows, result, vectors)
}

func describeMerge(tx *commit.Txn, on *expr.Expr, clauses []Clause, sourceRows int64, result Result, vectors vectorCounts) {
	tx.Operation, tx.Parameters = "MERGE", map[string]string{
		"predicate":                    predicateList(on),
		"matchedPredicates":            describeClauses(clauses, matched),
		"notMatchedPredicates":         describeClauses(clauses, notMatched),
		"notMatchedBySourcePredicates": describeClauses(clauses, notMatchedBySource),
	}
	tx.Metrics = map[string]int64{
		"numSourceRows": sourceRows, "numOutputRows": result.RowsInserted + result.RowsUpdated + result.RowsCopied,
		"numTargetRowsInserted": result.RowsInserted, "numTargetRowsUpdated": result.RowsUpdated,
		"numTargetRowsDeleted": result.RowsDeleted, "numTargetRowsCopied": result.RowsCopied,
		"numTargetFilesAdded": result.FilesAdded, "numTargetFilesRemoved": result.FilesRemoved,
		"numTargetChangeFilesAdded": int64(len(tx.CDC)),
	}
	vectors.record(tx, "numTargetDeletionVectors")
}
