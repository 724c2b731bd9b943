package rows

import (
	"cmp"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"sync"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/values/gotypes"
)

// plan is all that reflection has to find out about a row type.
type plan struct {
	root *node
	// pointers says that each item points to its row.
	pointers bool
	// pliable says that a table has a say in the columns.
	pliable bool
	// usual is the arrangement for a new table, and lenient the one that holds the most values.
	usual, lenient *arrangement
	err            error
}

// node says how one Go type, in one place, can be stored.
type node struct {
	// field names the place in errors, as in "Order.Lines.Price".
	field              string
	goType             reflect.Type
	nullable, truncate bool
	// column is the type of a scalar, and has only the kind of anything else.
	column schema.Type
	// text says that the values are spelt out, and can become whatever type the table has.
	// Declared says that a tag gives the type instead.
	text, declared bool

	// via leads to the value of inner, which is stored in this one's place.
	via     step
	inner   *node
	wrapper gotypes.Wrapper
	// givesBytes says that the type's Value gives []byte, and so its Scan takes that.
	givesBytes bool

	// plain, if not nil, is the type as its underlying one, for a table that holds it so.
	plain *node
	// marks says that a column's type cannot tell plain from this.
	marks bool

	key, elem *node
	members   []member
	// withheld holds the fields of a struct that are left out for their json tag.
	withheld []reflect.StructField
}

var (
	plans   sync.Map // reflect.Type to *plan
	ratType = reflect.TypeFor[big.Rat]()

	scalarKinds = map[reflect.Kind]schema.Kind{
		reflect.Bool: schema.Boolean, reflect.String: schema.String,
		reflect.Int8: schema.Byte, reflect.Int16: schema.Short, reflect.Int32: schema.Integer,
		reflect.Int64: schema.Long, reflect.Int: schema.Long,
		reflect.Uint8: schema.Short, reflect.Uint16: schema.Integer, reflect.Uint32: schema.Long,
		reflect.Uint64: schema.Long, reflect.Uint: schema.Long,
		reflect.Float32: schema.Float, reflect.Float64: schema.Double,
	}
)

func planOf[T any]() (*plan, error) {
	t := reflect.TypeFor[T]()
	found, ok := plans.Load(t)
	if !ok {
		found, _ = plans.LoadOrStore(t, newPlan(t))
	}
	p := found.(*plan)
	return p, p.err
}

func newPlan(item reflect.Type) *plan {
	if !isPlainStruct(item) {
		return &plan{err: fmt.Errorf("a row must be a struct of columns, not %s", item)}
	}
	p, t := &plan{pointers: item.Kind() == reflect.Pointer}, item
	if p.pointers {
		t = t.Elem()
	}
	if p.root, p.err = newPlain(cmp.Or(t.Name(), "row"), t, tag{}, []reflect.Type{t}); p.err != nil {
		return p
	}
	p.pliable = p.root.isPliable()
	usual := p.root.lay(place{}, writing, nil)
	if err := usual.typ.Fields.Validate(); err != nil {
		return &plan{err: p.root.errorf("%w", err)}
	}
	p.usual, p.lenient = p.arrangementOf(usual), p.arrangementOf(p.root.lay(place{}, holdingAll, nil))
	return p
}

func (n *node) isPliable() bool {
	return n != nil && (n.plain != nil || n.text || n.goType == durationType || n.inner.isPliable() || n.elem.isPliable() ||
		slices.ContainsFunc(n.members, func(m member) bool { return m.name != m.goName || m.isPliable() }))
}

func (n *node) errorf(format string, args ...any) error {
	return fmt.Errorf("field %s: %w", n.field, fmt.Errorf(format, args...))
}

// mismatchf is errorf for a field and a column of which one cannot hold the other's values.
func (n *node) mismatchf(format string, args ...any) error {
	return errs.Mark(errs.ErrSchemaMismatch, n.errorf(format, args...))
}

// newNode plans a type that lies within the types in outer.
func newNode(field string, t reflect.Type, options tag, outer []reflect.Type) (*node, error) {
	if t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer {
		return newPointer(field, t, options, outer)
	}
	if slices.Contains(outer, t) {
		return nil, fmt.Errorf("field %s: %s contains itself", field, t)
	}
	outer = append(slices.Clip(outer), t)
	n, err := newIndirect(field, t, options, outer)
	if n == nil && err == nil {
		return newPlain(field, t, options, outer)
	}
	forced := options.marshal
	options.marshal = false
	plain, plainErr := newPlain(field, t, options, outer)
	switch {
	case plainErr != nil || err != nil && forced:
		return n, err
	case err != nil:
		return plain, nil
	}
	n.marks = n.via == viaMethods && gotypes.Marshals(t) && gotypes.SameFamily(plain.column.Kind, n.inner.column.Kind)
	if !forced {
		n.plain = plain
	}
	return n, nil
}

// newPlain plans a type as its underlying one, whatever its methods.
func newPlain(field string, t reflect.Type, options tag, outer []reflect.Type) (n *node, err error) {
	kind := t.Kind()
	n = &node{field: field, goType: t, nullable: kind == reflect.Slice || kind == reflect.Map, truncate: options.truncate}
	isList := kind == reflect.Slice || kind == reflect.Array

	switch {
	case options.json:
		err = n.errorf("its tag's option does not apply to %s", t)
	case kind == reflect.Map, isList && t.Elem().Kind() != reflect.Uint8:
		err = n.planCollection(options, outer)
	case options.marshal:
		err = n.errorf("the option marshal needs a method Value or MarshalText, which %s lacks", t)
	case gotypes.IsTime(t) && options.column.Kind != schema.Decimal:
		n.column.Kind = cmp.Or(options.column.Kind, schema.Timestamp)
	case options.column.Kind == schema.Decimal && !options.truncate && (kind == reflect.String || t == ratType):
		n.column = options.column
	case options.column.Kind != schema.Void || options.truncate:
		err = n.errorf("its tag's option does not apply to %s", t)
	case t == ratType:
		err = n.errorf("a big.Rat needs the option decimal(p,s)")
	case isList:
		n.column.Kind = schema.Binary
	case kind == reflect.Struct:
		n.column.Kind = schema.Struct
		err = n.planStruct(outer)
	case scalarKinds[kind] != schema.Void:
		n.column.Kind = scalarKinds[kind]
	default:
		err = n.errorf(`no column type holds %s: give it the option json, or tag it delta:"-" to skip it`, t)
	}
	if err != nil {
		return nil, err
	}
	return n, nil
}

func (n *node) planCollection(options tag, outer []reflect.Type) (err error) {
	if n.goType.Kind() == reflect.Array && n.goType.Len() == 0 {
		return n.errorf("%s holds nothing", n.goType)
	}
	if n.elem, err = newNode(n.field, n.goType.Elem(), options, outer); err != nil {
		return err
	}
	if n.column.Kind = schema.Array; n.goType.Kind() != reflect.Map {
		return nil
	}
	if key := reflect.Zero(n.goType.Key()); key.Kind() != reflect.String && !key.CanInt() && !key.CanUint() {
		return n.errorf("a map's keys must be strings or integers, not %s", key.Type())
	}
	n.column.Kind = schema.Map
	n.key, err = newPlain(n.field, n.goType.Key(), tag{}, outer)
	return err
}
