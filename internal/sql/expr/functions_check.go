package expr

import (
	"errors"
	"strings"

	"github.com/delta/delta/actions/schema"
)

var checkFunctions = map[string]function{
	"equal_null": {2, 2, func(c invocation) (*node, error) { return nullSafeEqual(c.args[0], c.args[1]) }},
	"nullifzero": {1, 1, nullIfZero},
	"zeroifnull": {1, 1, func(c invocation) (*node, error) {
		return coalesce(invocation{args: []*node{c.args[0], constant(intType, int64(0))}})
	}},
	"raise_error": raiseError,
	"assert_true": {1, 2, assertTrue},
	"typeof":      {1, 1, func(c invocation) (*node, error) { return constant(stringType, typeName(c.args[0].typ)), nil }},
}

func nullIfZero(c invocation) (*node, error) {
	return nullIf(invocation{args: []*node{c.args[0], constant(intType, int64(0))}})
}

var raiseError = simple(partial("raise_error", boxed(func(_ *node, args []any) (any, error) {
	return nil, errors.New(sqlText(stringType, args[0]))
})), voidType, stringType)

func assertTrue(c invocation) (*node, error) {
	failure, err := raiseError.withDefault(stringType, "the condition is not true").bind(invocation{args: c.args[1:]})
	if err != nil {
		return nil, err
	}
	return caseWhen([]*node{c.args[0], constant(voidType, nil), failure})
}

// typeName is Spark's short spelling of a type.
func typeName(t schema.Type) string {
	if t.Collation != "" {
		return "string collate " + t.Collation
	}
	switch t.Kind {
	case schema.Array:
		return "array<" + typeName(*t.Elem) + ">"
	case schema.Map:
		return "map<" + typeName(*t.Key) + "," + typeName(*t.Elem) + ">"
	case schema.Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = f.Name + ":" + typeName(f.Type)
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	}
	return strings.ToLower(t.String())
}
