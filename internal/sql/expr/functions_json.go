package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/sparkjson"
	"github.com/delta/delta/internal/sql/texts"
	"github.com/delta/delta/internal/sql/variants"
	"github.com/delta/delta/internal/values"
)

var jsonFunctions = map[string]function{
	"get_json_object":   simple(total("get_json_object", prepareJSONLookup), stringType, stringType, stringType),
	"json_array_length": simple(total("json_array_length", ofOne(jsonArrayLength)), intType, stringType),
	"json_object_keys":  simple(total("json_object_keys", boxedStrict(jsonObjectKeys)), stringArrayType, stringType),
	"from_json":         {2, 2, fromJSON},
	"to_json":           {1, 1, toJSON},
}

// looseJSON reads a text as the functions that take no schema do.
func looseJSON(text string) (sparkjson.Value, bool) {
	return sparkjson.First(text, sparkjson.SingleQuotes|sparkjson.ControlCharacters)
}

func prepareJSONLookup(call *node) routine {
	written, _ := call.args[1].value.(string)
	constantPath, isConstant := sparkjson.ParsePath(written)
	return ofTwo(func(text, pathText string) (found string, _ error) {
		v, ok := looseJSON(text)
		path := constantPath
		if ok && !isConstant {
			path, ok = sparkjson.ParsePath(pathText)
		}
		if ok {
			found, ok = path.Find(v)
		}
		if !ok {
			return "", errNull
		}
		return found, nil
	})(call)
}

func jsonArrayLength(text string) (count int64, _ error) {
	v, ok := looseJSON(text)
	if !ok || v.Kind() != sparkjson.Array {
		return 0, errNull
	}
	for range v.Elements() {
		count++
	}
	return count, nil
}

func jsonObjectKeys(_ *node, args []any) (any, error) {
	v, ok := looseJSON(args[0].(string))
	if !ok || v.Kind() != sparkjson.Object {
		return nil, nil
	}
	var names []any
	for name := range v.Members() {
		names = append(names, name)
	}
	return names, nil
}

// typeArgument reads a type, or a list of columns as a struct.
func typeArgument(n *node) (schema.Type, error) {
	text, err := constantText(n, "the type")
	if err != nil {
		return voidType, err
	}
	t, err := schema.ParseType(text)
	if err == nil {
		return nullable(t), nil
	}
	columns, columnsErr := schema.Parse(text)
	if columnsErr != nil {
		return voidType, err
	}
	t = schema.Type{Kind: schema.Struct}
	for _, column := range columns {
		t.Fields = append(t.Fields, schema.Field{Name: column.Name, Type: column.Type})
	}
	return nullable(t), nil
}

func fromJSON(c invocation) (*node, error) {
	t, err := typeArgument(c.args[1])
	if err != nil {
		return nil, err
	}
	if isScalar(t) || !fitsVariant(t, true) {
		return nil, fmt.Errorf("expected a struct, an array or a map with strings as keys but found %s", t)
	}
	return simple(jsonParsing, t, stringType).bind(invocation{args: c.args[:1]})
}

// jsonParsing never fails: what does not fit is null. For a struct, that is each of its fields.
var jsonParsing = total("from_json", boxedStrict(func(call *node, args []any) (result any, _ error) {
	t, text := call.typ, args[0].(string)
	switch v, ok := sparkjson.First(text, sparkjson.SingleQuotes|sparkjson.NonFinite); {
	case strings.Trim(text, " \t\r\n") == "":
		return nil, nil
	case !ok:
	case t.Kind == schema.Array && t.Elem.Kind == schema.Struct && v.Kind() == sparkjson.Object:
		result, _ = readJSON("["+v+"]", t)
	default:
		result, _ = readJSON(v, t)
	}
	if result == nil && t.Kind == schema.Struct {
		return make([]any, len(t.Fields)), nil
	}
	return result, nil
}))

// readJSON gives nil for a value that does not fit. One such spoils its array or map, but not its struct.
func readJSON(v sparkjson.Value, t schema.Type) (_ any, fits bool) {
	switch kind := v.Kind(); {
	case t.Kind == schema.Variant:
		built, err := variants.FromJSON(v)
		return built, err == nil
	case kind == sparkjson.Null:
		return nil, true
	case isScalar(t):
		scalar, err := readJSONScalar(v, t)
		if err == nil {
			return scalar, true
		}
	case kind == sparkjson.Array && t.Kind == schema.Array:
		var elements []any
		for element := range v.Elements() {
			converted, fits := readJSON(element, *t.Elem)
			if elements = append(elements, converted); !fits {
				return nil, false
			}
		}
		return elements, true
	case kind == sparkjson.Object && t.Kind == schema.Map:
		return readJSONMap(v, *t.Elem)
	case kind == sparkjson.Object && t.Kind == schema.Struct:
		fields := make([]any, len(t.Fields))
		for name, member := range v.Members() {
			if i := slices.IndexFunc(t.Fields, func(f schema.Field) bool { return f.Name == name }); i >= 0 {
				if converted, fits := readJSON(member, t.Fields[i].Type); fits {
					fields[i] = converted
				}
			}
		}
		return fields, true
	}
	return nil, false
}

