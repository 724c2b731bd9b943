package icebergresttest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/delta/delta/logstore"
)

type object = map[string]any

// Table is an entry, with the parts of its metadata that updates touch.
type Table struct {
	// File is the location of its metadata, or "" if that is only in memory.
	File string `json:"-"`

	FormatVersion int               `json:"format-version"`
	UUID          string            `json:"table-uuid"`
	Location      string            `json:"location"`
	LastSequence  int64             `json:"last-sequence-number"`
	LastUpdated   int64             `json:"last-updated-ms"`
	SchemaID      int               `json:"current-schema-id"`
	Schemas       []Schema          `json:"schemas"`
	SpecID        int               `json:"default-spec-id"`
	Specs         []Spec            `json:"partition-specs"`
	Properties    map[string]string `json:"properties"`
	SnapshotID    int64             `json:"current-snapshot-id"`
	Snapshots     []Snapshot        `json:"snapshots"`
	Refs          map[string]Ref    `json:"refs"`
}

// Schema has its fields as JSON gives them.
type Schema struct {
	ID     int      `json:"schema-id"`
	Fields []object `json:"fields"`
}

// Spec is a partition spec.
type Spec struct {
	ID     int      `json:"spec-id"`
	Fields []object `json:"fields"`
}

// Snapshot is one state of a table's rows.
type Snapshot struct {
	ID           int64             `json:"snapshot-id"`
	ParentID     int64             `json:"parent-snapshot-id,omitempty"`
	Sequence     int64             `json:"sequence-number"`
	Timestamp    int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
}

// Ref is a branch or a tag.
type Ref struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
}

// Current returns the snapshot that readers get.
func (t *Table) Current() Snapshot {
	return t.Snapshots[slices.IndexFunc(t.Snapshots, func(s Snapshot) bool { return s.ID == t.SnapshotID })]
}

// Columns returns the names in the current schema.
func (t *Table) Columns() (names []string) {
	for _, field := range t.schema(t.SchemaID).Fields {
		names = append(names, field["name"].(string))
	}
	return names
}

func (t *Table) schema(id int) *Schema {
	if i := slices.IndexFunc(t.Schemas, func(s Schema) bool { return s.ID == id }); i >= 0 {
		return &t.Schemas[i]
	}
	return nil
}

var decimalType = regexp.MustCompile(`"decimal\((\d+),(\d+)\)"`)

// respelt gives JSON as Java writes it.
func respelt(value any) []byte {
	text, _ := json.Marshal(value)
	return decimalType.ReplaceAll(text, []byte(`"decimal($1, $2)"`))
}

func (t *Table) clone() *Table {
	if t == nil {
		return nil
	}
	cloned := &Table{File: t.File}
	_ = json.Unmarshal(respelt(t), cloned)
	return cloned
}

func (t *Table) reply() object { return object{"metadata-location": t.File, "metadata": t.clone()} }

func readFile(ctx context.Context, location string) ([]byte, *failure) {
	folder, err := logstore.Open(ctx, strings.TrimSuffix(location, "/"+path.Base(location)))
	var text []byte
	if err == nil {
		text, err = logstore.ReadAll(ctx, folder, path.Base(location))
	}
	if err != nil {
		return nil, fail(http.StatusNotFound, "NotFoundException", "Failed to open input stream for file: %s", location)
	}
	return text, nil
}

func (s *Server) register(r *http.Request) (any, *failure) {
	var request struct {
		Name string `json:"name"`
		File string `json:"metadata-location"`
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, invalid("%v", err)
	}
	tables, failed := s.namespace(r)
	if failed != nil {
		return nil, failed
	}
	if tables[request.Name] != nil {
		return nil, fail(http.StatusConflict, "AlreadyExistsException", "the table %s exists", request.Name)
	}
	text, failed := readFile(r.Context(), request.File)
	if failed != nil {
		return nil, failed
	}
	table := &Table{File: request.File}
	if err := json.Unmarshal(text, table); err != nil {
		return nil, invalid("%v", err)
	}
	tables[request.Name] = table
	return table.reply(), nil
}

// find returns a copy.
func (s *Server) find(r *http.Request) (*Table, *failure) {
	table := s.namespaces[r.PathValue("namespace")][r.PathValue("table")]
	if table == nil {
		return nil, fail(http.StatusNotFound, "NoSuchTableException", "no table %s", r.PathValue("table"))
	}
	if table.File != "" {
		if _, failed := readFile(r.Context(), table.File); failed != nil {
			return nil, failed
		}
	}
	return table.clone(), nil
}

func (s *Server) load(r *http.Request) (any, *failure) {
	table, failed := s.find(r)
	if failed != nil {
		return nil, failed
	}
	if r.FormValue("snapshots") == "refs" {
		table.keepOnlyCurrent()
	}
	return table.reply(), nil
}

func (t *Table) keepOnlyCurrent() {
	t.Snapshots = slices.DeleteFunc(t.Snapshots, func(s Snapshot) bool { return s.ID != t.SnapshotID })
}

func (s *Server) drop(r *http.Request) (any, *failure) {
	if r.FormValue("purgeRequested") == "true" {
		return nil, fail(http.StatusForbidden, "ForbiddenException", "no purge is allowed")
	}
	_, failed := s.find(r)
	if failed == nil {
		delete(s.namespaces[r.PathValue("namespace")], r.PathValue("table"))
	}
	return nil, failed
}

func (s *Server) commit(r *http.Request) (any, *failure) {
	var request struct{ Requirements, Updates []change }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, invalid("%v", err)
	}
	table, failed := s.find(r)
	if failed != nil {
		return nil, failed
	}
	for _, required := range request.Requirements {
		if !table.meets(required) {
			return nil, fail(http.StatusConflict, "CommitFailedException", "Requirement failed: %s", required.Type)
		}
	}
	edit := &edit{Table: table, addedSchema: -1, keepsSnapshots: s.likeNessie}
	for _, update := range request.Updates {
		if failed := edit.apply(update); failed != nil {
			return nil, failed
		}
	}
	if s.likeNessie {
		table.keepOnlyCurrent()
	}
	name := fmt.Sprintf("metadata/%05d-%s.metadata.json", table.LastSequence, uuid.New())
	files, err := logstore.Open(r.Context(), table.Location)
	if err == nil {
		err = files.Create(context.WithoutCancel(r.Context()), name, respelt(table))
	}
	if err != nil {
		return nil, fail(http.StatusInternalServerError, "RuntimeIOException", "%v", err)
	}
	table.File = table.Location + "/" + name
	s.namespaces[r.PathValue("namespace")][r.PathValue("table")] = table
	return table.reply(), nil
}
