package rows

import (
	"cmp"
	"database/sql/driver"
	"encoding/json"
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/gotypes"
)

// step leads from a Go value to the one that is stored for it.
type step uint8

const (
	direct step = iota
	viaPointer
	viaWrapper
	viaMethods
	viaJSON
)

// usualDecimal is also what Spark takes for a decimal of unknown size.
var usualDecimal = schema.Type{Kind: schema.Decimal, Precision: 38, Scale: 18}

func newPointer(field string, t reflect.Type, options tag, outer []reflect.Type) (*node, error) {
	inner, err := newNode(field, t.Elem(), options, outer)
	if err != nil {
		return nil, err
	}
	if inner.via == direct && inner.nullable {
		return nil, inner.errorf("%s can be nil itself: drop the pointer", t.Elem())
	}
	return &node{field: field, goType: t, nullable: true, via: viaPointer, inner: inner}, nil
}

// newIndirect plans a type that stands for another value. It returns nil if t does not.
func newIndirect(field string, t reflect.Type, options tag, outer []reflect.Type) (n *node, err error) {
	n = &node{field: field, goType: t}
	wrapper, wraps := gotypes.WrapperOf(t)
	hasMethods := t != ratType && (gotypes.Marshals(t) || gotypes.Unmarshals(t))
	isForValues := (t.Kind() == reflect.Slice || t.Kind() == reflect.Map) && (options.column.Kind != schema.Void || options.truncate)
	switch {
	case options.json, gotypes.IsJSON(t) && !hasMethods && !isForValues && !options.marshal:
		n.via, n.nullable, n.inner = viaJSON, gotypes.CanBeNil(t), newText(field, cmp.Or(options.column.Kind, schema.String))
	case wraps:
		n.via, n.wrapper = viaWrapper, wrapper
		if n.inner, err = newNode(field, t.Field(0).Type, options, outer); err == nil {
			n.nullable = wrapper.Nullable || n.inner.nullable
		}
	case hasMethods && !isForValues:
		n.via, n.nullable = viaMethods, gotypes.MayBeNull(t)
		err = n.planMethods(options)
	default:
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return n, nil
}

func newText(field string, kind schema.Kind) *node {
	return &node{field: field, goType: reflect.TypeFor[string](), text: true, column: schema.Type{Kind: kind}}
}

// planMethods finds the column's type by trying them out.
func (n *node) planMethods(options tag) (err error) {
	n.inner, options.marshal = newText(n.field, schema.String), false
	switch sample := gotypes.Sample(n.goType).(type) {
	case bool, int64, float64, time.Time:
		if options.column.Kind != schema.Decimal {
			n.inner, err = newPlain(n.field, reflect.TypeOf(sample), options, nil)
			return err
		}
	case []byte:
		if n.givesBytes = true; !json.Valid(sample) {
			n.inner.column.Kind = schema.Binary
		}
	}
	if n.inner.declared = options.column.Kind != schema.Void; n.inner.declared {
		n.inner.column = options.column
	} else if gotypes.IsDecimal(n.goType) {
		n.inner.column = usualDecimal
	}
	return nil
}

// follow replaces values with those that are stored for them.
func (n *node) follow(all []reflect.Value) (err error) {
	for i, v := range all {
		switch {
		case !v.IsValid():
		case n.via == viaPointer:
			all[i] = v.Elem()
		case n.via == viaWrapper:
			all[i] = n.wrapper.Unwrap(v)
		default:
			if all[i], err = n.marshal(v); err != nil {
				return errs.AtRow(i, err)
			}
		}
	}
	return nil
}

func (n *node) marshal(v reflect.Value) (none reflect.Value, err error) {
	var value driver.Value
	if n.via == viaJSON {
		value, err = gotypes.MarshalJSON(v)
	} else {
		value, err = gotypes.Marshal(v)
	}
	switch {
	case err != nil:
		return none, n.mismatchf("%w", err)
	case value == nil && n.nullable:
		return none, nil
	case value == nil:
		return none, n.mismatchf("%s gives a null: use a pointer", n.goType)
	case reflect.TypeOf(value) == n.inner.goType:
		return reflect.ValueOf(value), nil
	case n.inner.text:
		return reflect.ValueOf(gotypes.Text(value)), nil
	}
	return none, n.mismatchf("the method Value of %s gives both %s and %T", n.goType, n.inner.goType, value)
}

// indirectDecoder reads the rows that are not null.
func (l *layout) indirectDecoder(column arrow.Array) (decoder, error) {
	switch l.via {
	case viaJSON:
		return l.jsonDecoder(column), nil
	case viaMethods:
		return l.methodsDecoder(column)
	}
	read, err := l.children[0].valueDecoder(column)
	if l.via == viaWrapper {
		return func(row int, target reflect.Value) error { return read(row, l.wrapper.Fill(target)) }, err
	}
	return func(row int, target reflect.Value) error {
		target.Set(reflect.New(l.inner.goType))
		return read(row, target.Elem())
	}, err
}

func (l *layout) jsonDecoder(column arrow.Array) decoder {
	stored := *l.at.typ
	return func(row int, target reflect.Value) error {
		var text []byte
		if v := values.At(column, row); stored.Kind == schema.String || stored.Kind == schema.Binary {
			text = []byte(v.(string))
		} else {
			text = values.AppendJSON(nil, stored, v)
		}
		if err := gotypes.UnmarshalJSON(target, text); err != nil {
			return l.mismatchf("%w", err)
		}
		return nil
	}
}

func (l *layout) methodsDecoder(column arrow.Array) (decoder, error) {
	stored := *l.at.typ
	if !gotypes.Unmarshals(l.goType) {
		return nil, l.mismatchf("%s needs a method Scan or UnmarshalText to be read from %s", l.goType, stored)
	}
	return func(row int, target reflect.Value) error {
		v := values.At(column, row)
		text := func() []byte {
			if content, isText := v.(string); isText {
				return []byte(content)
			}
			return values.AppendText(nil, stored, v)
		}
		value := driverValue(stored, v, l.givesBytes, text)
		err := gotypes.Unmarshal(target, value, text)
		// Drivers differ in which of the two they give for text, and many types take only one.
		if _, isString := value.(string); err != nil && isString {
			if target.SetZero(); gotypes.Unmarshal(target, text(), text) == nil {
				return nil
			}
		}
		if err != nil {
			return l.mismatchf("%w", err)
		}
		return nil
	}, nil
}

// driverValue returns a table's value as a driver of database/sql would give it.
func driverValue(t schema.Type, v any, asBytes bool, text func() []byte) driver.Value {
	switch {
	case t.Kind == schema.Date:
		return values.Midnight(v.(int64))
	case t.Kind == schema.Timestamp, t.Kind == schema.TimestampNTZ:
		return time.UnixMicro(v.(int64)).UTC()
	case t.Kind < schema.Decimal, t.Kind == schema.String && !asBytes:
		return v
	case t.Kind == schema.Binary, asBytes:
		return text()
	}
	return string(text())
}
