package schema

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/internal/base/errs"
)

var jsonNames = [...]string{
	Void: "void", Boolean: "boolean", Byte: "byte", Short: "short", Integer: "integer", Long: "long",
	Float: "float", Double: "double", Decimal: "decimal", String: "string", Binary: "binary",
	Date: "date", Timestamp: "timestamp", TimestampNTZ: "timestamp_ntz", Variant: "variant",
	Array: "array", Map: "map", Struct: "struct",
}

// ParseJSON reads a schema in the form of the log's schemaString.
func ParseJSON(text string) (Schema, error) {
	t, err := decodeType([]byte(text), 0)
	if err != nil {
		return nil, fmt.Errorf("invalid schema: %w", err)
	}
	if t.Kind != Struct {
		return nil, fmt.Errorf("invalid schema: it is %s, not a struct", t)
	}
	return t.Fields, nil
}

// MarshalJSON writes the schema in the form of the log's schemaString.
func (s Schema) MarshalJSON() ([]byte, error) {
	return Type{Kind: Struct, Fields: s}.MarshalJSON()
}

// UnmarshalJSON is ParseJSON for JSON decoders.
func (s *Schema) UnmarshalJSON(data []byte) (err error) {
	*s, err = ParseJSON(string(data))
	return err
}

// MarshalJSON writes the type as the log does.
func (t Type) MarshalJSON() ([]byte, error) {
	if err := t.validate(0); err != nil {
		return nil, err
	}
	return t.appendJSON(nil)
}

// UnmarshalJSON reads a type as the log writes it.
func (t *Type) UnmarshalJSON(data []byte) (err error) {
	*t, err = decodeType(data, 0)
	return err
}

// MarshalJSON writes the field as the log does.
func (f Field) MarshalJSON() ([]byte, error) {
	if err := (Schema{f}).Validate(); err != nil {
		return nil, err
	}
	return f.appendJSON(nil)
}

// UnmarshalJSON reads a field as the log writes it.
func (f *Field) UnmarshalJSON(data []byte) (err error) {
	var wire jsonField
	if err = json.Unmarshal(data, &wire); err == nil {
		*f, err = wire.decode(0)
	}
	return err
}

func (t Type) appendJSON(out []byte) (_ []byte, err error) {
	if t.UserDefined != nil {
		if stored, err := decodeType(t.UserDefined, 0); err != nil || !stored.Equal(t) {
			return nil, errors.New("it has a user-defined type, which cannot be changed")
		}
		return append(out, t.UserDefined...), nil
	}
	switch t.Kind {
	case Decimal:
		return fmt.Appendf(out, `"decimal(%d,%d)"`, t.Precision, t.Scale), nil
	case String:
		// Only outside a field, whose metadata has the collations.
		if t.Collation != "" {
			text, err := json.Marshal("string collate " + QuoteName(t.Collation))
			return append(out, text...), err
		}
	case YearMonthInterval, DayTimeInterval:
		return fmt.Appendf(out, "%q", strings.ToLower(t.String())), nil
	case Array:
		out, err = t.Elem.appendJSON(append(out, `{"type":"array","elementType":`...))
		return fmt.Appendf(out, `,"containsNull":%t}`, t.ContainsNull), err
	case Map:
		if out, err = t.Key.appendJSON(append(out, `{"type":"map","keyType":`...)); err != nil {
			return nil, err
		}
		out, err = t.Elem.appendJSON(append(out, `,"valueType":`...))
		return fmt.Appendf(out, `,"valueContainsNull":%t}`, t.ContainsNull), err
	case Struct:
		out = append(out, `{"type":"struct","fields":[`...)
		for i, f := range t.Fields {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = f.appendJSON(out); err != nil {
				return nil, inColumn(f.Name, err)
			}
		}
		return append(out, "]}"...), nil
	}
	return fmt.Appendf(out, "%q", jsonNames[t.Kind]), nil
}

