package expr

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/sparkjson"
	"github.com/delta/delta/internal/sql/variants"
	"github.com/delta/delta/internal/values"
)

var variantType = schema.Type{Kind: schema.Variant}

var parseJSON = simple(partial("parse_json", boxedStrict(func(_ *node, args []any) (any, error) {
	return variants.Parse(args[0].(string))
})), variantType, stringType)

var variantFunctions = map[string]function{
	"parse_json":        parseJSON,
	"variant_get":       variantGet(variantLookup),
	"try_variant_get":   variantGet(lenientVariantLookup),
	"to_variant_object": {1, 1, toVariantObject},
	"is_variant_null": typed(func(args ...*node) *node {
		return predicate(nullSafeOp, attributes{}, variantNullTest.call(booleanType, args...), constant(booleanType, true))
	}, variantType),
	"schema_of_variant": simple(ofVariant("schema_of_variant", func(v variants.Value) any { return variants.Schema(v) }), stringType, variantType),
}

var variantNullTest = ofVariant("is_variant_null", func(v variants.Value) any { return v.Type() == variant.Null })

func ofVariant(name string, f func(variants.Value) any) *definition {
	return partial(name, boxedStrict(func(_ *node, args []any) (any, error) {
		v, err := variants.Decode(args[0].(values.Variant))
		if err != nil {
			return nil, err
		}
		return f(v), nil
	}))
}

// fitsVariant reports whether a variant can hold a type. A CAST to one takes no objects, which lose their order.
func fitsVariant(t schema.Type, objects bool) bool {
	switch t.Kind {
	case schema.Array:
		return fitsVariant(*t.Elem, objects)
	case schema.Map:
		return objects && t.Key.Kind == schema.String && fitsVariant(*t.Elem, objects)
	case schema.Struct:
		return objects && !slices.ContainsFunc(t.Fields, func(f schema.Field) bool { return !fitsVariant(f.Type, objects) })
	}
	return t.Kind == schema.Void || t.Kind == schema.Boolean || t.Kind == schema.Variant || isNumeric(t) || isText(t) || isDatetime(t)
}

func isVariantCast(from, to schema.Type, mode castMode) bool {
	return (mode == explicitCast || mode == tryCast) &&
		(from.Kind == schema.Variant && fitsVariant(to, true) || to.Kind == schema.Variant && fitsVariant(from, false))
}

func variantCaster(from, to schema.Type, mode castMode) caster {
	return func(b batch, in vector) vector {
		return b.eachBoxedRow(to, b.live(in), func(row int) (any, error) {
			if from.Kind != schema.Variant {
				return variants.Of(from, in.at(from, row))
			}
			return variantReader{lenient: mode == tryCast}.get(in.at(from, row), nil, to)
		})
	}
}

var variantBuilding = partial("to_variant_object", boxedStrict(func(call *node, args []any) (any, error) {
	return variants.Of(call.args[0].typ, args[0])
}))

func toVariantObject(c invocation) (*node, error) {
	if t := c.args[0].typ; isScalar(t) || !fitsVariant(t, true) {
		return nil, fmt.Errorf("expected a struct, an array or a map with strings as keys but found %s", t)
	}
	return variantBuilding.call(variantType, c.args...), nil
}

// variantReader casts the parts of variants. If it is lenient, each part that does not fit is null.
type variantReader struct{ lenient bool }

var (
	variantLookup        = partial("variant_get", variantReader{}.prepare)
	lenientVariantLookup = partial("try_variant_get", variantReader{lenient: true}.prepare)
)

func variantPath(text string) (sparkjson.Path, error) {
	path, ok := sparkjson.ParseVariantPath(text)
	if !ok {
		return nil, fmt.Errorf("%.64q is not a path such as $.a['b c'][0]", text)
	}
	return path, nil
}

