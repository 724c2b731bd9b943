package icebergrest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	mainBranch = "main"
	// lastAdded stands for the id that the server has given a new schema.
	lastAdded = -1

	firstPartitionID = 1000
	maxSkippedSpecs  = 100
)

var (
	errEngineWrote = errors.New("an Iceberg engine has written to it, and what that wrote is not in the Delta table")
	errViewIsNew   = errors.New("the table's Iceberg metadata has been written afresh, or an Iceberg engine has changed the entry")
)

// requirementsOf holds a commit to the entry that its updates were made for.
func requirementsOf(shown *metadata) []object {
	return []object{
		{"type": "assert-table-uuid", "uuid": shown.UUID},
		{"type": "assert-ref-snapshot-id", "ref": mainBranch, "snapshot-id": shown.SnapshotID},
		{"type": "assert-current-schema-id", "current-schema-id": shown.SchemaID},
		{"type": "assert-default-spec-id", "default-spec-id": shown.SpecID},
	}
}

// updatesFor returns what makes an entry show a view, which is nothing if it does.
func updatesFor(shown, view *metadata) ([]object, error) {
	switch {
	case shown.viewNumber(shown.currentSnapshot()) == 0:
		return nil, errEngineWrote
	case !strings.EqualFold(shown.UUID, view.UUID):
		return nil, errors.New("another table has taken the place of the one that was registered")
	case shown.FormatVersion != view.FormatVersion:
		return nil, fmt.Errorf("an Iceberg engine has changed its format version to %d", shown.FormatVersion)
	}
	layout, err := layoutUpdates(shown, view)
	if err != nil {
		return nil, err
	}
	snapshots, err := snapshotUpdates(shown, view)
	return slices.Concat(layout, snapshots, propertyUpdates(shown, view)), err
}

// layoutUpdates sets the columns and the partitions. A server refuses a column with the name of a partition
// field that is made from another, so such a column goes by a passing name until the old specs are gone.
func layoutUpdates(shown, view *metadata) (updates []object, err error) {
	wanted := view.currentSchema()
	if !shown.currentSchema().sameFields(wanted) {
		updates = schemaUpdates(shown, wanted, view.LastColumnID)
	}
	if shown.currentSpec().equals(view.currentSpec()) {
		return updates, nil
	}
	var columns []object
	if json.Unmarshal(wanted.Fields, &columns) != nil || len(columns) == 0 || len(shown.Specs) == 0 {
		return nil, errors.New("it lacks columns or a partition spec")
	}
	specs, err := specUpdates(shown, view.currentSpec(), idOf(columns[0]))
	if err != nil || !renameClashing(columns, shown.Specs) {
		return append(updates, specs...), err
	}
	passing := wanted
	passing.Fields, err = json.Marshal(columns)
	return slices.Concat(schemaUpdates(shown, passing, view.LastColumnID), specs, schemaUpdates(shown, wanted, view.LastColumnID)), err
}

func idOf(column object) int {
	id, _ := column["id"].(float64)
	return int(id)
}

func renameClashing(columns []object, specs []partitionSpec) (renamed bool) {
	for _, column := range columns {
		clashes := func(field partitionField) bool { return field.Name == column["name"] && field.SourceID != idOf(column) }
		if slices.ContainsFunc(specs, func(spec partitionSpec) bool { return slices.ContainsFunc(spec.Fields, clashes) }) {
			column["name"], renamed = fmt.Sprintf("_renamed_column_%d", idOf(column)), true
		}
	}
	return renamed
}

// schemaUpdates names a schema that the entry has had before by its id, as adding it again would add nothing.
func schemaUpdates(shown *metadata, wanted tableSchema, lastColumnID int) []object {
	if earlier, isKnown := first(shown.Schemas, wanted.sameFields); isKnown {
		return []object{{"action": "set-current-schema", "schema-id": earlier.ID}}
	}
	for _, known := range shown.Schemas {
		wanted.ID = max(wanted.ID, known.ID+1)
	}
	return []object{
		{"action": "add-schema", "schema": wanted, "last-column-id": max(shown.LastColumnID, lastColumnID)},
		{"action": "set-current-schema", "schema-id": lastAdded},
	}
}

// specUpdates must end with the very id that the manifests have. But a server numbers specs itself: it reuses
// one that is alike, and else counts on. So old specs are removed, and stand-ins take the ids that the entry has missed.
func specUpdates(shown *metadata, wanted partitionSpec, anyColumnID int) (updates []object, _ error) {
	var held []int
	for _, spec := range shown.Specs {
		held = append(held, spec.ID)
	}
	next := slices.Max(held) + 1
	if next > wanted.ID || wanted.ID-next > maxSkippedSpecs {
		return nil, errViewIsNew
	}
	for id := next; id <= wanted.ID; id++ {
		spec := wanted
		if id < wanted.ID {
			spec = partitionSpec{id, []partitionField{{Name: fmt.Sprintf("_skipped_spec_%d", id), Transform: "void", SourceID: anyColumnID, FieldID: firstPartitionID}}}
		}
		updates = append(updates,
			object{"action": "add-spec", "spec": spec}, object{"action": "set-default-spec", "spec-id": id},
			object{"action": "remove-partition-specs", "spec-ids": held})
		held = []int{id}
	}
	return updates, nil
}

// snapshotUpdates leaves the snapshot that it replaces until the next time. So Nessie,
// which shows only the current one and refuses to remove any, is never asked to.
func snapshotUpdates(shown, view *metadata) (updates []object, _ error) {
	next := view.currentSnapshot()
	if shown.SnapshotID == next.ID {
		return nil, nil
	}
	if !slices.ContainsFunc(shown.Snapshots, func(s snapshot) bool { return s.ID == next.ID }) {
		if next.Sequence <= shown.LastSequence {
			return nil, errViewIsNew
		}
		// An incremental reader would miss the files of the snapshots between.
		if next.ParentID != shown.SnapshotID {
			next.ParentID, next.Summary = shown.SnapshotID, maps.Clone(next.Summary)
			next.Summary["operation"] = "overwrite"
		}
		next.Timestamp = max(next.Timestamp, shown.LastUpdated+1)
		updates = append(updates, object{"action": "add-snapshot", "snapshot": next})
	}
	updates = append(updates, object{"action": "set-snapshot-ref", "ref-name": mainBranch, "type": "branch", "snapshot-id": next.ID})
	kept := []int64{shown.SnapshotID, next.ID}
	for _, ref := range shown.Refs {
		kept = append(kept, ref.SnapshotID)
	}
	for _, old := range shown.Snapshots {
		// Older servers take only one id at a time.
		if shown.viewNumber(old) > 0 && !slices.Contains(kept, old.ID) {
			updates = append(updates, object{"action": "remove-snapshots", "snapshot-ids": []int64{old.ID}})
		}
	}
	return updates, nil
}

// propertyUpdates leaves the properties that others have set.
func propertyUpdates(shown, view *metadata) []object {
	changed := maps.Clone(view.Properties)
	maps.DeleteFunc(changed, func(key, value string) bool { return shown.Properties[key] == value })
	if len(changed) == 0 {
		return nil
	}
	return []object{{"action": "set-properties", "updates": changed}}
}
