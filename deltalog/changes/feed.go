package changes

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/casts"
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
	skipped bool
	// current asks for all the rows of the one version, in place of its changes.
	current bool
	// replaced is nil unless the first commit replaced the layout.
	replaced *replacement
}

// origin says where the rows of a file come from.
type origin struct {
	version, micros int64
	// changeType is empty for a cdc file, whose rows say it themselves.
	changeType string
}

func (f *feed) open(ctx context.Context) (*deltalog.Scanner, error) {
	rows, err := f.newScan()
	if err != nil {
		return nil, err
	}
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
	} else if f.skipped, err = f.passesOver(ctx); err != nil {
		return nil, err
	} else if f.skipped {
		files = func(context.Context) iter.Seq2[scan.File, error] { return parallel.Slice[scan.File](nil) }
	}
	if f.replaced, err = f.findReplacement(ctx); err != nil {
		return nil, err
	}
	own := f.end.Schema
	if f.replaced != nil {
		own = f.replaced.columns
	}
	columns := slices.Concat(own, feedColumns)
	scanner := engine.NewScanner(ctx, columns, func(ctx context.Context) iter.Seq2[engine.Rows, error] {
		batches := rows.Read(ctx, files(ctx))
		if f.replaced != nil {
			batches = f.replaced.read(ctx, f, batches)
		}
		return watchErasure(ctx, f, labelled(batches))
	})
	return (*deltalog.Scanner)(scanner), nil
}

func (f *feed) newScan() (*scan.Scan, error) {
	if err := slices.Concat(f.end.Schema, feedColumns).Validate(); err != nil {
		return nil, fmt.Errorf("the table has a column that its changes need the name of: %w", err)
	}
	return scan.New(f.end, scan.Options{Columns: append(slices.Clip(f.end.Schema), typeColumn), Where: f.where})
}

// passesOver decides on a followed commit that removes data without a feed. Its
// adds may repeat old rows, so they cannot pass for inserts.
func (f *feed) passesOver(ctx context.Context) (bool, error) {
	if f.tailing == nil || f.end.Properties.Bool(property.ChangeDataFeed) {
		return false, nil
	}
	commits, err := parallel.Collect(f.end.Commits(ctx, f.from))
	if err != nil || !slices.ContainsFunc(commits[0].Actions, removesData) {
		return false, err
	}
	if !f.tailing.SkipRemovals {
		return false, fmt.Errorf("%w at version %d, and without %s there is no telling which rows changed: skip such commits, or read the table afresh",
			ErrRemoval, f.from, property.ChangeDataFeed)
	}
	return true, nil
}

func labelled(batches iter.Seq2[scan.Batch, error]) iter.Seq2[engine.Rows, error] {
	return parallel.Generate(func(emit func(engine.Rows) bool) error {
		for batch, err := range batches {
			if err != nil {
				return err
			}
			from, columns := batch.File.Tag.(origin), batch.Columns
			if from.changeType != "" {
				columns[len(columns)-1] = values.Repeat(typeColumn.Type, from.changeType, batch.Rows)
			} else if columns[len(columns)-1].NullN() > 0 {
				return errs.Mark(errs.ErrDamagedFile,
					errs.New(errs.ErrCorrupt, "the change file %s of version %d has a row without %s", batch.File.Path, from.version, typeColumn.Name))
			}
			columns = append(columns, values.Repeat(versionColumn.Type, from.version, batch.Rows), values.Repeat(timeColumn.Type, from.micros, batch.Rows))
			if !emit(engine.Rows{Columns: columns, Len: batch.Rows}) {
				break
			}
		}
		return nil
	})
}

// check refuses a version whose changes cannot be told under the last version's schema.
func (f *feed) check(version int64, table *meta.Table) error {
	if !table.Properties.Bool(property.ChangeDataFeed) && f.tailing == nil {
		return fmt.Errorf("%w at version %d: only commits made while %s is true have changes to read", ErrNoFeed, version, property.ChangeDataFeed)
	}
	if !f.keepsLayout(table) {
		return fmt.Errorf("the table's columns or partitioning were dropped or replaced between versions %d and %d: end one range before that commit, and start the next with it",
			version, f.end.Version)
	}
	return nil
}

func (f *feed) keepsLayout(table *meta.Table) bool {
	partitions := func(t *meta.Table) (names []string) {
		for _, position := range t.Partitions {
			names = append(names, t.PhysicalName(t.Schema[position]))
		}
		return names
	}
	before, after := schema.Type{Kind: schema.Struct, Fields: table.OpenSchema()}, schema.Type{Kind: schema.Struct, Fields: f.end.Schema}
	return slices.Equal(partitions(table), partitions(f.end.Table)) && f.keeps(table, before, after)
}

// keeps reports whether the last version's type shows all that an earlier one held.
func (f *feed) keeps(earlier *meta.Table, before, after schema.Type) bool {
	switch {
	case before.Kind != after.Kind || before.Kind < schema.Array:
		return before.Kind == schema.Void || before.Equal(after) || casts.Widen.Allows(before, after)
	case before.Kind != schema.Struct:
		return f.keeps(earlier, *before.Elem, *after.Elem) && (before.Key == nil || f.keeps(earlier, *before.Key, *after.Key))
	}
	for _, field := range before.Fields {
		i := slices.IndexFunc(after.Fields, func(later schema.Field) bool {
			return strings.EqualFold(f.end.PhysicalName(later), earlier.PhysicalName(field))
		})
		if i < 0 || !f.keeps(earlier, field.Type, after.Fields[i].Type) {
			return false
		}
	}
	return true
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
	protocol, metadata, redefines := table.Protocol, table.Metadata, false
	for _, action := range commit.Actions {
		if action.Protocol != nil {
			protocol, redefines = *action.Protocol, true
		} else if action.Metadata != nil {
			metadata, redefines = *action.Metadata, true
		}
	}
	if !redefines {
		return table, nil
	}
	table, err := meta.New(protocol, metadata)
	if err != nil {
		return nil, fmt.Errorf("version %d: %w", commit.Version, err)
	}
	return table, f.check(commit.Version, table)
}

func removesData(action actions.Action) bool { return action.Remove != nil && action.Remove.DataChange }
