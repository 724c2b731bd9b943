package iceberg

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/stats"
)

const (
	statusExisting, statusAdded = 0, 1
	contentData                 = 0
	// The branches of an optional Avro value.
	absent, present = 0, 1
)

// manifest is an entry of a manifest list.
type manifest struct {
	Path          string          `avro:"manifest_path"`
	Length        int64           `avro:"manifest_length"`
	SpecID        int             `avro:"partition_spec_id"`
	Content       int             `avro:"content"`
	Sequence      int64           `avro:"sequence_number"`
	MinSequence   int64           `avro:"min_sequence_number"`
	SnapshotID    int64           `avro:"added_snapshot_id"`
	AddedFiles    int             `avro:"added_files_count"`
	ExistingFiles int             `avro:"existing_files_count"`
	DeletedFiles  int             `avro:"deleted_files_count"`
	AddedRows     int64           `avro:"added_rows_count"`
	ExistingRows  int64           `avro:"existing_rows_count"`
	DeletedRows   int64           `avro:"deleted_rows_count"`
	Partitions    *[]fieldSummary `avro:"partitions"`
}

func (m *manifest) files() int { return m.AddedFiles + m.ExistingFiles }

type fieldSummary struct {
	ContainsNull bool    `avro:"contains_null"`
	ContainsNaN  *bool   `avro:"contains_nan"`
	Lower        *[]byte `avro:"lower_bound"`
	Upper        *[]byte `avro:"upper_bound"`
}

// entry is the part of a manifest's entry that the Delta log does not hold.
type entry struct {
	SnapshotID *int64 `avro:"snapshot_id"`
	Sequence   *int64 `avro:"sequence_number"`
	File       struct {
		Path string `avro:"file_path"`
	} `avro:"data_file"`
}

// origin is the snapshot that added a file.
type origin struct{ snapshotID, sequence int64 }

// manifestWriter builds one manifest in memory.
type manifestWriter struct {
	layout  *layout
	data    bytes.Buffer
	encoder *ocf.Encoder
	row     *avro.Writer
	stats   stats.File
	ranges  []partitionRange
	listed  manifest
}

func newManifestWriter(l *layout, columns tableSchema, spec partitionSpec, snapshot origin) (*manifestWriter, error) {
	w := &manifestWriter{
		layout: l, row: avro.NewWriter(nil, 1024),
		stats: stats.File{Columns: slices.Clone(l.leaves)}, ranges: make([]partitionRange, len(l.partitions)),
		listed: manifest{SpecID: spec.ID, SnapshotID: snapshot.snapshotID, Sequence: snapshot.sequence, MinSequence: snapshot.sequence},
	}
	schemaText, err := json.Marshal(columns)
	if err != nil {
		return nil, err
	}
	specText, err := json.Marshal(spec.Fields)
	if err != nil {
		return nil, err
	}
	w.encoder, err = newEncoder(&w.data, entrySchema(spec, l.partitions), map[string][]byte{
		"schema": schemaText, "schema-id": []byte(strconv.Itoa(columns.ID)),
		"partition-spec": specText, "partition-spec-id": []byte(strconv.Itoa(spec.ID)), "content": []byte("data"),
	})
	return w, err
}

func (w *manifestWriter) add(path string, add *actions.Add, from origin) error {
	if err := w.layout.table.CheckIcebergFile(add); err != nil {
		return err
	}
	w.stats.Decode(add.Stats)
	w.row.Reset(nil)
	if from.snapshotID == w.listed.SnapshotID {
		w.row.WriteInt(statusAdded)
		w.listed.AddedFiles++
		w.listed.AddedRows += w.stats.NumRecords
	} else {
		w.row.WriteInt(statusExisting)
		w.listed.ExistingFiles++
		w.listed.ExistingRows += w.stats.NumRecords
		w.listed.MinSequence = min(w.listed.MinSequence, from.sequence)
	}
	for _, number := range []int64{from.snapshotID, from.sequence, from.sequence} {
		w.row.WriteLong(present)
		w.row.WriteLong(number)
	}
	w.row.WriteInt(contentData)
	w.row.WriteString(path)
	w.row.WriteString("PARQUET")
	for i, field := range w.layout.partitions {
		value, err := w.layout.table.PartitionValue(field, add.PartitionValues)
		if err != nil {
			return err
		}
		w.ranges[i].add(value)
		w.writePartition(field.Type, value)
	}
	w.row.WriteLong(w.stats.NumRecords)
	w.row.WriteLong(add.Size)
	w.writeStats()
	_, err := w.encoder.Write(w.row.Buffer())
	return err
}

func (w *manifestWriter) writePartition(t schema.Type, value any) {
	if value == nil {
		w.row.WriteLong(absent)
		return
	}
	w.row.WriteLong(present)
	switch v := value.(type) {
	case bool:
		w.row.WriteBool(v)
	case int64:
		// Avro spells an int as it does a long.
		w.row.WriteLong(v)
	case float64:
		if t.Kind == schema.Float {
			w.row.WriteFloat(float32(v))
		} else {
			w.row.WriteDouble(v)
		}
	case string:
		w.row.WriteString(v)
	case decimal128.Num:
		full := decimalBytes(v)
		_, _ = w.row.Write(full[len(full)-decimalSize(t):])
	}
}

func (w *manifestWriter) writeStats() {
	writeByColumn(w, w.row.WriteLong, func(c *stats.Column) (int64, bool) { return w.stats.NumRecords, c.NullCount != stats.Unknown })
	writeByColumn(w, w.row.WriteLong, func(c *stats.Column) (int64, bool) {
		// Wide statistics are exact only in saying that there is no null.
		return c.NullCount, c.NullCount == 0 || c.NullCount > 0 && !w.stats.Wide
	})
	writeByColumn(w, w.row.WriteBytes, func(c *stats.Column) ([]byte, bool) {
		bound := encodeBound(c.Type, c.Min, lower)
		return bound, bound != nil
	})
	writeByColumn(w, w.row.WriteBytes, func(c *stats.Column) ([]byte, bool) {
		bound := encodeBound(c.Type, c.Max, upper)
		return bound, bound != nil
	})
}

// writeByColumn writes a map from field ids to the measures that are known.
func writeByColumn[T any](w *manifestWriter, write func(T), measure func(*stats.Column) (T, bool)) {
	var ids []int
	var measures []T
	for i, id := range w.layout.leafIDs {
		if value, known := measure(&w.stats.Columns[i]); known {
			ids, measures = append(ids, id), append(measures, value)
		}
	}
	if len(ids) == 0 {
		w.row.WriteLong(absent)
		return
	}
	w.row.WriteLong(present)
	w.row.WriteLong(int64(len(ids)))
	for i, id := range ids {
		w.row.WriteInt(int32(id))
		write(measures[i])
	}
	// An empty block ends an array.
	w.row.WriteLong(0)
}

// finish returns the manifest's bytes, and its entry for the list, which lacks the path.
func (w *manifestWriter) finish() ([]byte, manifest, error) {
	err := w.encoder.Close()
	summaries := make([]fieldSummary, len(w.ranges))
	for i, field := range w.layout.partitions {
		summaries[i] = w.ranges[i].summary(field.Type)
	}
	w.listed.Partitions, w.listed.Length = &summaries, int64(w.data.Len())
	return w.data.Bytes(), w.listed, err
}
