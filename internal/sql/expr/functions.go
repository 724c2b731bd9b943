package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
)

const many = math.MaxInt

// function takes from least to most arguments.
type function struct {
	least, most int
	bind        func(invocation) (*node, error)
}

type invocation struct {
	args    []*node
	written []*Expr
	now     time.Time
	// bindBody binds that of a lambda among the written arguments.
	bindBody func(lambda *Expr, parameters []*node) (*node, error)
}

var functions = func() map[string]function {
	all := map[string]function{
		"coalesce":  {1, many, coalesce},
		"nvl":       {2, 2, coalesce},
		"ifnull":    {2, 2, coalesce},
		"nullif":    {2, 2, nullIf},
		"if":        {3, 3, func(c invocation) (*node, error) { return caseWhen(c.args) }},
		"isnull":    {1, 1, func(c invocation) (*node, error) { return isNull(c.args[0]), nil }},
		"isnotnull": {1, 1, func(c invocation) (*node, error) { return not(isNull(c.args[0])), nil }},
		"nvl2": {3, 3, func(c invocation) (*node, error) {
			return caseWhen([]*node{isNull(c.args[0]), c.args[2], c.args[1]})
		}},
		"least":    extreme(total("least", prepareExtreme(less))),
		"greatest": extreme(total("greatest", prepareExtreme(greater))),
	}
	for _, kind := range []schema.Kind{
		schema.Boolean, schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Float, schema.Double,
		schema.String, schema.Binary, schema.Date, schema.Timestamp,
	} {
		all[strings.ToLower(kind.String())] = function{1, 1, func(c invocation) (*node, error) {
			return cast(c.args[0], schema.Type{Kind: kind}, explicitCast)
		}}
	}
	for _, group := range []map[string]function{
		stringFunctions, editFunctions, regexpFunctions, encodingFunctions, mathFunctions, numberFunctions, randomFunctions,
		dateFunctions, datePartFunctions, calendarFunctions, nestedFunctions, arrayFunctions, mapFunctions, lambdaFunctions,
		variantFunctions, jsonFunctions, checkFunctions, attemptFunctions, intervalFunctions, collationFunctions,
	} {
		maps.Copy(all, group)
	}
	return all
}()

func checkCall(e *Expr) error {
	f, known := functions[strings.ToLower(e.name)]
	count := fmt.Sprintf("%d to %d", f.least, f.most)
	switch {
	case !known:
		return unknown("function", e.name, e.name, slices.Sorted(maps.Keys(functions)))
	case len(e.args) >= f.least && len(e.args) <= f.most:
		return nil
	case f.most == many:
		count = fmt.Sprintf("at least %d", f.least)
	case f.most == f.least:
		count = fmt.Sprint(f.least)
	}
	return inExpr(e, fmt.Errorf("the number of arguments of %s must be %s, not %d", e.name, count, len(e.args)))
}

// simple makes a function with fixed types.
func simple(d *definition, result schema.Type, parameters ...schema.Type) function {
	return typed(func(args ...*node) *node { return d.call(result, args...) }, parameters...)
}

// typed makes a function that builds its node from arguments of fixed types.
func typed(build func(args ...*node) *node, parameters ...schema.Type) function {
	return function{len(parameters), len(parameters), func(c invocation) (_ *node, err error) {
		args := make([]*node, len(c.args))
		for i, arg := range c.args {
			if args[i], err = coerce(arg, parameters[i]); err != nil {
				return nil, err
			}
		}
		return build(args...), nil
	}}
}

// withDefault lets a call leave out the last argument.
func (f function) withDefault(t schema.Type, v any) function {
	return function{f.least - 1, f.most, func(c invocation) (*node, error) {
		if len(c.args) < f.least {
			c.args = append(c.args, constant(t, v))
		}
		return f.bind(c)
	}}
}

func constantText(n *node, what string) (string, error) {
	text, ok := n.value.(string)
	if !ok || n.typ.Kind != schema.String {
		return "", fmt.Errorf("%s must be a constant string", what)
	}
	return text, nil
}

// extreme makes least and greatest.
func extreme(d *definition) function {
	return function{2, many, func(c invocation) (*node, error) {
		args, t, err := unify(c.args...)
		if err != nil {
			return nil, err
		}
		if err := requireOrdered(t); err != nil {
			return nil, err
		}
		return d.call(t, args...), nil
	}}
}
