package dml

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// reversal deletes rows by their positions, and inserts rows of old files again.
type reversal struct {
	// filtered matches no row.
	*filtered
	span
	// reader reads under the definition of the version that was planned on.
	reader rowdiff.Reader
	// storedUnder is the definition that the returning rows last met.
	storedUnder *meta.Table

	// going holds the positions to delete in each of files.
	going map[*actions.Add]*roaring64.Bitmap
	files []*actions.Add
	// returning is the rows to insert, and returningWithin a filter that they pass, or nil if there are none.
	returning       []scan.File
	returningWithin *prune.Filter
	returned        *output
	// keyed is the rows whose keys must not have been written since. CapturedKey is that of the commits to take back.
	keyed       []scan.File
	capturedKey mergeKey
	// laterWriters holds the last version that each application has written since.
	laterWriters map[string]int64
}

// goesWhole reports whether the log shows that a file has no other rows.
func (r *reversal) goesWhole(file *actions.Add) bool {
	rows, counted := scan.LiveRows(file)
	return counted && uint64(rows) == r.going[file].GetCardinality()
}

func (r *reversal) needsChanges() bool {
	return slices.ContainsFunc(r.files, func(file *actions.Add) bool { return file.DeletionVector != nil || !r.goesWhole(file) })
}

func (r *reversal) search(ctx context.Context, tx *commit.Txn, files []*target, out *output) error {
	var unsettled []scan.File
	for _, file := range files {
		if positions := r.going[file.Add]; out.changes == nil && r.goesWhole(file.Add) {
			file.whole, file.deleted = true, int64(positions.GetCardinality())
		} else {
			unsettled = append(unsettled, scan.File{Add: file.Add, Only: positions, Tag: file})
		}
	}
	rules := []*rule{r.rule}
	e := newEditor(tx, out, rules, nil)
	return e.scan(ctx, scan.Options{}, unsettled, func(file *target, rows rowSet) error { return e.edit(file, rules, rows) })
}

func (r *reversal) inserts(ctx context.Context, tx *commit.Txn, _ []*target) (*output, error) {
	if r.returned != nil || len(r.returning) == 0 {
		return r.returned, nil
	}
	var hidden schema.Schema
	if r.reader.RowIDs {
		hidden = rewrite.Hidden(tx.Table)
	}
	out := newOutput(ctx, tx, hidden, r.needsChanges())
	r.returned = out
	for _, file := range r.returning {
		if err := out.stage.CopyFrom(ctx, file.Add); err != nil {
			return nil, err
		}
	}
	err := r.eachReturning(ctx, func(batch scan.Batch) error {
		if err := out.from(batch.File.Add); err != nil {
			return err
		}
		// A row comes back with its id, and gets the new file's commit version.
		if hidden != nil {
			batch.Columns = append(batch.Columns, values.Repeat(hidden[1].Type, nil, batch.Rows))
		}
		return out.insert(batch.Columns, batch.Rows)
	})
	if err != nil {
		return nil, err
	}
	return out, out.close()
}

// eachReturning holds the rows to the rules that the table has now.
func (r *reversal) eachReturning(ctx context.Context, use func(scan.Batch) error) error {
	checker, err := write.NewChecker(r.reader.Snapshot.Table)
	if err != nil {
		return err
	}
	checker.TrustRulesOf(r.storedUnder)
	for batch, err := range r.reader.Read(ctx, r.returning) {
		if err != nil {
			return err
		}
		if err := checker.Check(batch.Columns[:len(r.reader.Columns)], batch.Rows); err != nil {
			return fmt.Errorf("a row that it would bring back no longer fits the table: %w", err)
		}
		if err := use(batch); err != nil {
			return err
		}
	}
	return nil
}

// count returns the numbers of rows that carrying out the plan would give.
func (r *reversal) count(ctx context.Context) (Result, error) {
	result := Result{Version: r.reader.Snapshot.Version}
	for _, positions := range r.going {
		result.RowsDeleted += int64(positions.GetCardinality())
	}
	err := r.eachReturning(ctx, func(batch scan.Batch) error {
		result.RowsInserted += int64(batch.Rows)
		return nil
	})
	return result, err
}

func (r *reversal) describe(tx *commit.Txn, result Result, vectors vectorCounts) {
	r.filtered.describe(tx, result, vectors)
	tx.Parameters = map[string]string{firstParameter: strconv.FormatInt(r.first, 10), lastParameter: strconv.FormatInt(r.last, 10)}
	tx.Metrics["numInsertedRows"] = result.RowsInserted
}

func (r *reversal) discard(ctx context.Context) { r.returned.discard(ctx) }
