package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/catalog/entrynote"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/logstore"
)

// icebergEntries keeps a table's entries in Iceberg REST catalogs current, however the table was opened.
// The table's notes only choose among the catalogs that are configured, so they cannot send a secret anywhere.
type icebergEntries struct {
	app *app
	// ownCatalog and ownName are those by which the table was opened, if that entry is updated anyway.
	ownCatalog string
	ownName    catalog.Name
	// found has an entry for each note's file. One without Update is left alone.
	found map[string]catalog.Entry
}

// updatingIcebergEntries returns the store of a TABLE, with that work behind its commits.
func (a *app) updatingIcebergEntries(store logstore.Store, table string) logstore.Store {
	entries, listed := &icebergEntries{app: a}, engine.ListedStore{Store: store}
	if named, isNamed := store.(*engine.ListedStore); isNamed {
		listed = *named
		entries.ownCatalog, entries.ownName, _ = catalog.ParseName(table)
	}
	listed.UpdateOthers = entries.update
	return &listed
}

// update must not be called twice at a time.
func (e *icebergEntries) update(ctx context.Context, committed *state.Snapshot) error {
	store := committed.Log.Store
	notes, failure := entrynote.List(ctx, store)
	for _, note := range notes {
		entry, err := e.find(ctx, note)
		if err == nil && entry.Update != nil {
			err = entry.Update(ctx, (*deltalog.Snapshot)(engine.NewSnapshot(committed)))
		}
		if errors.Is(err, deltalog.ErrNoTable) {
			err = fmt.Errorf("%w: %s", err, note.Advice(store))
		}
		if err != nil {
			failure = errors.Join(failure, fmt.Errorf("%s: %w", note, err))
		}
	}
	return failure
}

func (e *icebergEntries) find(ctx context.Context, note entrynote.Note) (catalog.Entry, error) {
	entry, isKnown := e.found[note.File()]
	if isKnown {
		return entry, nil
	}
	settings, err := e.app.catalogs.settings()
	if err != nil {
		return entry, err
	}
	configured := settings.IcebergCatalogs(note.Catalog, note.Warehouse)
	isOwn := slices.Contains(configured, strings.ToLower(e.ownCatalog)) &&
		strings.EqualFold(note.Schema, e.ownName.Schema) && strings.EqualFold(note.Table, e.ownName.Table)
	if len(configured) == 0 {
		e.app.warn("Iceberg readers of %s do not see this version, as no catalog of the kind icebergrest is configured with that url and warehouse: "+
			"add one to %s, and run deltactl iceberg sync", note, settings.Path)
	} else if !isOwn {
		lake, err := e.app.catalogs.connect(ctx, configured[0])
		if err == nil {
			entry, err = lake.Find(ctx, catalog.Name{Schema: note.Schema, Table: note.Table})
		}
		if err != nil {
			return entry, err
		}
	}
	if e.found == nil {
		e.found = map[string]catalog.Entry{}
	}
	e.found[note.File()] = entry
	return entry, nil
}