// readJSONMap keeps the first value of a name, which is the one that Spark finds.
func readJSONMap(object sparkjson.Value, item schema.Type) (_ any, fits bool) {
	var entries []values.Entry
	seen := map[string]bool{}
	for name, member := range object.Members() {
		converted, fits := readJSON(member, item)
		if !fits {
			return nil, false
		}
		if !seen[name] {
			seen[name], entries = true, append(entries, values.Entry{Key: name, Value: converted})
		}
	}
	return entries, true
}

func readJSONScalar(v sparkjson.Value, t schema.Type) (any, error) {
	kind := v.Kind()
	isNumber := kind == sparkjson.Integer || kind == sparkjson.Fraction
	switch {
	case kind == sparkjson.String:
		return readJSONString(v.Text(), t)
	case t.Kind == schema.String:
		return string(sparkjson.AppendCompact(nil, v)), nil
	case t.Kind == schema.Boolean && kind == sparkjson.Boolean, isInteger(t) && kind == sparkjson.Integer, isNumber && isNumeric(t) && !isInteger(t):
		return parseText(string(v), t)
	case t.Kind == schema.Timestamp && kind == sparkjson.Integer:
		if seconds, err := strconv.ParseInt(string(v), 10, 64); err == nil {
			return castValue(seconds, longType, t)
		}
	}
	return nil, errMalformed
}

func readJSONString(text string, t schema.Type) (any, error) {
	switch {
	case t.Kind == schema.String:
		return text, nil
	case t.Kind == schema.Binary:
		return values.Parse(t, text)
	case t.Kind == schema.Decimal:
		return parseText(strings.ReplaceAll(text, ",", ""), t)
	case t.Kind == schema.TimestampNTZ && namesZone(text):
	case isDatetime(t), isFloat(t) && sparkjson.IsNonFinite(text):
		return parseText(text, t)
	}
	return nil, errMalformed
}

func namesZone(timestamp string) bool {
	_, clock, _ := strings.Cut(timestamp, ":")
	return strings.TrimLeft(clock, "0123456789:.") != ""
}

var jsonSpelling = partial("to_json", boxedStrict(func(call *node, args []any) (any, error) {
	return string(appendJSON(nil, call.args[0].typ, args[0])), nil
}))

func toJSON(c invocation) (*node, error) {
	if t := c.args[0].typ; isScalar(t) {
		return nil, fmt.Errorf("expected a struct, an array, a map or a VARIANT but found %s", t)
	}
	return jsonSpelling.call(stringType, c.args...), nil
}

// appendJSON leaves out the fields of a struct that are null.
func appendJSON(dst []byte, t schema.Type, v any) []byte {
	switch {
	case v == nil:
	case t.Kind == schema.String:
		return sparkjson.AppendString(dst, v.(string))
	case isFloat(t):
		return sparkjson.AppendFloat(dst, v.(float64), values.FloatBits(t.Kind))
	case t.Kind == schema.Decimal:
		return append(dst, texts.Decimal(sqlText(t, v))...)
	case t.Kind == schema.Timestamp:
		return values.AppendTimestamp(append(dst, '"'), v.(int64), `T15:04:05.000Z"`)
	case t.Kind == schema.TimestampNTZ:
		return values.AppendTimestamp(append(dst, '"'), v.(int64), `T15:04:05.000"`)
	case t.Kind == schema.Variant:
		return append(dst, variantText(v.(values.Variant))...)
	case t.Kind == schema.Array:
		dst = append(dst, '[')
		for _, element := range v.([]any) {
			dst = appendJSON(sparkjson.AppendComma(dst), *t.Elem, element)
		}
		return append(dst, ']')
	case t.Kind == schema.Map:
		dst = append(dst, '{')
		for _, entry := range v.([]values.Entry) {
			dst = appendJSON(sparkjson.AppendName(dst, sqlText(*t.Key, entry.Key)), *t.Elem, entry.Value)
		}
		return append(dst, '}')
	case t.Kind == schema.Struct:
		dst = append(dst, '{')
		for i, member := range v.([]any) {
			if member != nil {
				dst = appendJSON(sparkjson.AppendName(dst, t.Fields[i].Name), t.Fields[i].Type, member)
			}
		}
		return append(dst, '}')
	}
	return values.AppendJSON(dst, t, v)
}
