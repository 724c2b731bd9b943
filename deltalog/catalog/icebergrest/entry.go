package icebergrest

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/catalog/entrynote"
	"github.com/delta/delta/internal/catalog/rest"
	"github.com/delta/delta/internal/storeio"
)

const (
	// A conflict is another writer's update, and few of those can be older than ours.
	maxAttempts  = 10
	longestPause = 50 * time.Millisecond
)

// entry is a Delta table's in the catalog.
type entry struct {
	server *server
	name   catalog.Name
	note   entrynote.Note
	// seen is what the catalog showed last.
	seen *metadata
}

// update commits the view's newest snapshot to the entry. Registering it anew with
// "overwrite" has no condition, so a slow writer would take readers back in time.
func (e *entry) update(ctx context.Context, table *deltalog.Snapshot) (err error) {
	if err := checkShared(table); err != nil {
		return err
	}
	for attempt := range maxAttempts {
		if attempt > 0 || !e.seen.reaches(table.Version()) {
			if err := e.reload(ctx); err != nil {
				return err
			}
		}
		if err := e.checkIsOf(table); err != nil || attempt > 0 && e.seen.reaches(table.Version()) {
			return err
		}
		if err = e.commitView(ctx, table); !isConflict(err) {
			return err
		}
		if err := env.Sleep(ctx, stateOf(table).Log.Env.Jitter(longestPause)); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s could not be updated in %d attempts: %w", e.name, maxAttempts, err)
}

func (e *entry) reload(ctx context.Context) error {
	shown, err := e.server.load(ctx, e.name, "all")
	if isMissing(err) && !lacksFile(err) {
		return noTable(e.name)
	} else if err != nil {
		return explainLoad(e.name, err)
	}
	e.seen = shown
	return nil
}

// checkIsOf refuses a name that has passed to another table, and a copy of the table that has brought its notes along.
func (e *entry) checkIsOf(table *deltalog.Snapshot) error {
	store := stateOf(table).Log.Store
	if !storeio.SamePlace(e.seen.Location, store.URL()) {
		return fmt.Errorf("%s stands for the table at %s, and not for this one: if that is right, delete %s/%s", e.name, e.seen.Location, store.URL(), e.note.File())
	}
	return nil
}

// commitView reads the view after the entry, so it cannot be the older of the two, and the commit requires that entry.
func (e *entry) commitView(ctx context.Context, table *deltalog.Snapshot) error {
	current, err := syncView(ctx, table)
	if err != nil {
		return err
	}
	updates, err := updatesFor(e.seen, current.metadata)
	if err != nil {
		return fmt.Errorf("%s can no longer follow the Delta table, as %w; %s", e.name, err, startAfresh)
	} else if len(updates) == 0 {
		return nil
	}
	shown, err := e.server.commit(ctx, e.name, requirementsOf(e.seen), updates)
	if rest.Answer(err).Status == http.StatusBadRequest {
		return fmt.Errorf("%w; if that persists, %s", err, startAfresh)
	} else if err != nil {
		return err
	}
	if e.seen = shown; shown.SnapshotID == current.SnapshotID && !shown.currentSpec().equals(current.currentSpec()) {
		return fmt.Errorf("the catalog has given the partitions of %s other ids than its manifests have: %s", e.name, startAfresh)
	}
	return e.leaveNote(ctx, table)
}

const startAfresh = "unregister the name, register it again, and renew its grants"

func (e *entry) leaveNote(ctx context.Context, table *deltalog.Snapshot) error {
	if e.note.Shows = e.seen.viewNumber(e.seen.currentSnapshot()); e.note.Shows == 0 {
		return nil
	}
	if err := e.note.Put(ctx, stateOf(table).Log.Store); err != nil {
		return fmt.Errorf("%s shows the table, but that could not be noted for its writers and its clean-up: %w", e.name, err)
	}
	return nil
}
