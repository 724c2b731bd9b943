// Package catalog finds tables by name. Each kind of catalog has a package below this
// one, so that a program links only those that it imports; [Directory] needs no server.
//
//	lake, err := catalog.Directory(ctx, "s3://lake")
//	table, err := catalog.Open(ctx, lake, catalog.Name{Schema: "sales", Table: "orders"}, nil)
package catalog

import (
	"context"
	"errors"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/logstore"
)

// Catalog gives names to Delta tables. It is safe for concurrent use. Names match in any
// letter case, and a denial is an fs.ErrPermission that says what is missing.
// Package catalogtest holds every implementation to what is said here.
//
// Programs mostly call the functions of this package, which are built on these methods.
type Catalog interface {
	// Schemas returns their names, in no order.
	Schemas(ctx context.Context) ([]string, error)

	// Tables returns the names of a schema's Delta tables, in no order, or ErrNoSchema.
	Tables(ctx context.Context, schema string) ([]string, error)

	// Find fails with deltalog.ErrNoTable if the name or its schema is missing, and
	// with deltalog.ErrUnsupported if the name is that of something other than a Delta table.
	Find(ctx context.Context, name Name) (Entry, error)

	// Place returns where a new table of that name goes, or ErrNoSchema. It adds no name. A
	// managed table gets its name with its first commit, and any other must be given to Add.
	Place(ctx context.Context, name Name) (Entry, error)

	// Add makes a name stand for the table at a location, of which it is shown a version.
	// That may be a first version which is about to be committed. If the name stands for
	// that location already, Add does nothing; if for another, it fails with deltalog.ErrTableExists.
	Add(ctx context.Context, name Name, location string, table *deltalog.Snapshot) error

	// Remove takes a name away, or fails as Find does. It deletes no file, unless the table is managed.
	Remove(ctx context.Context, name Name) error
}

// Entry is what a catalog knows of a table.
type Entry struct {
	// Location is the URL of the table's root.
	Location string
	// Managed says that the catalog owns the table's files, and deletes them with its name.
	Managed bool
	// Store, if not nil, is the only way to the table: with the catalog's credentials, or through its commits.
	Store logstore.Store
	// Update, if not nil, brings what the catalog says of the table up to a version. It is
	// called behind commits, never twice at a time, and should send nothing if nothing has changed.
	Update func(ctx context.Context, table *deltalog.Snapshot) error
}

// ErrNoSchema means that a catalog has no schema of that name. Glue and Hive call it a database, and Iceberg a namespace.
var ErrNoSchema = errors.New("no such schema")
