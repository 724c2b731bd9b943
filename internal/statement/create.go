package statement

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/statement/catalog"
	"github.com/delta/delta/internal/table/meta"
)

func (r *run) create(ctx context.Context, s *parse.Create) (*Result, error) {
	if err := r.nameLocation(s); err != nil {
		return nil, err
	}
	table, err := r.catalog.OpenToCreate(ctx, s.Target())
	if err != nil {
		return nil, err
	}
	onlyNames := s.Location != "" && !s.Replaces && s.Columns == nil && s.Query == nil && s.PartitionBy == nil && s.ClusterBy == nil && len(s.Properties) == 0 && s.Comment == ""
	switch exists := table.Snapshot.Exists(); {
	case exists && (s.IfNotExists || onlyNames):
		return reportRows(ctx, 0, dml.Result{Version: table.Snapshot.Version}), nil
	case exists && !s.Replaces:
		return nil, fmt.Errorf("%w at %s: say IF NOT EXISTS to keep it, or CREATE OR REPLACE", errs.ErrTableExists, table.Handle.URL())
	case !exists && s.MustExist:
		return nil, fmt.Errorf("%w at %s: say CREATE OR REPLACE", errs.ErrNoTable, table.Handle.URL())
	case s.Columns == nil && s.Query == nil:
		return nil, invalid("a new table needs a list of columns, or AS SELECT")
	}
	result, err := r.untilCommitted(ctx, table, func() (*Result, error) { return r.define(ctx, s, table) })
	if errors.Is(err, errs.ErrTableExists) && s.IfNotExists {
		// Another writer has just made it.
		if err = r.catalog.Restart(ctx); err == nil {
			result = reportRows(ctx, 0, dml.Result{Version: table.Snapshot.Version})
		}
	}
	return result, err
}

// nameLocation makes the table's name stand for its LOCATION, also in later statements with the same options.
func (r *run) nameLocation(s *parse.Create) error {
	if s.Location == "" {
		return nil
	}
	if _, err := r.catalog.Locate(&parse.Table{Path: s.Location}); err != nil {
		return err
	}
	if name := s.Target().Name; len(name) == 3 {
		return invalid("the catalog says where %s goes: leave LOCATION out, or create the table by its path and then register it", meta.QuotedPath(name))
	}
	if s.Target().Name != nil {
		return r.Catalog.Names.Add(strings.Join(s.Target().Name, "."), s.Location)
	} else if s.Target().Path != s.Location {
		return invalid("the table has a path and another LOCATION: leave one out")
	}
	return nil
}

func pathNames(paths [][]string) (names []string) {
	for _, path := range paths {
		names = append(names, meta.QuotedPath(path))
	}
	return names
}

// commentProperty is how Spark also lets a table's comment be set.
const commentProperty = "comment"

func (r *run) define(ctx context.Context, s *parse.Create, table *catalog.Table) (*Result, error) {
	definition := engine.Definition{
		Schema: s.Columns, PartitionBy: s.PartitionBy, ClusterBy: pathNames(s.ClusterBy), Properties: maps.Clone(s.Properties), Description: s.Comment,
	}
	if comment, given := s.Properties[commentProperty]; given && s.Comment == "" {
		definition.Description = comment
		delete(definition.Properties, commentProperty)
	}
	operation := "CREATE TABLE"
	if s.MustExist {
		operation = "REPLACE TABLE"
	} else if s.Replaces {
		operation = "CREATE OR REPLACE TABLE"
	}
	var rows array.RecordReader
	if s.Query != nil {
		selected, err := r.firstRows(ctx, s.Query, table)
		if err != nil {
			return nil, err
		}
		defer selected.Release()
		rows, definition.Schema, operation = selected, meta.FromInput(selected.Columns()), operation+" AS SELECT"
	}
	done, err := r.counted(ctx, table, true, func() (deltalog.Commit, error) {
		done, err := (*engine.Table)(table.Given()).Define(ctx, definition, rows, operation, engine.WriteOptions{DryRun: r.DryRun})
		return deltalog.Commit(done), err
	})
	if err != nil {
		return nil, err
	}
	return reportRows(ctx, done.RowsInserted, done), nil
}

// firstRows starts the query that a table is made from, and keeps a new table as private as what that reads.
func (r *run) firstRows(ctx context.Context, query *parse.Query, table *catalog.Table) (*deltalog.Scanner, error) {
	q, err := r.plan(ctx, query)
	if err != nil {
		return nil, err
	}
	if err := q.Schema.Validate(); err != nil {
		return nil, invalid("%w: name the query's columns with AS", err)
	}
	if err := r.checkInputsAreMeant(table); err != nil {
		return nil, err
	}
	if !table.Snapshot.Exists() {
		limit, err := r.catalog.Limit(ctx)
		if err != nil {
			return nil, err
		}
		table.Snapshot.Log.KeepWithin(limit)
	}
	return r.start(ctx, q), nil
}
