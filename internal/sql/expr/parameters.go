package expr

import (
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/gotypes"
)

func (p *parser) parameter() *Expr {
	start := p.next().Start
	if p.usedArgs++; p.usedArgs > len(p.args) {
		return p.checked(start, nil, fmt.Errorf("parameter %d was not given", p.usedArgs))
	}
	if e, isExpr := p.args[p.usedArgs-1].(*Expr); isExpr {
		return e
	}
	return p.parameterValue(start, reflect.ValueOf(p.args[p.usedArgs-1]))
}

// listParameter expands a slice that is a whole item of an IN list.
func (p *parser) listParameter() ([]*Expr, bool) {
	if !p.token.Is("?") || p.usedArgs == len(p.args) {
		return nil, false
	}
	list := reflect.ValueOf(p.args[p.usedArgs])
	if list.Kind() != reflect.Slice || isBytes(list) {
		return nil, false
	}
	start := p.next().Start
	p.usedArgs++
	items := make([]*Expr, list.Len())
	for i := range items {
		items[i] = p.parameterValue(start, list.Index(i))
	}
	return items, true
}

func (p *parser) parameterValue(start int, v reflect.Value) *Expr {
	e, err := goLiteral(v)
	if err != nil {
		err = fmt.Errorf("parameter %d: %w", p.usedArgs, err)
	}
	return p.checked(start, e, err)
}

func isBytes(v reflect.Value) bool {
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && v.Type().Elem().Kind() == reflect.Uint8
}

var (
	timeType    = reflect.TypeFor[time.Time]()
	kindsOfInts = map[reflect.Kind]schema.Kind{
		reflect.Int8: schema.Byte, reflect.Int16: schema.Short, reflect.Int32: schema.Integer, reflect.Int64: schema.Long,
	}
)

func goLiteral(v reflect.Value) (*Expr, error) {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if !v.IsValid() {
		return plainLiteral(v)
	}
	if wrapper, wraps := gotypes.WrapperOf(v.Type()); wraps {
		return goLiteral(wrapper.Unwrap(v))
	}
	// A []any is more likely a list that has missed its IN than JSON.
	if gotypes.Marshals(v.Type()) || gotypes.IsJSON(v.Type()) && (v.Kind() == reflect.Map || isBytes(v)) {
		return marshaledLiteral(v)
	}
	return plainLiteral(v)
}

// plainLiteral takes a value as its underlying type.
func plainLiteral(v reflect.Value) (*Expr, error) {
	switch {
	case !v.IsValid():
		return literal(voidType, nil), nil
	case v.Kind() == reflect.Bool:
		return literal(booleanType, v.Bool()), nil
	case v.Kind() == reflect.String:
		if id, isUUID := parseUUID(v.String()); isUUID {
			return openParameter(stringType, v.String(), id), nil
		}
		return literal(stringType, v.String()), nil
	case v.Type() == reflect.TypeFor[time.Duration]():
		return openParameter(longType, v.Int(), time.Duration(v.Int())), nil
	case v.Kind() == reflect.Int:
		return integerLiteral(v.Int()), nil
	case v.CanInt():
		return literal(schema.Type{Kind: kindsOfInts[v.Kind()]}, v.Int()), nil
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return integerLiteral(int64(v.Uint())), nil
	case v.CanUint():
		return literal(decimalType(20, 0), decimal128.FromU64(v.Uint())), nil
	case v.Kind() == reflect.Float32:
		return openParameter(floatType, v.Float(), v.Float()), nil
	case v.Kind() == reflect.Float64:
		return openParameter(doubleType, v.Float(), v.Float()), nil
	case isBytes(v):
		return literal(binaryType, string(gotypes.Addressable(v).Bytes())), nil
	case v.CanConvert(timeType):
		given := v.Convert(timeType).Interface().(time.Time)
		micros, err := timestampOf(given)
		return openParameter(timestampType, micros, given), err
	case v.Kind() == reflect.Slice:
		return nil, fmt.Errorf("a %s can only be an item of IN (?)", v.Type())
	}
	return nil, fmt.Errorf("the Go type %s has no SQL value", v.Type())
}

func openParameter(t schema.Type, value, given any) *Expr {
	return &Expr{syntax: literalSyntax, typ: t, value: value, given: given}
}

func timestampOf(t time.Time) (int64, error) {
	micros, fits := values.Micros(t)
	if !fits {
		return 0, fmt.Errorf("overflow: the year %d is beyond a timestamp", t.Year())
	}
	return micros, nil
}
