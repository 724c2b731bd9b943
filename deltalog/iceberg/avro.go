package iceberg

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/logstore"
)

func required(id int, name string, typ any) object {
	return object{"field-id": id, "name": name, "type": typ}
}

func optional(id int, name string, typ any) object {
	return object{"field-id": id, "name": name, "type": []any{"null", typ}, "default": nil}
}

func record(name string, fields ...object) object {
	return object{"type": "record", "name": name, "fields": append([]object{}, fields...)}
}

// byColumn is a map whose keys are field ids, which Avro must hold as an array.
func byColumn(keyID, valueID int, value string) object {
	pair := record(fmt.Sprintf("k%d_v%d", keyID, valueID), required(keyID, "key", "int"), required(valueID, "value", value))
	return object{"type": "array", "logicalType": "map", "items": pair}
}

func listSchema() object {
	summary := record("r508", required(509, "contains_null", "boolean"), optional(518, "contains_nan", "boolean"),
		optional(510, "lower_bound", "bytes"), optional(511, "upper_bound", "bytes"))
	return record("manifest_file",
		required(500, "manifest_path", "string"), required(501, "manifest_length", "long"),
		required(502, "partition_spec_id", "int"), required(517, "content", "int"),
		required(515, "sequence_number", "long"), required(516, "min_sequence_number", "long"),
		required(503, "added_snapshot_id", "long"),
		required(504, "added_files_count", "int"), required(505, "existing_files_count", "int"), required(506, "deleted_files_count", "int"),
		required(512, "added_rows_count", "long"), required(513, "existing_rows_count", "long"), required(514, "deleted_rows_count", "long"),
		optional(507, "partitions", object{"type": "array", "element-id": 508, "items": summary}))
}

// entrySchema must list its fields in the order in which manifestWriter.add writes them.
func entrySchema(spec partitionSpec, partitions []schema.Field) object {
	var tuple []object
	taken := map[string]bool{}
	for i, field := range spec.Fields {
		name := avroName(field.Name)
		// One column's name may be another's escaped.
		for taken[name] {
			name += "_"
		}
		taken[name] = true
		tuple = append(tuple, optional(field.FieldID, name, partitionType(partitions[i].Type, field.FieldID)))
	}
	file := record("r2",
		required(134, "content", "int"), required(100, "file_path", "string"), required(101, "file_format", "string"),
		required(102, "partition", record("r102", tuple...)),
		required(103, "record_count", "long"), required(104, "file_size_in_bytes", "long"),
		optional(109, "value_counts", byColumn(119, 120, "long")), optional(110, "null_value_counts", byColumn(121, 122, "long")),
		optional(125, "lower_bounds", byColumn(126, 127, "bytes")), optional(128, "upper_bounds", byColumn(129, 130, "bytes")))
	return record("manifest_entry", required(0, "status", "int"), optional(1, "snapshot_id", "long"),
		optional(3, "sequence_number", "long"), optional(4, "file_sequence_number", "long"), required(2, "data_file", file))
}

// avroName escapes a name as Iceberg's Java library does. That library keeps
// letters beyond ASCII, which Avro's specification forbids, so they are escaped too.
func avroName(name string) string {
	var escaped strings.Builder
	for i, c := range utf16.Encode([]rune(name)) {
		switch digit := '0' <= c && c <= '9'; {
		case digit && i == 0:
			fmt.Fprintf(&escaped, "_%c", c)
		case digit || c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z':
			escaped.WriteByte(byte(c))
		default:
			fmt.Fprintf(&escaped, "_x%X", c)
		}
	}
	return escaped.String()
}

func partitionType(t schema.Type, id int) any {
	switch t.Kind {
	case schema.Binary:
		return "bytes"
	case schema.Date:
		return object{"type": "int", "logicalType": "date"}
	case schema.Timestamp, schema.TimestampNTZ:
		return object{"type": "long", "logicalType": "timestamp-micros", "adjust-to-utc": t.Kind == schema.Timestamp}
	case schema.Decimal:
		return object{"type": "fixed", "name": "decimal_" + strconv.Itoa(id), "size": decimalSize(t),
			"logicalType": "decimal", "precision": t.Precision, "scale": t.Scale}
	}
	return primitives[t.Kind]
}

// newEncoder starts an Avro file whose header has the schema as given, field ids included.
func newEncoder(to *bytes.Buffer, definition object, header map[string][]byte) (*ocf.Encoder, error) {
	text, err := json.Marshal(definition)
	if err != nil {
		return nil, err
	}
	header["format-version"] = []byte("2")
	return ocf.NewEncoder(string(text), to, ocf.WithCodec(ocf.Deflate), ocf.WithBlockLength(manifestFiles), ocf.WithMetadata(header),
		ocf.WithEncoderSchemaCache(&avro.SchemaCache{}), ocf.WithSchemaMarshaler(func(avro.Schema) ([]byte, error) { return text, nil }))
}

// errDamaged marks metadata that is missing or unreadable, and is best written afresh.
var errDamaged = errors.New("damaged Iceberg metadata")

func readAvro[T any](ctx context.Context, store logstore.Store, location string) ([]T, error) {
	data, err := logstore.ReadAll(ctx, store, nameOf(location))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var records []T
	if err == nil {
		records, err = decodeAvro[T](data)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", errDamaged, location, err)
	}
	return records, nil
}

func decodeAvro[T any](data []byte) (records []T, err error) {
	defer errs.RecoverDecoding(&err)
	decoder, err := ocf.NewDecoder(bytes.NewReader(data), ocf.WithDecoderSchemaCache(&avro.SchemaCache{}))
	if err != nil {
		return nil, err
	}
	for decoder.HasNext() {
		var next T
		if err := decoder.Decode(&next); err != nil {
			return nil, err
		}
		records = append(records, next)
	}
	return records, decoder.Error()
}
