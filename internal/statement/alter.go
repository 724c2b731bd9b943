package statement

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/statement/catalog"
	"github.com/delta/delta/internal/table/meta"
)

func (r *run) alter(ctx context.Context, s *parse.Alter, table *catalog.Table) (*Result, error) {
	if r.DryRun {
		return nil, errors.New("of ALTER TABLE, only DROP FEATURE has a dry run")
	}
	var changes []alter.Change
	for _, step := range s.Steps {
		if !step.IfExists || exists(step, table.Snapshot.Table) {
			changes = append(changes, changesFor(step)...)
		}
	}
	done, err := alter.Apply(ctx, table.Handle, changes, &alter.Options{Rewrite: r.Rewrite})
	if err != nil {
		return nil, err
	}
	return report(ctx, "version BIGINT, committed BOOLEAN", done.Version, done.Committed), nil
}

// exists reports whether a table may have what a step drops. What lies within an array or a map is left to the step.
func exists(step parse.Alteration, table *meta.Table) bool {
	if step.Kind == parse.DropConstraint {
		return slices.ContainsFunc(slices.Collect(maps.Keys(table.Properties.Constraints())), func(name string) bool { return strings.EqualFold(name, step.Name) })
	}
	fields := table.Schema
	for _, name := range step.Column {
		position := fields.Index(name)
		if position < 0 || fields[position].Type.Elem != nil {
			return position >= 0
		}
		fields = fields[position].Type.Fields
	}
	return true
}

func changesFor(step parse.Alteration) []alter.Change {
	comment, hasComment := step.Properties[commentProperty]
	if !hasComment {
		return []alter.Change{changeFor(step)}
	}
	step.Properties = maps.Clone(step.Properties)
	delete(step.Properties, commentProperty)
	return []alter.Change{changeFor(step), alter.SetComment(comment)}
}

func changeFor(step parse.Alteration) alter.Change {
	switch step.Kind {
	case parse.SetComment:
		return alter.SetComment(step.Text)
	case parse.SetProperties:
		return alter.SetProperties(step.Properties)
	case parse.UnsetProperty:
		return alter.UnsetProperties(step.Name)
	case parse.AddConstraint:
		return alter.AddConstraint(step.Name, step.Text)
	case parse.DropConstraint:
		return alter.DropConstraint(step.Name)
	case parse.ClusterBy:
		return alter.ClusterBy(pathNames(step.ClusterBy)...)
	case parse.AddColumn:
		return alter.AddColumns(meta.PathName(step.Column[:len(step.Column)-1]), step.Field)
	}
	return columnChangeFor(step, meta.QuotedPath(step.Column))
}

func columnChangeFor(step parse.Alteration, column string) alter.Change {
	switch step.Kind {
	case parse.RenameColumn:
		return alter.RenameColumn(column, step.Name)
	case parse.DropColumn:
		return alter.DropColumns(column)
	case parse.MoveColumn:
		return alter.MoveColumn(column, step.Name)
	case parse.SetType:
		return alter.SetType(column, step.Field.Type)
	case parse.SetNotNull:
		return alter.SetNotNull(column)
	case parse.DropNotNull:
		return alter.DropNotNull(column)
	case parse.SetDefault:
		return alter.SetDefault(column, step.Text)
	case parse.DropDefault:
		return alter.DropDefault(column)
	}
	return alter.SetColumnComment(column, step.Text)
}

func (r *run) dropFeature(ctx context.Context, s *parse.DropFeature, table *catalog.Table) (*Result, error) {
	done, err := alter.DropFeature(ctx, table.Handle, s.Feature, &alter.DropFeatureOptions{TruncateHistory: s.TruncateHistory, DryRun: r.DryRun})
	if err != nil && strings.Contains(err.Error(), "--truncate-history") {
		return nil, fmt.Errorf("%w; in SQL, that flag is TRUNCATE HISTORY after the feature's name", err)
	} else if err != nil && strings.Contains(err.Error(), "alter drop-constraint") {
		return nil, fmt.Errorf("%w; in SQL, that is ALTER TABLE ... DROP CONSTRAINT name", err)
	} else if err != nil {
		return nil, err
	}
	return report(ctx, "feature STRING, dropped BOOLEAN, num_rewritten_files BIGINT, version BIGINT, committed BOOLEAN",
		done.Feature, done.Dropped, done.FilesRewritten, done.Version, done.Dropped && !r.DryRun), nil
}
