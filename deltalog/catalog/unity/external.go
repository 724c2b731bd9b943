package unity

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	json "github.com/goccy/go-json"
	"github.com/tidwall/gjson"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/catalog/rest"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/property"
)

// updateAttempts bounds the races with others who update an entry.
const updateAttempts = 5

func (c *client) Add(ctx context.Context, name catalog.Name, location string, version *deltalog.Snapshot) error {
	if isTaken, err := c.checkTaken(ctx, name, location); isTaken || err != nil {
		return err
	}
	t, err := c.newName(ctx, name)
	if err != nil {
		return err
	}
	request, err := t.registration(ctx, locationFor(location), version)
	if err != nil {
		return err
	}
	request.Method, request.Repeatable = http.MethodPost, true
	failure := c.api.Do(ctx, request)
	if failure == nil {
		return nil
	}
	// A rival may have come first, or so may an earlier attempt of this request.
	if isTaken, err := c.checkTaken(ctx, t.Name, location); isTaken {
		return err
	} else if rest.Answer(failure).Status == http.StatusConflict {
		failure = errs.Mark(errs.ErrTableExists, failure)
	}
	return t.needingToRegister(failure, location)
}

// checkTaken fails if a name stands for anything but the table at a location.
func (c *client) checkTaken(ctx context.Context, name catalog.Name, location string) (isTaken bool, _ error) {
	switch t, found, err := c.locate(ctx, name); {
	case errors.Is(err, errs.ErrNoTable):
		return false, nil
	case errors.Is(err, errNotDelta):
		return true, errs.Mark(errs.ErrTableExists, err)
	case err != nil:
		return false, err
	case !storeio.SamePlace(found.location(), location):
		return true, errs.New(errs.ErrTableExists, "%s stands for %s", t, found.location())
	}
	return true, nil
}

func (t table) registration(ctx context.Context, location string, version *deltalog.Snapshot) (rest.Request, error) {
	if hasAPI, err := t.offers(ctx, createEndpoint); err != nil {
		return rest.Request{}, err
	} else if !hasAPI {
		body, err := t.olderCreation(location, version)
		return rest.Request{Path: "/tables", Body: body}, err
	}
	millis, err := millisOf(ctx, version)
	return rest.Request{Path: t.schemaPath("tables"), Body: creation(t.Table, "EXTERNAL", location, version.Protocol(), version.Metadata(), millis)}, err
}

// millisOf allows for a first version that is yet to be committed.
func millisOf(ctx context.Context, version *deltalog.Snapshot) (int64, error) {
	if created := version.Metadata().CreatedTime; version.Version() == 0 && created != nil {
		return *created, nil
	}
	committed, err := version.Time(ctx)
	return committed.UnixMilli(), err
}

// externalTable keeps an entry current.
type externalTable struct {
	table
	last *record
	// mirrored is the definition that the entry is known to have, however the server spells it.
	mirrored *definition
}

type definition struct {
	protocol actions.Protocol
	metadata actions.Metadata
}

func (e *externalTable) update(ctx context.Context, version *deltalog.Snapshot) error {
	wanted := &definition{version.Protocol(), version.Metadata()}
	if reflect.DeepEqual(wanted, e.mirrored) {
		return nil
	}
	if updates, err := e.offers(ctx, updateEndpoint); !updates {
		return err
	}
	for attempt := 1; ; attempt++ {
		err := e.send(ctx, wanted, version)
		if err == nil {
			e.mirrored = wanted
		}
		if rest.Answer(err).Type != "UpdateRequirementConflictException" || attempt == updateAttempts {
			return err
		}
		current, err := e.load(ctx)
		if err != nil {
			return err
		} else if current.Metadata.ID != e.last.Metadata.ID {
			return errs.New(errs.ErrReplaced, "%s has been registered anew", e.table)
		}
		// A writer that has come later must not be undone.
		if e.last, e.mirrored = current, nil; current.Metadata.DefinedAt >= version.Version() {
			return nil
		}
	}
}

func (e *externalTable) send(ctx context.Context, wanted *definition, version *deltalog.Snapshot) error {
	updates := e.changes(wanted)
	if len(updates) == 0 {
		return nil
	}
	millis, err := millisOf(ctx, version)
	if err != nil {
		return err
	}
	body := object{
		"requirements": []object{assertID(e.last.Metadata.ID), {"type": "assert-etag", "etag": e.last.Metadata.ETag}},
		"updates":      append(updates, object{"action": "update-metadata-snapshot-version", "last-commit-version": version.Version(), "last-commit-timestamp-ms": millis}),
	}
	updated, err := e.forRecord(ctx, rest.Request{Method: http.MethodPost, Path: e.path(), Body: body, Repeatable: true})
	e.last = cmp.Or(updated, e.last)
	return e.needing(err, "SELECT and MODIFY", e.String())
}

func (e *externalTable) changes(wanted *definition) []object {
	// Other keys may be the catalog's own.
	removed := slices.DeleteFunc(slices.Sorted(maps.Keys(e.last.Metadata.Properties)), func(key string) bool {
		_, stays := wanted.metadata.Configuration[key]
		return stays || !strings.HasPrefix(key, "delta.")
	})
	updates := e.last.changesTo(wanted.metadata, removed)
	if !e.last.hasColumnsOf(wanted.metadata) {
		updates = append(updates, setColumns(wanted.metadata))
	}
	if !e.last.hasProtocol(wanted.protocol) {
		updates = append(updates, setProtocol(wanted.protocol))
	}
	// A record does not show the comment, so that can only go along.
	if len(updates) > 0 && wanted.metadata.Description != "" {
		updates = append(updates, setComment(wanted.metadata))
	}
	return updates
}

func (r *record) hasColumnsOf(metadata actions.Metadata) bool {
	wanted, err := json.Marshal(columnsOf(metadata))
	return err == nil && reflect.DeepEqual(gjson.ParseBytes(wanted).Value(), gjson.ParseBytes(r.Metadata.Columns).Value())
}

func (r *record) hasProtocol(protocol actions.Protocol) bool {
	var listed []string
	for key := range r.Metadata.Properties {
		if feature, isOne := strings.CutPrefix(key, property.FeaturePrefix); isOne {
			listed = append(listed, feature)
		}
	}
	slices.Sort(listed)
	return slices.Equal(listed, slices.Sorted(slices.Values(protocol.WriterFeatures))) &&
		r.Metadata.Properties[property.MinReaderVersion] == strconv.Itoa(protocol.MinReaderVersion) &&
		r.Metadata.Properties[property.MinWriterVersion] == strconv.Itoa(protocol.MinWriterVersion)
}
