package expr

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

var arrayFunctions = map[string]function{
	"array_size":      ofArray(1, 1, func(c invocation, _ schema.Type) (*node, error) { return size(c) }),
	"array_distinct":  ofSets(1, partial("array_distinct", prepareUnion)),
	"array_union":     ofSets(2, partial("array_union", prepareUnion)),
	"array_intersect": ofSets(2, partial("array_intersect", prepareSubset(true))),
	"array_except":    ofSets(2, partial("array_except", prepareSubset(false))),
	"arrays_overlap":  ofArray(2, 2, arraysOverlap),
	"array_min":       extremeElement(total("array_min", prepareExtremeElement(-1))),
	"array_max":       extremeElement(total("array_max", prepareExtremeElement(1))),
	"array_position":  ofArray(2, 2, arrayPosition),
	"array_remove":    ofArray(2, 2, arrayRemove),
	"array_compact":   ofArray(1, 1, func(c invocation, t schema.Type) (*node, error) { return compacting.call(t, c.args...), nil }),
	"array_insert":    ofArray(3, 3, func(c invocation, _ schema.Type) (*node, error) { return insert(c.args[0], c.args[1], c.args[2]) }),
	"array_prepend":   insertAt(1),
	"array_append":    insertAt(-1),
	"array_repeat":    {2, 2, arrayRepeat},
	"array_join":      ofArray(2, 3, arrayJoin),
	"arrays_zip":      ofArray(1, many, arraysZip),
	"flatten":         ofArray(1, 1, flattenArrays),
	"sequence":        {2, 3, sequence},
	"try_element_at":  {2, 2, func(c invocation) (*node, error) { return element(c.args[0], c.args[1], elementOrNullFromOne) }},
	"get": ofArray(2, 2, func(c invocation, _ schema.Type) (*node, error) {
		return element(c.args[0], c.args[1], elementOrNullFromZero)
	}),
	"slice": ofArray(3, 3, func(c invocation, t schema.Type) (*node, error) {
		return simple(slicing, t, t, intType, intType).bind(c)
	}),
	"sort_array": ofArray(2, 2, sortArray).withDefault(booleanType, true),
}

func requireArray(n *node) error {
	if n.typ.Kind != schema.Array {
		return fmt.Errorf("expected an array but found %s", n.typ)
	}
	return nil
}

func requireOrdered(t schema.Type) error {
	if !isOrdered(t) {
		return fmt.Errorf("values of %s cannot be compared", t)
	}
	return nil
}

// ofArray makes a function whose first argument is an array, or NULL. Bind gets its type.
func ofArray(least, most int, bind func(invocation, schema.Type) (*node, error)) function {
	return function{least, most, func(c invocation) (_ *node, err error) {
		if c.args[0], err = asArray(c.args[0]); err != nil {
			return nil, err
		}
		return bind(c, c.args[0].typ)
	}}
}

func asArray(n *node) (*node, error) {
	if n.typ.Kind == schema.Void {
		return coerce(n, listType(voidType))
	}
	return n, requireArray(n)
}

// ordering makes a call that compares the elements of its first argument.
func ordering(d *definition, result schema.Type, args ...*node) (*node, error) {
	if err := requireOrdered(*args[0].typ.Elem); err != nil {
		return nil, err
	}
	return d.call(result, args...), nil
}

func ofSets(count int, d *definition) function {
	return ofArray(count, count, func(c invocation, _ schema.Type) (*node, error) {
		args, t, err := unify(c.args...)
		if err != nil {
			return nil, err
		}
		return ordering(d, t, args...)
	})
}

func arraysOverlap(c invocation, _ schema.Type) (*node, error) {
	args, _, err := unify(c.args...)
	if err != nil {
		return nil, err
	}
	return ordering(overlapping, booleanType, args...)
}

func extremeElement(d *definition) function {
	return ofArray(1, 1, func(c invocation, t schema.Type) (*node, error) { return ordering(d, *t.Elem, c.args...) })
}

func arrayPosition(c invocation, _ schema.Type) (*node, error) {
	args, err := searchable(c.args[0], c.args[1])
	if err != nil {
		return nil, err
	}
	return positionFinding.call(longType, args...), nil
}

func arrayRemove(c invocation, _ schema.Type) (*node, error) {
	args, err := searchable(c.args[0], c.args[1])
	if err != nil {
		return nil, err
	}
	return removing.call(args[0].typ, args...), nil
}

func insertAt(position int64) function {
	return ofArray(2, 2, func(c invocation, _ schema.Type) (*node, error) {
		return insert(c.args[0], constant(intType, position), c.args[1])
	})
}

func insert(list, position, added *node) (*node, error) {
	element, ok := commonType(*list.typ.Elem, added.typ)
	if !ok {
		return nil, fmt.Errorf("cannot put %s in %s", added.typ, list.typ)
	}
	t := listType(element)
	return simple(inserting, t, t, intType, element).bind(invocation{args: []*node{list, position, added}})
}

func arrayRepeat(c invocation) (*node, error) {
	element := c.args[0].typ
	return simple(repeating, listType(element), element, intType).bind(c)
}

func arrayJoin(c invocation, t schema.Type) (*node, error) {
	if !isScalar(*t.Elem) {
		return nil, fmt.Errorf("expected an array of strings but found %s", t)
	}
	return simple(elementJoining, stringType, stringArrayType, stringType, stringType).bind(c)
}

func arraysZip(c invocation, _ schema.Type) (_ *node, err error) {
	element := schema.Type{Kind: schema.Struct}
	for i := range c.args {
		if c.args[i], err = asArray(c.args[i]); err != nil {
			return nil, err
		}
		name := cmp.Or(c.written[i].ownName(), strconv.Itoa(i))
		element.Fields = append(element.Fields, schema.Field{Name: name, Type: *c.args[i].typ.Elem, Nullable: true})
	}
	return structZipping.call(listType(element), c.args...), nil
}

func flattenArrays(c invocation, t schema.Type) (*node, error) {
	if t.Elem.Kind != schema.Array {
		return nil, fmt.Errorf("expected an array of arrays but found %s", t)
	}
	return flattening.call(*t.Elem, c.args...), nil
}

func sortArray(c invocation, t schema.Type) (*node, error) {
	switch c.args[1].value {
	case true:
		return ordering(sortingUp, t, c.args[0])
	case false:
		return ordering(sortingDown, t, c.args[0])
	}
	return nil, errors.New("the order must be a constant: true to ascend, or false")
}

// sequence gives its call the size of the usual step where none is written, and else the step.
func sequence(c invocation) (*node, error) {
	args, t, err := unify(c.args...)
	switch {
	case err != nil:
		return nil, err
	case !isInteger(t) && !isDatetime(t):
		return nil, fmt.Errorf("expected integers, dates or timestamps but found %s", t)
	case len(args) == 3 && isInteger(t):
		return steppedSequence.call(listType(t), args...), nil
	case len(args) == 3:
		return nil, errors.New("only a sequence of integers can have a step")
	}
	step := int64(1)
	if isTimestamp(t) {
		step = values.MicrosPerDay
	}
	return plainSequence.call(listType(t), args[0], args[1], constant(longType, step)), nil
}
