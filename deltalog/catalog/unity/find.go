package unity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/catalog/rest"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/property"
)

// record is what the Delta API says of a table.
type record struct {
	Metadata struct {
		ID               string            `json:"table-uuid"`
		Type             string            `json:"table-type"`
		Location         string            `json:"location"`
		ETag             string            `json:"etag"`
		Columns          json.RawMessage   `json:"columns"`
		PartitionColumns []string          `json:"partition-columns"`
		Properties       map[string]string `json:"properties"`
		DefinedAt        int64             `json:"last-commit-version"`
	} `json:"metadata"`
	Commits []stagedCommit `json:"commits"`
	Latest  *int64         `json:"latest-table-version"`
	Allowed []string       `json:"allowed-maintenance-operations"`

	// fromOlderAPI says that only the id, type, location and properties are there.
	fromOlderAPI bool
}

func (r *record) isExternal() bool { return r.Metadata.Type == "EXTERNAL" }

func (r *record) has(feature string) bool {
	return r.Metadata.Properties[property.FeaturePrefix+feature] != ""
}

func (r *record) location() string { return locationFrom(r.Metadata.Location) }

// forRecord makes a call of the Delta API that is answered with a table's record.
func (t table) forRecord(ctx context.Context, request rest.Request) (*record, error) {
	var reply record
	request.Reply = &reply
	if err := t.api.Do(ctx, request); err != nil {
		return nil, err
	}
	if reply.Metadata.ID == "" || reply.Metadata.Location == "" {
		return nil, fmt.Errorf("the reply of %s about %s lacks the table's id or location", service, t)
	}
	return &reply, nil
}

func (t table) load(ctx context.Context) (*record, error) {
	found, err := t.forRecord(ctx, rest.Request{Method: http.MethodGet, Path: t.path()})
	return found, t.needing(err, "SELECT", t.String())
}

// errNotDelta is for a name that is taken by something else.
var errNotDelta = errors.New("not a Delta table")

// describe falls back on the older API. It returns nil if the name is missing.
func (t table) describe(ctx context.Context) (*record, error) {
	if hasAPI, err := t.offers(ctx, loadEndpoint); err != nil {
		return nil, err
	} else if hasAPI {
		if found, err := t.load(ctx); isMissing(err) {
			return nil, nil
		} else if rest.Answer(err).Type != "UnsupportedTableFormatException" {
			return found, err
		}
	}
	var info listed
	switch err := t.api.Do(ctx, rest.Request{Method: http.MethodGet, Path: rest.Path("tables", t.String()), Reply: &info}); {
	case isMissing(err):
		return nil, nil
	case err != nil:
		return nil, t.needing(err, "SELECT", t.String())
	case !info.isDelta():
		return nil, errs.New(errs.ErrUnsupported, "%s is %w with files of its own: its type is %s, and its format %s", t, errNotDelta, cmp.Or(info.Type, "none"), cmp.Or(info.Format, "none"))
	}
	found := &record{fromOlderAPI: true}
	found.Metadata.ID, found.Metadata.Type, found.Metadata.Location, found.Metadata.Properties = info.ID, info.Type, info.Location, info.Properties
	return found, nil
}

// locate looks for another spelling if a name is missing, as the open-source server minds letter case.
func (c *client) locate(ctx context.Context, name catalog.Name) (table, *record, error) {
	t := table{c, name}
	if found, err := t.describe(ctx); found != nil || err != nil {
		return t, found, err
	}
	missing := fmt.Errorf("%w named %s in %s", errs.ErrNoTable, t, service)
	t, err := c.inSchema(ctx, name)
	if errors.Is(err, catalog.ErrNoSchema) {
		return t, nil, fmt.Errorf("%w: %w", missing, err)
	} else if err != nil {
		return t, nil, err
	}
	tables, err := t.neighbours(ctx)
	if err != nil {
		return t, nil, err
	}
	if t.Table, err = suggest.Spelling(name.Table, namesOf(tables), service); err != nil || t.Table == "" {
		return t, nil, cmp.Or(err, missing)
	}
	found, err := t.describe(ctx)
	if found == nil {
		err = cmp.Or(err, missing)
	}
	return t, found, err
}

func (c *client) Find(ctx context.Context, name catalog.Name) (catalog.Entry, error) {
	t, found, err := c.locate(ctx, name)
	if err != nil {
		return catalog.Entry{}, err
	}
	entry := catalog.Entry{Location: found.location(), Managed: !found.isExternal()}
	// The second is the feature's name in previews.
	isRatified := found.has(features.CatalogManaged) || found.has("catalogOwned-preview")
	if isRatified && found.Latest == nil {
		return entry, errs.New(errs.ErrUnsupported, "%s is catalog-managed, and this server does not give its commits through the Delta API, /delta/v1", t)
	}
	files, isVended, err := t.openFiles(ctx, found)
	switch {
	case err != nil:
		return catalog.Entry{}, err
	case isRatified:
		entry.Store = managed.New(files, existingTable(t, found))
	case entry.Managed:
		entry.Store = onlyRead(files, errs.New(errs.ErrUnsupported,
			"%s is of the type %s and lacks the feature %s, so only the engine that manages it may write to it", t, found.Metadata.Type, features.CatalogManaged))
	case isVended:
		entry.Store = files
	}
	if !isRatified && !entry.Managed && !found.fromOlderAPI {
		entry.Update = (&externalTable{table: t, last: found}).update
	}
	return entry, nil
}

func (c *client) Remove(ctx context.Context, name catalog.Name) error {
	t, found, err := c.locate(ctx, name)
	if err != nil {
		return err
	}
	// It is not sent again, as by then the name may be another table's.
	err = t.api.Do(ctx, rest.Request{Method: http.MethodDelete, Path: rest.Path("tables", t.String())})
	if isMissing(err) {
		return errs.Mark(errs.ErrNoTable, err)
	} else if rest.Answer(err).MayHaveLanded {
		if now, failure := t.describe(ctx); failure == nil && (now == nil || now.Metadata.ID != found.Metadata.ID) {
			return nil
		}
	}
	return t.needing(err, "ownership or MANAGE", t.String())
}
