package state

import (
	"context"
	"errors"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
)

// ErrByPath is for a catalog-managed table that has been reached without its catalog.
var ErrByPath = errs.New(errs.ErrUnsupported, "the table has the feature %s, so only its catalog knows its commits: "+
	"open it by its name, as catalog.schema.table (catalog.Open in Go)", features.CatalogManaged)

func (l *Log) checkWayIn(table *meta.Table) error {
	if l.Manager == nil && table.Has(features.CatalogManaged) {
		return ErrByPath
	}
	return nil
}

// unlessManaged replaces the error for a log that seems to have lost its newest commits,
// if those are merely not published.
func (l *Log) unlessManaged(ctx context.Context, files *listing, lost error) error {
	if _, err := l.load(ctx, files, newest); errors.Is(err, ErrByPath) {
		return err
	}
	return lost
}

// Permit fails with errs.ErrUnsupported if a catalog manages the table, and keeps some maintenance to itself.
func (l *Log) Permit(ctx context.Context, work managed.Maintenance) error {
	if l.Manager == nil {
		return nil
	}
	return l.Manager.Permit(ctx, work)
}

// RefuseIfManaged is for what no catalog-managed table allows.
func (l *Log) RefuseIfManaged(reason string) error {
	if l.Manager == nil {
		return nil
	}
	return errs.New(errs.ErrUnsupported, "the table is catalog-managed, and %s", reason)
}

// storedAs returns the file that holds one of the log, which for a commit that is not published is its staged one.
func (l *Log) storedAs(name string) string {
	if l.Manager == nil {
		return name
	}
	return l.Manager.StoredAs(name)
}
