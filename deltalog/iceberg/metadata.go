package iceberg

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/delta/delta/internal/log/state"
)

const (
	versionProperty   = "delta-version"
	timestampProperty = "delta-timestamp"
	layoutProperty    = "delta-manifest-layout"
	mappingProperty   = "schema.name-mapping.default"

	firstPartitionID = 1000
)

// metadata is a vN.metadata.json file. Ours hold one snapshot, schema and partition spec each.
type metadata struct {
	// number is the N of the file's name, or 0 where there is no file.
	number int64

	FormatVersion   int               `json:"format-version"`
	UUID            string            `json:"table-uuid"`
	Location        string            `json:"location"`
	LastSequence    int64             `json:"last-sequence-number"`
	LastUpdated     int64             `json:"last-updated-ms"`
	LastColumnID    int               `json:"last-column-id"`
	SchemaID        int               `json:"current-schema-id"`
	Schemas         []tableSchema     `json:"schemas"`
	SpecID          int               `json:"default-spec-id"`
	Specs           []partitionSpec   `json:"partition-specs"`
	LastPartitionID int               `json:"last-partition-id"`
	SortOrderID     int               `json:"default-sort-order-id"`
	SortOrders      []object          `json:"sort-orders"`
	Properties      map[string]string `json:"properties"`
	SnapshotID      int64             `json:"current-snapshot-id"`
	Refs            object            `json:"refs"`
	Snapshots       []snapshot        `json:"snapshots"`
	SnapshotLog     []object          `json:"snapshot-log"`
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

type snapshot struct {
	ID           int64             `json:"snapshot-id"`
	ParentID     int64             `json:"parent-snapshot-id,omitempty"`
	Sequence     int64             `json:"sequence-number"`
	Timestamp    int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
	SchemaID     int               `json:"schema-id"`
}

// deltaVersion returns the version that the metadata describes, or -1.
func (m *metadata) deltaVersion() int64 {
	version, err := strconv.ParseInt(m.Properties[versionProperty], 10, 64)
	if err != nil {
		return -1
	}
	return version
}

// fits reports whether the metadata's manifests can serve a layout.
func (m *metadata) fits(l *layout) bool {
	return m.Properties[layoutProperty] == l.fingerprint && len(m.Snapshots) == 1
}

// nextSchema keeps the schema's id for as long as its fields stay the same.
func (m *metadata) nextSchema(l *layout) tableSchema {
	next := tableSchema{Type: "struct", ID: m.SchemaID, Fields: l.fields}
	if len(m.Schemas) > 0 && !bytes.Equal(m.Schemas[0].Fields, l.fields) {
		next.ID++
	}
	return next
}

// nextSpec returns the layout's spec, and the last partition field id in use. The
// spec keeps its id while it stays the same, and a field while its source does.
func (m *metadata) nextSpec(l *layout) (next partitionSpec, lastID int) {
	var current *partitionSpec
	for _, spec := range m.Specs {
		if next.ID = max(next.ID, spec.ID+1); spec.ID == m.SpecID {
			current = &spec
		}
	}
	var known []partitionField
	if current != nil {
		known = current.Fields
	}
	next.Fields, lastID = slices.Clone(l.spec), max(m.LastPartitionID, firstPartitionID-1)
	for i, field := range next.Fields {
		same := func(f partitionField) bool { return f.SourceID == field.SourceID && f.Transform == field.Transform }
		if at := slices.IndexFunc(known, same); at >= 0 {
			next.Fields[i].FieldID = known[at].FieldID
		} else {
			lastID++
			next.Fields[i].FieldID = lastID
		}
	}
	if current != nil && slices.Equal(known, next.Fields) {
		next.ID = current.ID
	}
	return next, lastID
}

// publish writes the metadata that follows previous. It fails with fs.ErrExist if another sync has.
func publish(ctx context.Context, s *state.Snapshot, l *layout, previous *metadata) (*metadata, error) {
	random := s.Log.Env.UUID()
	b := &builder{delta: s, layout: l, columns: previous.nextSchema(l), number: previous.number + 1}
	b.spec, b.lastPartitionID = previous.nextSpec(l)
	b.origin = origin{snapshotID: int64(binary.LittleEndian.Uint64(random[8:])>>1) | 1, sequence: max(b.number, previous.LastSequence+1)}
	if err := b.build(ctx, previous); err != nil {
		return nil, err
	}
	next, err := b.describe(ctx, previous)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(next)
	if err != nil {
		return nil, err
	}
	return next, s.Log.Store.Create(ctx, metadataName(next.number), data)
}

func (b *builder) describe(ctx context.Context, previous *metadata) (*metadata, error) {
	list, err := b.writeList(ctx)
	if err != nil {
		return nil, err
	}
	committed, err := b.delta.Time(ctx)
	if err != nil {
		return nil, err
	}
	var earlier []mappedName
	if previous.UUID == tableUUID(b.delta.Metadata.ID) {
		_ = json.Unmarshal([]byte(previous.Properties[mappingProperty]), &earlier) // a damaged one is written afresh
	}
	mapping, err := json.Marshal(withDropped(b.layout.names, earlier))
	if err != nil {
		return nil, err
	}
	now := max(b.delta.Log.Env.Now().UnixMilli(), previous.LastUpdated+1)
	current := snapshot{ID: b.snapshotID, Sequence: b.sequence, Timestamp: now, ManifestList: list, Summary: b.summary(), SchemaID: b.columns.ID}
	id := tableUUID(b.delta.Metadata.ID)
	if previous.UUID == id {
		current.ParentID = previous.SnapshotID
	}
	return &metadata{
		number: b.number, FormatVersion: 2, UUID: id, Location: b.delta.Log.Store.URL(),
		LastSequence: b.sequence, LastUpdated: now, LastColumnID: max(b.layout.lastID, previous.LastColumnID),
		SchemaID: b.columns.ID, Schemas: []tableSchema{b.columns},
		SpecID: b.spec.ID, Specs: []partitionSpec{b.spec}, LastPartitionID: b.lastPartitionID,
		SortOrders: []object{{"order-id": 0, "fields": []object{}}},
		Properties: map[string]string{
			versionProperty: strconv.FormatInt(b.delta.Version, 10), timestampProperty: strconv.FormatInt(committed.UnixMilli(), 10),
			layoutProperty: b.layout.fingerprint, mappingProperty: string(mapping),
			// The data files are Delta's, and no Iceberg engine may expire or purge them.
			"gc.enabled": "false",
		},
		SnapshotID: current.ID, Snapshots: []snapshot{current},
		Refs:        object{"main": object{"snapshot-id": current.ID, "type": "branch"}},
		SnapshotLog: []object{{"snapshot-id": current.ID, "timestamp-ms": now}},
	}, nil
}

func (b *builder) summary() map[string]string {
	files, rows := countFiles(b.manifests)
	operation := "overwrite"
	if b.onlyAdds {
		operation = "append"
	}
	return map[string]string{
		"operation": operation, "total-data-files": strconv.FormatInt(files, 10), "total-records": strconv.FormatInt(rows, 10),
		"total-delete-files": "0", "total-position-deletes": "0", "total-equality-deletes": "0",
	}
}

// tableUUID allows for Delta ids that are no UUID.
func tableUUID(deltaID string) string {
	id, err := uuid.Parse(deltaID)
	if err != nil {
		id = uuid.NewSHA1(uuid.NameSpaceOID, []byte(deltaID))
	}
	return id.String()
}
