package icebergrest

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/delta/delta/internal/storeio"
)

type object = map[string]any

const versionProperty = "delta-version"

// viewList matches the manifest lists of package iceberg. It has the table's root, and the number of the metadata file.
var viewList = regexp.MustCompile(`^(.+)/metadata/snap-v([1-9]\d{0,17})-[0-9a-f-]{36}\.avro$`)

// metadata is an Iceberg table's, as a catalog shows it or as the table's view has it.
type metadata struct {
	FormatVersion int               `json:"format-version"`
	UUID          string            `json:"table-uuid"`
	Location      string            `json:"location"`
	LastSequence  int64             `json:"last-sequence-number"`
	LastUpdated   int64             `json:"last-updated-ms"`
	LastColumnID  int               `json:"last-column-id"`
	SchemaID      int               `json:"current-schema-id"`
	Schemas       []tableSchema     `json:"schemas"`
	SpecID        int               `json:"default-spec-id"`
	Specs         []partitionSpec   `json:"partition-specs"`
	Properties    map[string]string `json:"properties"`
	SnapshotID    int64             `json:"current-snapshot-id"`
	Snapshots     []snapshot        `json:"snapshots"`
	Refs          map[string]struct {
		SnapshotID int64 `json:"snapshot-id"`
	} `json:"refs"`
}

type tableSchema struct {
	Type   string          `json:"type"`
	ID     int             `json:"schema-id"`
	Fields json.RawMessage `json:"fields"`
}

type partitionSpec struct {
	ID     int              `json:"spec-id"`
	Fields []partitionField `json:"fields"`
}

type partitionField struct {
	Name      string `json:"name"`
	Transform string `json:"transform"`
	SourceID  int    `json:"source-id"`
	FieldID   int    `json:"field-id"`
}

// snapshot leaves out the id of its schema, which is optional, and which only the server knows.
type snapshot struct {
	ID           int64             `json:"snapshot-id"`
	ParentID     int64             `json:"parent-snapshot-id,omitempty"`
	Sequence     int64             `json:"sequence-number"`
	Timestamp    int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
}

// viewNumber returns the N of the vN.metadata.json that a snapshot is from, or 0 if an Iceberg engine has written it.
func (m *metadata) viewNumber(s snapshot) (number int64) {
	if match := viewList.FindStringSubmatch(s.ManifestList); match != nil && storeio.SamePlace(match[1], m.Location) {
		number, _ = strconv.ParseInt(match[2], 10, 64)
	}
	return number
}

// showsDelta goes by the snapshots, as a table that is made like another inherits its properties.
func (m *metadata) showsDelta() bool {
	return slices.ContainsFunc(m.Snapshots, func(s snapshot) bool { return m.viewNumber(s) > 0 })
}

// deltaVersion returns the version that the metadata describes, or -1.
func (m *metadata) deltaVersion() int64 {
	version, err := strconv.ParseInt(m.Properties[versionProperty], 10, 64)
	if err != nil {
		return -1
	}
	return version
}

// reaches reports whether readers get a Delta version, or a later one.
func (m *metadata) reaches(version int64) bool {
	current := m.currentSnapshot()
	return m.deltaVersion() >= version && m.viewNumber(current) > 0 && current.Sequence == m.LastSequence
}

func first[T any](items []T, matches func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], true
	}
	return found, false
}

func (m *metadata) currentSnapshot() snapshot {
	found, _ := first(m.Snapshots, func(s snapshot) bool { return s.ID == m.SnapshotID })
	return found
}

func (m *metadata) currentSchema() tableSchema {
	found, _ := first(m.Schemas, func(s tableSchema) bool { return s.ID == m.SchemaID })
	return found
}

func (m *metadata) currentSpec() partitionSpec {
	found, _ := first(m.Specs, func(s partitionSpec) bool { return s.ID == m.SpecID })
	return found
}

func (s partitionSpec) equals(other partitionSpec) bool {
	return s.ID == other.ID && slices.Equal(s.Fields, other.Fields)
}

// sameFields allows for how servers spell a schema.
func (s tableSchema) sameFields(other tableSchema) bool {
	var ours, theirs any
	return json.Unmarshal(s.Fields, &ours) == nil && json.Unmarshal(other.Fields, &theirs) == nil && reflect.DeepEqual(plain(ours), plain(theirs))
}

// plain drops members that are null, and the space in decimal(9, 2).
func plain(part any) any {
	switch part := part.(type) {
	case []any:
		for _, field := range part {
			plain(field)
		}
	case object:
		for key, member := range part {
			if member == nil {
				delete(part, key)
			} else if key != "name" && key != "doc" {
				part[key] = plain(member)
			}
		}
	case string:
		return strings.ReplaceAll(part, " ", "")
	}
	return part
}
