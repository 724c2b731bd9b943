// Package iceberg lets Iceberg engines read a Delta table, by describing the
// same Parquet files in Iceberg v2 metadata under metadata/.
//
// The table needs delta.enableIcebergCompatV2=true and
// delta.universalFormat.enabledFormats=iceberg. A program that writes to such a
// table must import this package, which then writes the metadata after each commit:
//
//	import _ "github.com/delta/delta/deltalog/iceberg"
package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/view"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
)

func init() { view.Link(metadataView{}) }

type metadataView struct{ view.Iceberg }

func (metadataView) Update(ctx context.Context, committed *state.Snapshot) error {
	_, err := catchUp(ctx, committed.Log, committed.Version)
	return err
}

func (metadataView) Shown(ctx context.Context, store logstore.Store) (int64, error) {
	current, err := readCurrent(ctx, store)
	if err != nil {
		return 0, err
	}
	return current.deltaVersion(), nil
}

// Result describes a table's current Iceberg metadata.
type Result struct {
	// Location is the URL of the metadata file, which Iceberg readers and catalogs take.
	Location string `json:"location"`
	// Version is the Delta version that it describes.
	Version int64 `json:"version"`
}

// Sync brings a table's Iceberg metadata up to its latest version, unless it is
// there already. Any number of calls, in any number of processes, may race.
func Sync(ctx context.Context, table *deltalog.Table) (_ Result, err error) {
	defer errs.Recover(&err)
	log := (*engine.Table)(table).Log()
	latest, err := log.Latest(ctx)
	if err != nil {
		return Result{}, err
	}
	return catchUp(ctx, log, latest.Version)
}

// SyncThrough is Sync for whoever holds a version and no table, as a catalog's entry does.
// The metadata then describes that version or a later one.
func SyncThrough(ctx context.Context, version *deltalog.Snapshot) (_ Result, err error) {
	defer errs.Recover(&err)
	wanted := (*engine.Snapshot)(version).State()
	return catchUp(ctx, wanted.Log, wanted.Version)
}

// catchUp leaves metadata that describes the wanted Delta version or a later one.
func catchUp(ctx context.Context, log *state.Log, wanted int64) (Result, error) {
	// taken is the number of the metadata file that another sync wrote first.
	var taken int64
	for {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		current, err := readCurrent(ctx, log.Store)
		if err != nil {
			return Result{}, err
		}
		// Read after the metadata, the snapshot cannot be older than what that describes.
		latest, err := log.Latest(ctx)
		if err != nil {
			return Result{}, err
		}
		if !latest.SharedWithIceberg() {
			return Result{}, fmt.Errorf("the table is not shared with Iceberg readers: set %s=true and %s=iceberg",
				property.IcebergCompatV2, property.UniversalFormats)
		}
		columns, err := newLayout(latest)
		if err != nil {
			return Result{}, err
		}
		version := current.deltaVersion()
		done := current.fits(columns) && (version == latest.Version || taken > 0 && version >= wanted && version < latest.Version)
		if next := current.number + 1; !done {
			if current, err = publish(ctx, latest, columns, current); errors.Is(err, fs.ErrExist) && next > taken {
				taken = next
				continue
			}
		}
		if err == nil {
			err = updateHint(ctx, log.Store)
		}
		if err != nil {
			return Result{}, err
		}
		if !done && current.number%keptVersions == 0 {
			if err := clean(ctx, log); err != nil {
				log.Logger.WarnContext(ctx, "old Iceberg metadata could not be deleted", "table", log.Store.URL(), "error", err)
			}
		}
		return Result{Location: locate(log.Store, metadataName(current.number)), Version: current.deltaVersion()}, nil
	}
}