func (f Field) appendJSON(out []byte) ([]byte, error) {
	f = f.collationsToMetadata()
	name, err := json.MarshalWithOption(f.Name, json.DisableHTMLEscape())
	if err != nil {
		return nil, err
	}
	metadata := []byte("{}")
	if len(f.Metadata) > 0 {
		if metadata, err = json.MarshalWithOption(f.Metadata, json.DisableHTMLEscape()); err != nil {
			return nil, err
		}
	}
	out, err = f.Type.appendJSON(fmt.Appendf(out, `{"name":%s,"type":`, name))
	return fmt.Appendf(out, `,"nullable":%t,"metadata":%s}`, f.Nullable, metadata), err
}

type jsonType struct {
	Type              string          `json:"type"`
	ElementType       json.RawMessage `json:"elementType"`
	ContainsNull      *bool           `json:"containsNull"`
	KeyType           json.RawMessage `json:"keyType"`
	ValueType         json.RawMessage `json:"valueType"`
	ValueContainsNull *bool           `json:"valueContainsNull"`
	SQLType           json.RawMessage `json:"sqlType"`
	Fields            []jsonField     `json:"fields"`
}

type jsonField struct {
	Name     string                     `json:"name"`
	Type     json.RawMessage            `json:"type"`
	Nullable *bool                      `json:"nullable"`
	Metadata map[string]json.RawMessage `json:"metadata"`
}

func (f jsonField) decode(depth int) (Field, error) {
	t, err := decodeType(f.Type, depth)
	if err != nil {
		return Field{}, inColumn(f.Name, err)
	}
	field := Field{Name: f.Name, Type: t, Nullable: orTrue(f.Nullable)}
	if len(f.Metadata) > 0 {
		field.Metadata = f.Metadata
	}
	if field, err = field.collationsToType(); err != nil {
		return Field{}, inColumn(f.Name, err)
	}
	return field, nil
}

func decodeType(data []byte, depth int) (Type, error) {
	if depth > maxDepth {
		return Type{}, errTooDeep
	}
	if len(data) == 0 {
		return Type{}, errors.New("a type is missing")
	}
	var wire jsonType
	var target any = &wire
	if data[0] == '"' {
		target = &wire.Type
	}
	if err := json.Unmarshal(data, target); err != nil {
		return Type{}, err
	}
	switch wire.Type {
	case "udt": // a Spark user-defined type is stored as its SQL type
		t, err := decodeType(wire.SQLType, depth+1)
		t.UserDefined = append(json.RawMessage{}, data...)
		return t, err
	case "array":
		elem, err := decodeType(wire.ElementType, depth+1)
		return Type{Kind: Array, Elem: &elem, ContainsNull: orTrue(wire.ContainsNull)}, err
	case "map":
		key, err := decodeType(wire.KeyType, depth+1)
		if err != nil {
			return Type{}, err
		}
		elem, err := decodeType(wire.ValueType, depth+1)
		return Type{Kind: Map, Key: &key, Elem: &elem, ContainsNull: orTrue(wire.ValueContainsNull)}, err
	case "struct":
		fields := make(Schema, len(wire.Fields))
		for i, f := range wire.Fields {
			var err error
			if fields[i], err = f.decode(depth + 1); err != nil {
				return Type{}, err
			}
		}
		return Type{Kind: Struct, Fields: fields}, nil
	}
	if strings.ContainsRune(wire.Type, '<') {
		return Type{}, fmt.Errorf("unknown type %q", wire.Type)
	}
	t, err := ParseType(wire.Type)
	if err != nil && sparkOnlyType.MatchString(wire.Type) {
		return t, fmt.Errorf("%w type %s", errs.ErrUnsupported, wire.Type)
	}
	return t, err
}

// sparkOnlyType matches the types beyond the protocol that Spark can put into a schema.
var sparkOnlyType = regexp.MustCompile(`^(interval|time|timestamp_[ln]tz|geometry|geography|char|varchar|string collate)\b`)

func orTrue(flag *bool) bool { return flag == nil || *flag }
