package meta

import (
	"fmt"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/property"
)

// mappedOnly holds the characters that Spark allows in a name only under column mapping.
const mappedOnly = " ,;{}()\n\t="

// WithoutMapping returns the definition with every column stored under its own name.
// Its data files have to be written anew.
func (t *Table) WithoutMapping() (*Table, error) {
	d := t.Draft()
	var unfit string
	if AnyField(d.Schema, func(f schema.Field) bool { unfit = f.Name; return strings.ContainsAny(f.Name, mappedOnly) }) {
		return nil, fmt.Errorf("without column mapping no name can hold any of %q, and %s does: rename it first", mappedOnly, schema.QuoteName(unfit))
	}
	d.Schema = MapFields(d.Schema, withoutMapping)
	delete(d.Properties, property.ColumnMapping)
	delete(d.Properties, property.MaxColumnID)
	text, err := d.schemaString()
	if err != nil {
		return nil, err
	}
	metadata := t.Metadata
	metadata.SchemaString, metadata.Configuration = text, d.Properties
	return New(t.Protocol, metadata)
}

// HasRenamed reports whether some field has another name in the files.
func (t *Table) HasRenamed() bool {
	return AnyField(t.Schema, func(f schema.Field) bool { return t.PhysicalName(f) != f.Name })
}

// ReusesNamesOf reports whether column mapping has been removed since an earlier definition with renamed
// or dropped columns, so that a name in that one's files may now be another column's.
func (t *Table) ReusesNamesOf(earlier *Table) bool {
	// A restore to before the mapping keeps the count of ids, and brings back names that agree with the files.
	if _, counts := t.Properties[property.MaxColumnID]; counts || earlier.Mapping == parquetio.NoMapping || t.Mapping != parquetio.NoMapping {
		return false
	}
	var fields int64
	AnyField(earlier.Schema, func(schema.Field) bool {
		fields++
		return false
	})
	return earlier.HasRenamed() || fields < earlier.Properties.Int(property.MaxColumnID)
}

func withoutMapping(field schema.Field) schema.Field {
	return field.With(ColumnIDKey, nil).With(PhysicalNameKey, nil).With(NestedIDsKey, nil)
}
