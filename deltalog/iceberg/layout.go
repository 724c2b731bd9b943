package iceberg

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/stats"
)

type object = map[string]any

// layout is a table's columns and partitioning in Iceberg's terms.
type layout struct {
	table  *meta.Table
	fields json.RawMessage
	names  []mappedName
	// spec lacks its ids, which depend on the metadata before.
	spec       []partitionField
	partitions []schema.Field
	// leaves are the columns that may have statistics, and leafIDs their field ids.
	leaves  []stats.Column
	leafIDs []int
	types   map[int]string
	lastID  int
	// fingerprint covers all that a manifest's bytes depend on: of the names, only the partition columns'.
	fingerprint string
	err         error
}

type partitionField struct {
	Name      string `json:"name"`
	Transform string `json:"transform"`
	SourceID  int    `json:"source-id"`
	FieldID   int    `json:"field-id"`
}

// mappedName finds a column in a file that was written without field ids.
type mappedName struct {
	FieldID int          `json:"field-id"`
	Names   []string     `json:"names"`
	Fields  []mappedName `json:"fields,omitempty"`
}

var primitives = map[schema.Kind]string{
	schema.Boolean: "boolean", schema.Byte: "int", schema.Short: "int", schema.Integer: "int", schema.Long: "long",
	schema.Float: "float", schema.Double: "double", schema.String: "string", schema.Binary: "binary",
	schema.Date: "date", schema.Timestamp: "timestamptz", schema.TimestampNTZ: "timestamp",
}

func newLayout(s *state.Snapshot) (_ *layout, err error) {
	l := &layout{table: s.Table, types: map[int]string{}, spec: []partitionField{}}
	var fields []object
	if fields, l.names = l.convertFields(s.Schema); l.err != nil {
		return nil, l.err
	}
	if l.fields, err = json.Marshal(fields); err != nil {
		return nil, err
	}
	l.findLeaves(s.Schema, nil)
	for _, position := range s.Partitions {
		field := s.Schema[position]
		if !field.Type.Kind.IsScalar() {
			return nil, errs.New(errs.ErrUnsupported, "Iceberg cannot partition by the %s column %s", field.Type, schema.QuoteName(field.Name))
		}
		l.partitions = append(l.partitions, field)
		l.spec = append(l.spec, partitionField{Name: field.Name, Transform: "identity", SourceID: fieldID(field)})
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %v %v", s.Metadata.ID, s.Log.Store.URL(), l.types, l.spec))
	l.fingerprint = hex.EncodeToString(sum[:16])
	return l, nil
}

func fieldID(field schema.Field) (id int) {
	field.Lookup(meta.ColumnIDKey, &id)
	return id
}

func (l *layout) convertFields(fields schema.Schema) (converted []object, names []mappedName) {
	converted = []object{}
	for _, field := range fields {
		physical := l.table.PhysicalName(field)
		typ, name := l.convert(field, field.Type, fieldID(field), physical)
		name.Names = []string{physical}
		entry := object{"id": name.FieldID, "name": field.Name, "required": !field.Nullable, "type": typ}
		if comment := ""; field.Lookup("comment", &comment) {
			entry["doc"] = comment
		}
		converted, names = append(converted, entry), append(names, name)
	}
	return converted, names
}

// convert returns the Iceberg form of a field's type, or of the part of it that
// key names among the field's nested ids.
func (l *layout) convert(field schema.Field, t schema.Type, id int, key string) (any, mappedName) {
	if _, taken := l.types[id]; taken || id <= 0 {
		l.err = errs.New(errs.ErrCorrupt, "the column %s, or a part of it, has no field id of its own", schema.QuoteName(field.Name))
	}
	l.types[id], l.lastID = t.Kind.String(), max(l.lastID, id)
	name := mappedName{FieldID: id}
	nested := func(parent object, part string, t schema.Type) {
		var ids map[string]int
		field.Lookup(meta.NestedIDsKey, &ids)
		typ, child := l.convert(field, t, ids[key+"."+part], key+"."+part)
		child.Names = []string{part}
		parent[part], parent[part+"-id"], name.Fields = typ, child.FieldID, append(name.Fields, child)
	}
	switch t.Kind {
	case schema.Struct:
		var fields []object
		fields, name.Fields = l.convertFields(t.Fields)
		return object{"type": "struct", "fields": fields}, name
	case schema.Array:
		list := object{"type": "list", "element-required": !t.ContainsNull}
		nested(list, "element", *t.Elem)
		return list, name
	case schema.Map:
		entries := object{"type": "map", "value-required": !t.ContainsNull}
		nested(entries, "key", *t.Key)
		nested(entries, "value", *t.Elem)
		return entries, name
	case schema.Decimal:
		l.types[id] = t.String()
		return strings.ToLower(t.String()), name
	}
	if primitives[t.Kind] == "" {
		l.err = errs.New(errs.ErrUnsupported, "Iceberg v2 has no type for the %s in the column %s", t, schema.QuoteName(field.Name))
	}
	return primitives[t.Kind], name
}

func (l *layout) findLeaves(fields schema.Schema, within []string) {
	for _, field := range fields {
		path := append(slices.Clone(within), l.table.PhysicalName(field))
		if field.Type.Kind == schema.Struct {
			l.findLeaves(field.Type.Fields, path)
		} else if field.Type.Kind.IsScalar() {
			l.leaves = append(l.leaves, stats.Column{Path: path, Type: field.Type})
			l.leafIDs = append(l.leafIDs, fieldID(field))
		}
	}
}

// withDropped keeps the names of dropped columns in a mapping. Older files still have them, and
// PyIceberg refuses a file without ids that has a name which the mapping lacks.
func withDropped(current, earlier []mappedName) []mappedName {
	all := slices.Clone(current)
	for _, old := range earlier {
		i := slices.IndexFunc(all, func(m mappedName) bool { return m.FieldID == old.FieldID })
		isTaken := slices.ContainsFunc(all, func(m mappedName) bool {
			return slices.ContainsFunc(m.Names, func(name string) bool { return slices.Contains(old.Names, name) })
		})
		if i >= 0 {
			all[i].Fields = withDropped(all[i].Fields, old.Fields)
		} else if !isTaken {
			all = append(all, old)
		}
	}
	return all
}
