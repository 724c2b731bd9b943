package icebergresttest

import (
	"bytes"
	"maps"
	"net/http"
	"slices"
)

// change is a requirement, which has a type, or an update, which has an action.
type change struct {
	Type   string `json:"type"`
	Action string `json:"action"`

	UUID            string            `json:"uuid"`
	Ref             string            `json:"ref"`
	RefName         string            `json:"ref-name"`
	SnapshotID      int64             `json:"snapshot-id"`
	SnapshotIDs     []int64           `json:"snapshot-ids"`
	Snapshot        Snapshot          `json:"snapshot"`
	CurrentSchemaID int               `json:"current-schema-id"`
	SchemaID        int               `json:"schema-id"`
	Schema          Schema            `json:"schema"`
	DefaultSpecID   int               `json:"default-spec-id"`
	SpecID          int               `json:"spec-id"`
	SpecIDs         []int             `json:"spec-ids"`
	Spec            Spec              `json:"spec"`
	Properties      map[string]string `json:"updates"`
}

func (t *Table) meets(required change) bool {
	switch required.Type {
	case "assert-table-uuid":
		return required.UUID == t.UUID
	case "assert-ref-snapshot-id":
		return required.SnapshotID == t.Refs[required.Ref].SnapshotID
	case "assert-current-schema-id":
		return required.CurrentSchemaID == t.SchemaID
	case "assert-default-spec-id":
		return required.DefaultSpecID == t.SpecID
	}
	return false
}

func invalid(format string, args ...any) *failure {
	return fail(http.StatusBadRequest, "ValidationException", format, args...)
}

// edit is a table on its way through a commit.
type edit struct {
	*Table
	addedSchema    int
	keepsSnapshots bool
}

func (e *edit) apply(update change) *failure {
	switch update.Action {
	case "add-schema":
		e.addSchema(update.Schema)
	case "set-current-schema":
		if e.SchemaID = update.SchemaID; e.SchemaID == -1 {
			e.SchemaID = e.addedSchema
		}
		if e.schema(e.SchemaID) == nil {
			return invalid("no schema %d", e.SchemaID)
		}
		return e.checkPartitionNames()
	case "add-spec":
		e.addSpec(update.Spec)
		return e.checkPartitionNames()
	case "set-default-spec":
		if e.SpecID = update.SpecID; !slices.ContainsFunc(e.Specs, func(s Spec) bool { return s.ID == e.SpecID }) {
			return invalid("no spec %d", e.SpecID)
		}
	case "remove-partition-specs":
		if slices.Contains(update.SpecIDs, e.SpecID) {
			return invalid("the default spec cannot be removed")
		}
		e.Specs = slices.DeleteFunc(e.Specs, func(s Spec) bool { return slices.Contains(update.SpecIDs, s.ID) })
	case "add-snapshot":
		if e.hasSnapshot(update.Snapshot.ID) || update.Snapshot.Sequence <= e.LastSequence {
			return invalid("the snapshot exists, or its sequence number is old")
		}
		e.Snapshots, e.LastSequence, e.LastUpdated = append(e.Snapshots, update.Snapshot), update.Snapshot.Sequence, update.Snapshot.Timestamp
	case "set-snapshot-ref":
		if !e.hasSnapshot(update.SnapshotID) || update.RefName != "main" {
			return invalid("no snapshot %d for %s", update.SnapshotID, update.RefName)
		}
		e.Refs["main"], e.SnapshotID = Ref{update.SnapshotID, update.Type}, update.SnapshotID
	case "remove-snapshots":
		if e.keepsSnapshots || len(update.SnapshotIDs) != 1 || update.SnapshotIDs[0] == e.SnapshotID {
			return invalid("the snapshots %v cannot be removed", update.SnapshotIDs)
		}
		e.Snapshots = slices.DeleteFunc(e.Snapshots, func(s Snapshot) bool { return s.ID == update.SnapshotIDs[0] })
	case "set-properties":
		maps.Copy(e.Properties, update.Properties)
	default:
		return invalid("unknown update %q", update.Action)
	}
	return nil
}

// checkPartitionNames holds every spec to the current schema, also those that are no longer the default.
func (t *Table) checkPartitionNames() *failure {
	for _, spec := range t.Specs {
		for _, field := range spec.Fields {
			clashes := func(column object) bool { return column["name"] == field["name"] && column["id"] != field["source-id"] }
			if slices.ContainsFunc(t.schema(t.SchemaID).Fields, clashes) {
				return invalid("the partition field %s has the name of another column", field["name"])
			}
		}
	}
	return nil
}

func (t *Table) hasSnapshot(id int64) bool {
	return slices.ContainsFunc(t.Snapshots, func(s Snapshot) bool { return s.ID == id })
}

// addSchema ignores the id that is given, and adds nothing if the table has such a schema.
func (e *edit) addSchema(added Schema) {
	added.ID = 0
	for _, known := range e.Schemas {
		if bytes.Equal(respelt(known.Fields), respelt(added.Fields)) {
			return
		}
		added.ID = max(added.ID, known.ID+1)
	}
	e.Schemas, e.addedSchema = append(e.Schemas, added), added.ID
}

// addSpec does the same, and takes specs for alike whatever their field ids.
func (e *edit) addSpec(added Spec) {
	isAlike := func(a, b object) bool {
		return a["name"] == b["name"] && a["transform"] == b["transform"] && a["source-id"] == b["source-id"]
	}
	added.ID = 0
	for _, known := range e.Specs {
		if slices.EqualFunc(known.Fields, added.Fields, isAlike) {
			return
		}
		added.ID = max(added.ID, known.ID+1)
	}
	e.Specs = append(e.Specs, added)
}
