package expr

import (
	"cmp"
	"fmt"

	"github.com/delta/delta/actions/schema"
)

var lambdaFunctions = map[string]function{
	"transform":        ofArray(2, 2, transform),
	"filter":           ofArray(2, 2, filter),
	"exists":           quantifier(failsWithBody("exists", search(true))),
	"forall":           quantifier(failsWithBody("forall", search(false))),
	"aggregate":        ofArray(3, 4, aggregate),
	"reduce":           ofArray(3, 4, aggregate),
	"zip_with":         ofArray(3, 3, zipWith),
	"array_sort":       ofArray(1, 2, arraySort),
	"transform_keys":   ofMap(2, 2, transformKeys),
	"transform_values": ofMap(2, 2, transformValues),
	"map_filter":       ofMap(2, 2, mapFilter),
	"map_zip_with":     ofMap(3, 3, mapZipWith),
}

var (
	transformation     = partial("transform", withClosure(transformElements))
	filtering          = partial("filter", withClosure(filterElements))
	folding            = failsWithBody("aggregate", withClosure(foldElements))
	zipping            = partial("zip_with", withClosure(zipElements))
	sortingByLambda    = partial("array_sort", withClosure(sortElements))
	keyTransformation  = partial("transform_keys", withClosure(transformEntries(true)))
	itemTransformation = partial("transform_values", withClosure(transformEntries(false)))
	mapZipping         = partial("map_zip_with", withClosure(zipEntries))
)

func transform(c invocation, t schema.Type) (*node, error) {
	l, err := c.lambda(1, 1, *t.Elem, intType)
	if err != nil {
		return nil, err
	}
	return transformation.callWith(listType(l.body.typ), l, c.args[0]), nil
}

func filter(c invocation, t schema.Type) (*node, error) {
	l, err := c.test(1, 1, *t.Elem, intType)
	if err != nil {
		return nil, err
	}
	return filtering.callWith(t, l, c.args[0]), nil
}

func quantifier(d *definition) function {
	return ofArray(2, 2, func(c invocation, t schema.Type) (*node, error) {
		l, err := c.test(1, 1, *t.Elem)
		if err != nil {
			return nil, err
		}
		return d.callWith(booleanType, l, c.args[0]), nil
	})
}

func aggregate(c invocation, t schema.Type) (*node, error) {
	state := nullable(c.args[1].typ)
	start, startErr := cast(c.args[1], state, explicitCast)
	merge, mergeErr := c.lambda(2, 2, state, *t.Elem)
	err := cmp.Or(startErr, mergeErr)
	if err != nil {
		return nil, err
	}
	if !hasSameShape(merge.body.typ, state) {
		return nil, fmt.Errorf("the lambda gives %s, and the start is %s: CAST the start", merge.body.typ, state)
	}
	if merge.body, err = cast(merge.body, state, explicitCast); err != nil {
		return nil, err
	}
	result := folding.callWith(state, merge, c.args[0], start)
	if len(c.args) == 3 {
		return result, nil
	}
	// The last lambda is for the rows that have an array, whose state may be null too: each gets an array of its state.
	last, err := c.lambda(3, 1, state)
	if err != nil {
		return nil, err
	}
	last.parameters = append(last.parameters, variable(intType))
	states := foldingToArrays.callWith(listType(state), merge, c.args[0], start)
	finished := transformation.callWith(listType(last.body.typ), last, states)
	return elementFromZero.call(last.body.typ, finished, constant(longType, int64(0))), nil
}

var foldingToArrays = failsWithBody("aggregate", withClosure(func(b batch, operands []vector, c *closure) vector {
	states := b.array(c.call.body.typ, foldElements(b, operands, c))
	return b.listsFrom(c.call.typ, b.list(b.live(operands[0]), func(out *listing, row int32) error {
		out.add(0, row, row+1)
		return nil
	}), states)
}))

// hasSameShape is Type.Equal without the names of fields.
func hasSameShape(a, b schema.Type) bool {
	same := a.Kind == b.Kind && len(a.Fields) == len(b.Fields)
	switch {
	case !same, isScalar(a):
		return a.Equal(b)
	case a.Elem != nil:
		return hasSameShape(*a.Elem, *b.Elem) && (a.Key == nil || hasSameShape(*a.Key, *b.Key))
	}
	for i, f := range a.Fields {
		same = same && hasSameShape(f.Type, b.Fields[i].Type)
	}
	return same
}

func zipWith(c invocation, t schema.Type) (*node, error) {
	if err := requireArray(c.args[1]); err != nil {
		return nil, err
	}
	l, err := c.lambda(2, 2, *t.Elem, *c.args[1].typ.Elem)
	if err != nil {
		return nil, err
	}
	return zipping.callWith(listType(l.body.typ), l, c.args[:2]...), nil
}

func arraySort(c invocation, t schema.Type) (*node, error) {
	if len(c.args) == 1 {
		return ordering(sortingNullsLast, t, c.args[0])
	}
	l, err := c.lambda(1, 2, *t.Elem, *t.Elem)
	if err != nil {
		return nil, err
	}
	if l.body.typ.Kind != schema.Integer {
		return nil, fmt.Errorf("the lambda must give a negative, zero or positive INT, not %s", l.body.typ)
	}
	return sortingByLambda.callWith(t, l, c.args[0]), nil
}

func transformKeys(c invocation, t schema.Type) (*node, error) {
	l, err := c.lambda(1, 2, *t.Key, *t.Elem)
	if err == nil {
		err = requireOrdered(l.body.typ)
	}
	if err != nil {
		return nil, err
	}
	return keyTransformation.callWith(mapType(l.body.typ, *t.Elem), l, c.args[0]), nil
}

func transformValues(c invocation, t schema.Type) (*node, error) {
	l, err := c.lambda(1, 2, *t.Key, *t.Elem)
	if err != nil {
		return nil, err
	}
	return itemTransformation.callWith(mapType(*t.Key, l.body.typ), l, c.args[0]), nil
}

func mapFilter(c invocation, t schema.Type) (*node, error) {
	l, err := c.test(1, 2, *t.Key, *t.Elem)
	if err != nil {
		return nil, err
	}
	return filtering.callWith(t, l, c.args[0]), nil
}

func mapZipWith(c invocation, t schema.Type) (*node, error) {
	other := c.args[1].typ
	if other.Kind != schema.Map {
		return nil, fmt.Errorf("expected a map but found %s", other)
	}
	key, ok := commonType(*t.Key, *other.Key)
	if !ok || !isOrdered(key) {
		return nil, fmt.Errorf("keys of %s and %s cannot be compared", t.Key, other.Key)
	}
	left, leftErr := coerce(c.args[0], mapType(key, *t.Elem))
	right, rightErr := coerce(c.args[1], mapType(key, *other.Elem))
	l, err := c.lambda(2, 3, key, *t.Elem, *other.Elem)
	if err = cmp.Or(leftErr, rightErr, err); err != nil {
		return nil, err
	}
	return mapZipping.callWith(mapType(key, l.body.typ), l, left, right), nil
}
