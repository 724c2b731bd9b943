// Package view lists the other formats in which a table can show its files.
package view

import (
	"context"
	"slices"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine/symlink"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/logstore"
)

// View describes a table's data files in another format. It lies beside the log, and
// can be deleted without harm. Any number of updates, in any processes, may race.
type View interface {
	// Name is for messages.
	Name() string
	// Dir is the folder below the table's root that holds all its files. Vacuum leaves it alone.
	Dir() string
	// Wanted reports whether a table's properties ask for the view.
	Wanted(table *meta.Table) bool
	// Update makes the view describe a version, or a later one.
	Update(ctx context.Context, committed *state.Snapshot) error
	// Forget deletes all that describes a version before the kept one, whether or not
	// the view is still wanted. It returns the files in its folder that it knows nothing of.
	Forget(ctx context.Context, kept *state.Snapshot) (unknown []string, err error)
}

// Versioned is a view that records which version it describes.
type Versioned interface {
	// Shown returns that version, or -1 if there is none.
	Shown(ctx context.Context, store logstore.Store) (int64, error)
}

// IcebergDir is where Iceberg readers look for metadata.
const IcebergDir = "metadata"

// Iceberg is what the engine knows of that view without linking its package. The
// package embeds it, and adds Update and Forget.
type Iceberg struct{}

func (Iceberg) Name() string                  { return "Iceberg metadata" }
func (Iceberg) Dir() string                   { return IcebergDir }
func (Iceberg) Wanted(table *meta.Table) bool { return table.SharedWithIceberg() }

// unlinkedIceberg stands in for the view until its package is imported.
type unlinkedIceberg struct{ Iceberg }

func (unlinkedIceberg) Update(context.Context, *state.Snapshot) error { return errNoIceberg }

func (unlinkedIceberg) Forget(ctx context.Context, kept *state.Snapshot) (unknown []string, _ error) {
	for object, err := range kept.Log.Store.List(ctx, logstore.ListOptions{Dir: IcebergDir, Recursive: true}) {
		if err != nil {
			return nil, err
		}
		unknown = append(unknown, object.Name)
	}
	return unknown, nil
}

var errNoIceberg = errs.New(errs.ErrUnsupported, "the table is shared with Iceberg readers, who would not see this commit: "+
	"add import _ %q to the program, or set Options.Background.NoViews if another one calls iceberg.Sync",
	"github.com/delta/delta/deltalog/iceberg")

var views = []View{symlink.View{}, unlinkedIceberg{}}

// Link puts a view in the place of its stand-in. It must be called from an init function.
func Link(linked View) {
	views[slices.IndexFunc(views, func(v View) bool { return v.Name() == linked.Name() })] = linked
}

// All returns every view, linked or not.
func All() []View { return slices.Clone(views) }

// CheckLinked refuses a table that wants a view which this program cannot write.
func CheckLinked(table *meta.Table) error {
	for _, v := range views {
		if _, unlinked := v.(unlinkedIceberg); unlinked && v.Wanted(table) {
			return errNoIceberg
		}
	}
	return nil
}

// OwnsDir reports whether a folder below a table's root is a view's.
func OwnsDir(name string) bool {
	return slices.ContainsFunc(views, func(v View) bool { return v.Dir() == name })
}