func variantGet(d *definition) function {
	return function{2, 3, func(c invocation) (_ *node, err error) {
		t := variantType
		if text, isConstant := c.args[1].value.(string); isConstant {
			_, err = variantPath(text)
		}
		if err == nil && len(c.args) == 3 {
			t, err = typeArgument(c.args[2])
		}
		switch {
		case err != nil:
			return nil, err
		case !fitsVariant(t, true):
			return nil, fmt.Errorf("cannot convert VARIANT to %s", t)
		}
		return simple(d, t, variantType, stringType).bind(invocation{args: c.args[:2]})
	}}
}

// castWithinLookup reads v:a::INT without making a variant of a.
func castWithinLookup(n *node) *node {
	if n.op == castOp && n.mode == explicitCast && n.args[0].function == variantLookup && isVariantCast(n.args[0].typ, n.typ, n.mode) &&
		n.args[0].typ.Kind == schema.Variant {
		return variantLookup.call(n.typ, n.args[0].args...)
	}
	return n
}

func (r variantReader) prepare(call *node) routine {
	text, isConstant := call.args[1].value.(string)
	constantPath, _ := variantPath(text) // binding has tried it
	return boxedStrict(func(_ *node, args []any) (_ any, err error) {
		path := constantPath
		if !isConstant || path == nil {
			if path, err = variantPath(args[1].(string)); err != nil {
				return nil, err
			}
		}
		return r.get(args[0], path, call.typ)
	})(call)
}

func (r variantReader) get(stored any, path sparkjson.Path, to schema.Type) (any, error) {
	whole, err := variants.Decode(stored.(values.Variant))
	if err != nil {
		return nil, err
	}
	part, found, err := variants.Get(whole, path)
	if !found {
		return nil, err
	}
	return r.cast(part, to)
}

func (r variantReader) cast(v variants.Value, to schema.Type) (any, error) {
	switch kind := v.Type(); {
	case to.Kind == schema.Variant:
		return variants.Encode(v)
	case kind == variant.Null:
		return nil, nil
	case kind != variant.Array && kind != variant.Object:
		if from, scalar := variants.Scalar(v); castsScalar(from, to, explicitCast) {
			if result, err := castValue(scalar, from, to); err == nil {
				return result, nil
			}
		}
	case to.Kind == schema.String:
		return string(variants.AppendJSON(nil, v)), nil
	case kind == variant.Array && to.Kind == schema.Array:
		return r.castElements(v.Value().(variant.ArrayValue), *to.Elem)
	case kind == variant.Object && to.Kind == schema.Map:
		return r.castEntries(v.Value().(variant.ObjectValue), *to.Elem)
	case kind == variant.Object && to.Kind == schema.Struct:
		return r.castFields(v, to.Fields)
	}
	if r.lenient {
		return nil, nil
	}
	return nil, fmt.Errorf("the VARIANT %.64s is not a valid %s: try_variant_get gives null for it", variants.AppendJSON(nil, v), to)
}

func (r variantReader) castElements(list variant.ArrayValue, to schema.Type) (any, error) {
	var elements []any
	for element := range list.Values() {
		converted, err := r.cast(element, to)
		if err != nil {
			return nil, err
		}
		elements = append(elements, converted)
	}
	return elements, nil
}

func (r variantReader) castEntries(object variant.ObjectValue, to schema.Type) (any, error) {
	var entries []values.Entry
	for name, member := range object.Values() {
		converted, err := r.cast(member, to)
		if err != nil {
			return nil, err
		}
		entries = append(entries, values.Entry{Key: name, Value: converted})
	}
	return entries, nil
}

// castFields minds the letter case of names.
func (r variantReader) castFields(object variants.Value, to schema.Schema) (any, error) {
	fields := make([]any, len(to))
	for i, f := range to {
		member, found, err := variants.Get(object, sparkjson.Path{{Name: f.Name, Index: sparkjson.Member}})
		if found {
			fields[i], err = r.cast(member, f.Type)
		}
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// variantText is the JSON of a variant, or of its bytes if those are damaged.
func variantText(stored values.Variant) []byte {
	if v, err := variants.Decode(stored); err == nil {
		return variants.AppendJSON(nil, v)
	}
	return values.AppendJSON(nil, variantType, stored)
}
