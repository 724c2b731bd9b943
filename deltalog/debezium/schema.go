package debezium

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// fieldSchema is a schema of Kafka Connect. Its methods take nil for none.
type fieldSchema struct {
	Field string `json:"field"`
	Type  string `json:"type"`
	// Name is that of the logical type.
	Name       string            `json:"name"`
	Parameters map[string]string `json:"parameters"`
	Fields     []*fieldSchema    `json:"fields"`
	Items      *fieldSchema      `json:"items"`
	Keys       *fieldSchema      `json:"keys"`
	Values     *fieldSchema      `json:"values"`

	byName map[string]*fieldSchema
}

func (s *fieldSchema) member(name string) *fieldSchema {
	if s == nil {
		return nil
	}
	if s.byName == nil {
		s.byName = map[string]*fieldSchema{}
		for _, field := range s.Fields {
			if field != nil {
				s.byName[field.Field] = field
			}
		}
	}
	return s.byName[name]
}

// schemaCache holds the last schema part, which the next event nearly always repeats.
type schemaCache struct {
	text     string
	envelope *fieldSchema
}

func (c *schemaCache) parse(text string) (row, source *fieldSchema, _ error) {
	if text != c.text {
		envelope := &fieldSchema{}
		if err := json.Unmarshal([]byte(text), envelope); err != nil {
			return nil, nil, fmt.Errorf("its schema part is malformed: %w", err)
		}
		c.text, c.envelope = text, envelope
	}
	return c.envelope.member("after"), c.envelope.member("source"), nil
}

// meaning is what a logical type stands for.
type meaning struct {
	// kind is String for a time of day.
	kind schema.Kind
	// unit is what a number counts, if the value is one.
	unit time.Duration
}

const (
	fixedDecimal    = "org.apache.kafka.connect.data.Decimal"
	variableDecimal = "io.debezium.data.VariableScaleDecimal"
	day             = 24 * time.Hour
)

var meanings = map[string]meaning{
	"io.debezium.time.Date":                   {schema.Date, day},
	"org.apache.kafka.connect.data.Date":      {schema.Date, day},
	"io.debezium.time.Time":                   {schema.String, time.Millisecond},
	"org.apache.kafka.connect.data.Time":      {schema.String, time.Millisecond},
	"io.debezium.time.MicroTime":              {schema.String, time.Microsecond},
	"io.debezium.time.NanoTime":               {schema.String, time.Nanosecond},
	"io.debezium.time.Timestamp":              {schema.TimestampNTZ, time.Millisecond},
	"org.apache.kafka.connect.data.Timestamp": {schema.TimestampNTZ, time.Millisecond},
	"io.debezium.time.MicroTimestamp":         {schema.TimestampNTZ, time.Microsecond},
	"io.debezium.time.NanoTimestamp":          {schema.TimestampNTZ, time.Nanosecond},
	"io.debezium.time.ZonedTimestamp":         {kind: schema.Timestamp},
	"io.debezium.time.IsoDate":                {kind: schema.Date},
	"io.debezium.time.IsoTimestamp":           {kind: schema.TimestampNTZ},
}

var plainKinds = map[string]schema.Kind{
	"boolean": schema.Boolean, "int8": schema.Byte, "int16": schema.Short, "int32": schema.Integer, "int64": schema.Long,
	"float": schema.Float, "double": schema.Double, "float32": schema.Float, "float64": schema.Double, "string": schema.String, "bytes": schema.Binary,
}

// typeOf returns the type of a new column, by its schema or else by a value that is not null.
func typeOf(value gjson.Result, s *fieldSchema) (t schema.Type, err error) {
	switch {
	case s == nil:
		return typeOfValue(value)
	case s.Name == fixedDecimal:
		scale, scaleErr := strconv.Atoi(s.Parameters["scale"])
		precision, _ := strconv.Atoi(s.Parameters["connect.decimal.precision"])
		if precision <= 0 {
			precision = values.MaxPrecision
		}
		if scaleErr != nil || scale < 0 || scale > precision || precision > values.MaxPrecision {
			return t, errors.New("no DECIMAL has its precision and scale")
		}
		return schema.Type{Kind: schema.Decimal, Precision: int32(precision), Scale: int32(scale)}, nil
	case s.Name == variableDecimal:
		return t, errors.New("it is a decimal whose scale varies")
	case meanings[s.Name].kind != schema.Void:
		return schema.Type{Kind: meanings[s.Name].kind}, nil
	case s.Type == "array" && s.Items != nil:
		element, err := typeOf(gjson.Result{}, s.Items)
		return schema.Type{Kind: schema.Array, Elem: &element, ContainsNull: true}, err
	case s.Type == "map" && s.Keys != nil && s.Keys.Type == "string" && s.Values != nil:
		element, err := typeOf(gjson.Result{}, s.Values)
		return schema.Type{Kind: schema.Map, Key: &schema.Type{Kind: schema.String}, Elem: &element, ContainsNull: true}, err
	case s.Type == "struct":
		t.Kind = schema.Struct
		for _, field := range s.Fields {
			member, err := typeOf(gjson.Result{}, field)
			if err != nil {
				return t, err
			}
			t.Fields = append(t.Fields, schema.Field{Name: field.Field, Type: member, Nullable: true})
		}
		return t, nil
	case plainKinds[s.Type] == schema.Void:
		return t, fmt.Errorf("its type %q is not known", s.Type)
	}
	return schema.Type{Kind: plainKinds[s.Type]}, nil
}

func typeOfValue(value gjson.Result) (schema.Type, error) {
	switch {
	case value.IsBool():
		return schema.Type{Kind: schema.Boolean}, nil
	case value.Type == gjson.String:
		return schema.Type{Kind: schema.String}, nil
	case value.Type == gjson.Number && strings.ContainsAny(value.Raw, ".eE"):
		return schema.Type{Kind: schema.Double}, nil
	case value.Type == gjson.Number:
		return schema.Type{Kind: schema.Long}, nil
	}
	return schema.Type{}, errors.New("no schema part gives the type of its members")
}
