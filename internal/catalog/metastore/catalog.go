// Package metastore is what Glue and the Hive Metastore have in common: the entry by which
// Spark, Athena and Trino know a Delta table, and a catalog made of such entries.
package metastore

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
)

// Service is a metastore's calls. It is given names in lower case.
type Service interface {
	Schemas(ctx context.Context) ([]string, error)
	// SchemaLocation returns "" if the schema has none, or catalog.ErrNoSchema.
	SchemaLocation(ctx context.Context, schema string) (string, error)
	// Each visits all entries of a schema, or fails with catalog.ErrNoSchema.
	Each(ctx context.Context, schema string, visit func(table string, record Record)) error
	// Get fails with errs.ErrNoTable.
	Get(ctx context.Context, name catalog.Name) (Record, error)
	// Create may fail with ErrUnfit or catalog.ErrNoSchema.
	Create(ctx context.Context, name catalog.Name, record Record) error
	// Delete deletes no file, whatever the entry says.
	Delete(ctx context.Context, name catalog.Name) error
}

var (
	// ErrUnfit marks a refusal that may be for an entry's columns.
	ErrUnfit = errors.New("the metastore cannot hold the entry")
	// ErrChanged marks a refusal to replace an entry that has changed since it was read.
	ErrChanged = errors.New("the entry has changed")
)

// New returns the catalog of a service. The warehouse may be empty.
func New(service Service, style Style, warehouse string) (catalog.Catalog, error) {
	if warehouse != "" && (!storeio.IsAbsolute(warehouse) || redact.HoldsSecret(warehouse)) {
		return nil, errors.New("the warehouse must be an absolute path, or a URL without credentials")
	}
	return &metastore{service, style, warehouse}, nil
}

// metastore calls no table managed, not even a MANAGED_TABLE. Glue never deletes files, and Hive
// only if asked to. So any table can be unregistered, and files go only after the checks of a purge.
type metastore struct {
	service   Service
	style     Style
	warehouse string
}

func lower(name catalog.Name) catalog.Name {
	return catalog.Name{Schema: strings.ToLower(name.Schema), Table: strings.ToLower(name.Table)}
}

func stateOf(table *deltalog.Snapshot) *state.Snapshot { return (*engine.Snapshot)(table).State() }

func (m *metastore) Schemas(ctx context.Context) ([]string, error) { return m.service.Schemas(ctx) }

func (m *metastore) Tables(ctx context.Context, schema string) (tables []string, _ error) {
	err := m.service.Each(ctx, strings.ToLower(schema), func(table string, record Record) {
		if record.otherKind() == "" {
			tables = append(tables, table)
		}
	})
	if err != nil {
		return nil, err
	}
	return tables, nil
}

func (m *metastore) getDelta(ctx context.Context, name catalog.Name) (Record, error) {
	record, err := m.service.Get(ctx, name)
	if err == nil && record.otherKind() != "" {
		err = errs.New(errs.ErrUnsupported, "%s is %s, not a Delta table", name, record.otherKind())
	}
	return record, err
}

func (m *metastore) Find(ctx context.Context, name catalog.Name) (catalog.Entry, error) {
	name = lower(name)
	record, err := m.getDelta(ctx, name)
	if err != nil {
		return catalog.Entry{}, err
	}
	if record.root() == "" {
		return catalog.Entry{}, fmt.Errorf("the entry of %s does not say where the table is: set its serde parameter %s", name, pathKey)
	}
	location, err := usable(record.root(), name)
	if err != nil {
		return catalog.Entry{}, err
	}
	return m.entry(name, location, &record), nil
}

func (m *metastore) entry(name catalog.Name, location string, found *Record) catalog.Entry {
	f := &follower{metastore: m, name: name, location: location, found: found}
	return catalog.Entry{Location: location, Update: f.update}
}

func (m *metastore) Place(ctx context.Context, name catalog.Name) (catalog.Entry, error) {
	if err := name.Check(); err != nil {
		return catalog.Entry{}, err
	}
	name = lower(name)
	parent, err := m.service.SchemaLocation(ctx, name.Schema)
	switch {
	case err != nil:
		return catalog.Entry{}, err
	case parent == "" && m.warehouse == "":
		return catalog.Entry{}, fmt.Errorf("the schema %s has no location for new tables: give it one, or set the catalog's warehouse", name.Schema)
	case parent == "":
		parent = strings.TrimRight(toHadoop(m.warehouse), "/") + "/" + name.Schema + ".db"
	}
	if parent, err = usable(parent, "the schema "+name.Schema); err != nil {
		return catalog.Entry{}, err
	}
	return m.entry(name, strings.TrimRight(parent, "/")+"/"+name.Table, nil), nil
}

func (m *metastore) Add(ctx context.Context, name catalog.Name, location string, table *deltalog.Snapshot) error {
	name = lower(name)
	if m.style.MakesFolder {
		release, err := holdFolder(ctx, stateOf(table))
		if err != nil {
			return err
		}
		defer release()
	}
	failure := m.style.write(m.style.newRecord(location), stateOf(table), func(next Record) error {
		return m.service.Create(ctx, name, next)
	})
	if failure == nil || errors.Is(failure, catalog.ErrNoSchema) {
		return failure
	}
	// Only the entry can tell: a reply may be lost, and Hive reports a lost race as a fault of its database.
	record, err := m.service.Get(ctx, name)
	switch {
	case err != nil:
		return failure
	case record.otherKind() != "":
		return errs.New(errs.ErrTableExists, "%s is %s", name, record.otherKind())
	case !record.isAt(location):
		return errs.New(errs.ErrTableExists, "%s stands for the table at %s", name, redact.URL(fromHadoop(record.root())))
	}
	return nil
}

func (m *metastore) Remove(ctx context.Context, name catalog.Name) error {
	name = lower(name)
	record, err := m.getDelta(ctx, name)
	if err != nil {
		return err
	}
	// A purge takes the loss of a name as leave to delete the files, and those of a link are somebody else's.
	if record.LinksTo != "" {
		return errs.New(errs.ErrUnsupported, "%s is a resource link to %s: drop the table there, or delete the link in Glue", name, record.LinksTo)
	}
	failure := m.service.Delete(ctx, name)
	if failure == nil || errors.Is(failure, errs.ErrNoTable) {
		return failure
	}
	// The reply may be lost, and a second request could take the name from a successor.
	if _, err := m.service.Get(ctx, name); errors.Is(err, errs.ErrNoTable) {
		return nil
	}
	return failure
}
