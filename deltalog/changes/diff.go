package changes

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/log/state"
)

// DiffOptions adjusts Diff. Nil means the defaults.
type DiffOptions struct {
	Options
	// On names key columns. If one deleted row and one inserted row have a key, they
	// come as an update_preimage and, right after it, an update_postimage.
	On []string
}

// Diff returns the rows that two versions of a table differ by, with the later
// one's columns and then _change_type. It needs no change data feed, and reads only
// the files that the versions do not share. A row that has only moved is left out,
// and one that is there twice counts twice. Deletes come before inserts.
func Diff(ctx context.Context, from, to *deltalog.Snapshot, opts *DiffOptions) (_ *deltalog.Scanner, err error) {
	defer errs.Recover(&err)
	if opts == nil {
		opts = &DiffOptions{}
	}
	before, after := (*engine.Snapshot)(from).State(), (*engine.Snapshot)(to).State()
	if before.Metadata.ID != after.Metadata.ID || before.Log.Store.URL() != after.Log.Store.URL() {
		return nil, errors.New("the two snapshots belong to different tables")
	}
	if before.Version > after.Version {
		return nil, fmt.Errorf("the comparison starts at version %d, after its end at %d", before.Version, after.Version)
	}
	where, err := engine.Expr(opts.Where).At(time.Now())
	if err != nil {
		return nil, err
	}
	replaced, err := replacementBetween(ctx, before, after)
	if err != nil {
		return nil, err
	}
	own, label := after.Schema, typeColumn
	if replaced != nil {
		if own = replaced.columns; len(opts.On) > 0 {
			return nil, fmt.Errorf("version %d replaced the table's columns or partitioning, so rows cannot be paired across it: compare without key columns",
				replaced.commit.Version)
		}
	}
	for own.Index(label.Name) >= 0 {
		label.Name = "_" + label.Name
	}
	out, err := newOutput(after.Schema, append(slices.Clip(own), label), opts.On, where)
	if err != nil {
		return nil, err
	}
	change, err := rowdiff.Between(ctx, before, after)
	if err != nil {
		return nil, err
	}
	files := origin{}.mark(change)
	scanner := engine.NewScanner(ctx, out.columns, func(ctx context.Context) iter.Seq2[engine.Rows, error] {
		if replaced == nil {
			return out.label(out.compare(ctx, after, parallel.Slice(files)))
		}
		gone, come := parallel.Slice(files[:len(change.Before)]), parallel.Slice(files[len(change.Before):])
		return out.label(replaced.read(ctx, gone, out.early, out.compare(ctx, after, come)))
	})
	return (*deltalog.Scanner)(scanner), nil
}

// replacementBetween returns nil if the rows of one version can be read with the columns of a later one.
func replacementBetween(ctx context.Context, before, after *state.Snapshot) (*replacement, error) {
	if rowdiff.Keeps(before.Table, after.Table) {
		return nil, nil
	}
	table := before.Table
	for commit, err := range after.Commits(ctx, before.Version+1) {
		if err != nil {
			return nil, err
		}
		next, err := rowdiff.Redefined(table, commit)
		if err != nil {
			return nil, err
		}
		if rowdiff.Replaces(commit, table, next) {
			return newReplacement(commit, before, after), nil
		}
		table = next
	}
	return nil, nil
}
