package expr

import (
	"fmt"

	"github.com/delta/delta/actions/schema"
)

func condition(n *node) (*node, error) {
	if n.typ.Kind != schema.Boolean && n.typ.Kind != schema.Void {
		return nil, fmt.Errorf("expected BOOLEAN but found %s", n.typ)
	}
	return coerce(n, booleanType)
}

// logic binds AND, OR, NOT and IS.
func logic(e *Expr, args []*node) (_ *node, err error) {
	if e.name == "NULL" {
		return isNull(args[0]), nil
	}
	for i, arg := range args {
		if args[i], err = condition(arg); err != nil {
			return nil, err
		}
	}
	switch e.name {
	case "AND":
		return connect(andOp, args...), nil
	case "OR":
		return connect(orOp, args...), nil
	case "TRUE", "FALSE":
		return nullSafeEqual(args[0], constant(booleanType, e.name == "TRUE"))
	case "UNKNOWN":
		return isNull(args[0]), nil
	}
	return not(args[0]), nil
}

func not(n *node) *node { return predicate(notOp, attributes{}, n) }

func isNull(n *node) *node { return predicate(isNullOp, attributes{}, n) }

// connect makes AND or OR.
func connect(op operation, args ...*node) *node {
	if len(args) == 1 {
		return args[0]
	}
	return predicate(op, attributes{}, args...)
}

// caseWhen takes pairs of condition and result, then maybe a default.
func caseWhen(args []*node) (*node, error) {
	var conditions, results []*node
	for ; len(args) > 1; args = args[2:] {
		when, err := condition(args[0])
		if err != nil {
			return nil, err
		}
		conditions, results = append(conditions, when), append(results, args[1])
	}
	results, t, err := unify(append(results, args...)...)
	if err != nil {
		return nil, err
	}
	var parts []*node
	for i, when := range conditions {
		parts = append(parts, when, results[i])
	}
	return finish(&node{op: caseOp, typ: t, args: append(parts, results[len(conditions):]...)}), nil
}

func caseOf(operand *node, args []*node) (_ *node, err error) {
	for i := 0; i+1 < len(args); i += 2 {
		if args[i], err = compare(equal, operand, args[i]); err != nil {
			return nil, err
		}
	}
	return caseWhen(args)
}

func coalesce(c invocation) (*node, error) {
	args, t, err := unify(c.args...)
	if err != nil {
		return nil, err
	}
	return finish(&node{op: coalesceOp, typ: t, args: args}), nil
}

func nullIf(c invocation) (*node, error) {
	same, err := compare(equal, c.args[0], c.args[1])
	if err != nil {
		return nil, err
	}
	return caseWhen([]*node{same, constant(voidType, nil), c.args[0]})
}
