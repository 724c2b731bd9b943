package icebergrest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/iceberg"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	engineview "github.com/delta/delta/internal/engine/view"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
)

// view is the newest Iceberg metadata beside a table.
type view struct {
	*metadata
	text []byte
}

func stateOf(table *deltalog.Snapshot) *state.Snapshot { return (*engine.Snapshot)(table).State() }

func checkShared(table *deltalog.Snapshot) error {
	if s := stateOf(table); !s.SharedWithIceberg() {
		return errs.New(errs.ErrUnsupported, "the table is not shared with Iceberg readers, so an Iceberg catalog cannot show this version: "+
			"run deltactl alter %s set-property %s=true %s=iceberg", s.Log.Store.URL(), property.IcebergCompatV2, property.UniversalFormats)
	}
	return nil
}

// syncView returns a view of a version, or of a later one.
func syncView(ctx context.Context, table *deltalog.Snapshot) (view, error) {
	synced, err := iceberg.SyncThrough(ctx, table)
	if err != nil {
		return view{}, err
	}
	v := view{metadata: &metadata{}}
	if v.text, err = logstore.ReadAll(ctx, stateOf(table).Log.Store, engineview.IcebergDir+"/"+path.Base(synced.Location)); err != nil {
		return view{}, err
	}
	if json.Unmarshal(v.text, v.metadata) != nil || !v.reaches(0) {
		return view{}, errs.New(errs.ErrCorrupt, "%s is damaged", synced.Location)
	}
	return v, nil
}

// copyForCatalog writes the file that a new entry starts from, and returns its name. The view's own
// file would not do: clean-up deletes that in time, and a catalog cannot update an entry without its file.
func (v view) copyForCatalog(ctx context.Context, log *state.Log) (string, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(v.text, &members); err != nil {
		return "", err
	}
	// The catalog writes another such file at each update, and only it knows which are old.
	properties := map[string]string{"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "10"}
	maps.Copy(properties, v.Properties)
	var err error
	if members["properties"], err = json.Marshal(properties); err != nil {
		return "", err
	}
	text, err := json.Marshal(members)
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("%s/00000-%s.metadata.json", engineview.IcebergDir, log.Env.UUID())
	return name, log.Store.Create(ctx, name, text)
}
