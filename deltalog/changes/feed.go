package changes

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

var (
	typeColumn    = schema.Field{Name: "_change_type", Type: schema.Type{Kind: schema.String}, Nullable: true}
	versionColumn = schema.Field{Name: "_commit_version", Type: schema.Type{Kind: schema.Long}}
	timeColumn    = schema.Field{Name: "_commit_timestamp", Type: schema.Type{Kind: schema.Timestamp}}
	feedColumns   = schema.Schema{typeColumn, versionColumn, timeColumn}
)

// feed reads the changes from one version up to a snapshot.
type feed struct {
	from     int64
	end      *state.Snapshot
	timeline *state.Timeline
	where    *expr.Expr
	// tailing is set for the one commit of a follower, which needs no feed.
	tailing *FollowOptions
	// A followed commit that removes data without a feed is skipped, or else its files are compared.
	skipped, compared bool
	// current asks for all the rows of the one version, in place of its changes.
	current bool
	// replaced is nil unless the first commit replaced the layout.
	replaced *replacement
}

func (f *feed) open(ctx context.Context) (_ *deltalog.Scanner, err error) {
	start := f.end
	if f.from < f.end.Version {
		if start, err = f.end.Log.AtVersion(ctx, f.from); err != nil {
			return nil, err
		}
	}
	if f.from <= f.end.Version {
		if err := f.check(f.from, start.Table); err != nil {
			return nil, err
		}
	}
	files := func(ctx context.Context) iter.Seq2[scan.File, error] { return f.files(ctx, start.Table) }
	if f.current {
		files = f.currentFiles
	} else if err := f.meetRemoval(ctx); err != nil {
		return nil, err
	} else if f.skipped {
		files = func(context.Context) iter.Seq2[scan.File, error] { return parallel.Slice[scan.File](nil) }
	}
	if f.replaced, err = f.findReplacement(ctx); err != nil {
		return nil, err
	}
	out, err := f.plan()
	if err != nil {
		return nil, err
	}
	rows, err := scan.New(f.end, scan.Options{Columns: append(slices.Clip(f.end.Schema), typeColumn), Where: f.where})
	if err != nil {
		return nil, err
	}
	scanner := engine.NewScanner(ctx, out.columns, func(ctx context.Context) iter.Seq2[engine.Rows, error] {
		batches := rows.Read(ctx, files(ctx))
		if f.replaced != nil {
			batches = f.replaced.read(ctx, f.replacedFiles(ctx), f.where, batches)
		} else if f.compared {
			batches = out.compare(ctx, f.end, files(ctx))
		}
		return watchErasure(ctx, f, out.label(batches))
	})
	return (*deltalog.Scanner)(scanner), nil
}

// plan leaves in where only what is tested as the files are read.
func (f *feed) plan() (*output, error) {
	if err := slices.Concat(f.end.Schema, feedColumns).Validate(); err != nil {
		return nil, fmt.Errorf("the table has a column that its changes need the name of: %w", err)
	}
	own := f.end.Schema
	if f.replaced != nil {
		own = f.replaced.columns
	}
	var on []string
	if f.compared && f.replaced == nil {
		on = f.tailing.On
	}
	out, err := newOutput(f.end.Schema, slices.Concat(own, feedColumns), on, f.where)
	if err != nil {
		return nil, err
	}
	out.stamped, f.where = true, out.early
	return out, nil
}

// meetRemoval decides on a followed commit that removes data without a feed. Its
// adds may repeat old rows, so they cannot pass for inserts.
func (f *feed) meetRemoval(ctx context.Context) error {
	if f.tailing == nil || f.end.Properties.Bool(property.ChangeDataFeed) {
		return nil
	}
	commits, err := parallel.Collect(f.end.Commits(ctx, f.from))
	if err != nil || !slices.ContainsFunc(commits[0].Actions, removesData) {
		return err
	}
	if f.skipped, f.compared = f.tailing.SkipRemovals, f.tailing.Diff; !f.skipped && !f.compared {
		return fmt.Errorf("%w at version %d, and without %s nothing records which rows changed: compare the files of such commits, skip them, or read the table afresh",
			ErrRemoval, f.from, property.ChangeDataFeed)
	}
	return nil
}

// check refuses a version whose changes cannot be told under the last version's schema.
func (f *feed) check(version int64, table *meta.Table) error {
	if !table.Properties.Bool(property.ChangeDataFeed) && f.tailing == nil {
		return fmt.Errorf("%w at version %d: only commits made while %s is true have changes to read", ErrNoFeed, version, property.ChangeDataFeed)
	}
	if !rowdiff.Keeps(table, f.end.Table) {
		return fmt.Errorf("the table's columns or partitioning were dropped or replaced between versions %d and %d: end one range before that commit, and start the next with it",
			version, f.end.Version)
	}
	return nil
}

func (f *feed) files(ctx context.Context, table *meta.Table) iter.Seq2[scan.File, error] {
	return parallel.Generate(func(emit func(scan.File) bool) error {
		for commit, err := range f.end.Commits(ctx, f.from) {
			if err == nil {
				table, err = f.follow(table, commit)
			}
			var files []scan.File
			if err == nil {
				files, err = f.filesOf(ctx, commit)
			}
			if err != nil {
				return err
			}
			for _, file := range files {
				if !f.replaced.deleted(file) && !emit(file) {
					return nil
				}
			}
		}
		return nil
	})
}

// follow returns the definition that a commit leaves.
func (f *feed) follow(table *meta.Table, commit state.Commit) (*meta.Table, error) {
	next, err := rowdiff.Redefined(table, commit)
	if err != nil || next == table {
		return next, err
	}
	return next, f.check(commit.Version, next)
}

func removesData(action actions.Action) bool { return action.Remove != nil && action.Remove.DataChange }
