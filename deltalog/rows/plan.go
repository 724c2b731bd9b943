package rows

import (
	"cmp"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/sql/expr"
)

// plan is all that reflection has to find out about a row type.
type plan struct {
	root  *node
	arrow *arrow.Schema
	err   error
}

// node maps one Go type, in one place, to a column type.
type node struct {
	// field names the place in errors, as in "Order.Lines.Price".
	field string
	// goType is what the field holds, or if pointer is set, points to.
	goType            reflect.Type
	pointer, nullable bool
	truncate          bool
	column            schema.Type
	arrow             arrow.DataType

	key, elem *node
	members   []member
	// withheld holds the fields of a struct that are left out for their json tag.
	withheld []reflect.StructField
}

type member struct {
	*node
	name  string
	index []int
}

var (
	plans    sync.Map // reflect.Type to *plan
	timeType = reflect.TypeFor[time.Time]()
	ratType  = reflect.TypeFor[big.Rat]()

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

func newPlan(t reflect.Type) *plan {
	root, err := newNode(cmp.Or(t.Name(), "row"), t, tag{}, nil)
	if err != nil {
		return &plan{err: err}
	}
	if root.pointer || root.column.Kind != schema.Struct {
		return &plan{err: fmt.Errorf("a row must be a struct of columns, not %s", t)}
	}
	if err := root.column.Fields.Validate(); err != nil {
		return &plan{err: root.errorf("%w", err)}
	}
	return &plan{root: root, arrow: write.Withhold(root.column.Fields.Arrow(), root.allWithheld(nil))}
}

func (n *node) errorf(format string, args ...any) error {
	return fmt.Errorf("field %s: %w", n.field, fmt.Errorf(format, args...))
}

// mismatchf is errorf for a field and a column of which one cannot hold the other's values.
func (n *node) mismatchf(format string, args ...any) error {
	return errs.Mark(errs.ErrSchemaMismatch, n.errorf(format, args...))
}

// newNode plans a type that lies within the types in outer.
func newNode(field string, t reflect.Type, options tag, outer []reflect.Type) (n *node, err error) {
	n = &node{field: field, pointer: t.Kind() == reflect.Pointer, truncate: options.truncate}
	if n.pointer {
		t = t.Elem()
	}
	if slices.Contains(outer, t) {
		return nil, n.errorf("%s contains itself", t)
	}
	outer = append(slices.Clip(outer), t)
	kind := t.Kind()
	nilable := kind == reflect.Slice || kind == reflect.Map
	n.goType, n.nullable = t, n.pointer || nilable

	switch {
	case n.pointer && nilable:
		return nil, n.errorf("%s can be nil itself: drop the pointer", t)
	case kind == reflect.Struct && t.ConvertibleTo(timeType) && options.column.Kind != schema.Decimal:
		n.column.Kind = cmp.Or(options.column.Kind, schema.Timestamp)
	case options.column.Kind == schema.Decimal && !options.truncate && (kind == reflect.String || t == ratType):
		n.column = options.column
	case kind == reflect.Map, kind == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		err = n.planCollection(options, outer)
	case options.column.Kind != schema.Void || options.truncate:
		return nil, n.errorf("its tag's option does not apply to %s", t)
	case t == ratType:
		return nil, n.errorf("a big.Rat needs the option decimal(p,s)")
	case kind == reflect.Slice, kind == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		n.column.Kind = schema.Binary
	case kind == reflect.Struct:
		n.column.Kind = schema.Struct
		err = n.planMembers(t, nil, outer)
	case scalarKinds[kind] != schema.Void:
		n.column.Kind = scalarKinds[kind]
	default:
		return nil, n.errorf(`no column type holds %s: tag it delta:"-" to skip it`, t)
	}
	if err != nil {
		return nil, err
	}
	n.arrow = n.column.Arrow()
	return n, nil
}

func (n *node) planCollection(options tag, outer []reflect.Type) (err error) {
	if n.elem, err = newNode(n.field, n.goType.Elem(), options, outer); err != nil {
		return err
	}
	n.column = schema.Type{Kind: schema.Array, Elem: &n.elem.column, ContainsNull: n.elem.nullable}
	if n.goType.Kind() == reflect.Slice {
		return nil
	}
	if key := reflect.Zero(n.goType.Key()); key.Kind() != reflect.String && !key.CanInt() && !key.CanUint() {
		return n.errorf("a map's keys must be strings or integers, not %s", key.Type())
	}
	if n.key, err = newNode(n.field, n.goType.Key(), tag{}, outer); err != nil {
		return err
	}
	n.column.Kind, n.column.Key = schema.Map, &n.key.column
	return nil
}

// planMembers adds the fields of t, which is n's struct or is embedded in it at an index.
func (n *node) planMembers(t reflect.Type, at []int, outer []reflect.Type) error {
	for f := range t.Fields() {
		text, field := f.Tag.Get("delta"), n.field+"."+f.Name
		embedded := f.Anonymous && isPlainStruct(f.Type)
		if text == "-" || !f.IsExported() && !embedded {
			continue
		}
		if _, tagged := f.Tag.Lookup("delta"); !tagged && f.Tag.Get("json") == "-" {
			n.withhold(f)
			continue
		}
		options, err := parseTag(text)
		if err != nil {
			return fmt.Errorf("field %s: %w", field, err)
		}
		index := append(slices.Clip(at), f.Index...)
		switch {
		case embedded && f.Type.Kind() == reflect.Pointer && (text == "" || !f.IsExported()):
			return fmt.Errorf("field %s: embed the struct itself, or make the pointer a named, exported field", field)
		case embedded && text == "" && hidesItsValue(f.Type):
			return fmt.Errorf(`field %s: %s has no exported field to store: give its value a field of its own, and tag this one delta:"-"`, field, f.Type)
		case embedded && text == "":
			if err := n.planMembers(f.Type, index, outer); err != nil {
				return err
			}
			continue
		}
		child, err := newNode(field, f.Type, options, outer)
		if err != nil {
			return err
		}
		name := cmp.Or(options.name, f.Name)
		if n.column.Fields.Index(name) >= 0 {
			return child.errorf("another field has the column name %q", name)
		}
		n.members = append(n.members, member{child, name, index})
		n.column.Fields = append(n.column.Fields, schema.Field{Name: name, Type: child.column, Nullable: child.nullable})
	}
	if at == nil && len(n.members) == 0 {
		return n.errorf("%s has no exported field to store", t)
	}
	return nil
}

// isPlainStruct reports whether t is, or points to, a struct that is stored by its fields.
func isPlainStruct(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct && t != ratType && !t.ConvertibleTo(timeType)
}

// hidesItsValue reports whether a struct holds data, and exports none. Locks and markers hold none.
func hidesItsValue(t reflect.Type) bool {
	for f := range t.Fields() {
		if f.IsExported() || f.Anonymous && isPlainStruct(f.Type) {
			return false
		}
	}
	return t.Size() > 0 && t.PkgPath() != "sync"
}

// withhold notes the columns that a field would have been.
func (n *node) withhold(f reflect.StructField) {
	if !f.Anonymous || f.Type.Kind() != reflect.Struct || !isPlainStruct(f.Type) {
		n.withheld = append(n.withheld, f)
		return
	}
	for member := range f.Type.Fields() {
		if name, _ := parseTag(member.Tag.Get("delta")); member.IsExported() && name.name != "-" {
			member.Name = cmp.Or(name.name, member.Name)
			n.withhold(member)
		}
	}
}

func (n *node) allWithheld(path []string) (all []write.Withheld) {
	if n.elem != nil {
		return n.elem.allWithheld(path)
	}
	for _, f := range n.withheld {
		if n.column.Fields.Index(f.Name) < 0 {
			all = append(all, write.Withheld{Field: n.field + "." + f.Name, Path: append(slices.Clip(path), f.Name)})
		}
	}
	for _, m := range n.members {
		all = append(all, m.allWithheld(append(slices.Clip(path), m.name))...)
	}
	return all
}

// paths names the columns, and members of struct columns, that a struct needs.
func (n *node) paths(prefix string) (paths []string) {
	for _, m := range n.members {
		if path := prefix + expr.Quote(m.name); m.column.Kind == schema.Struct {
			paths = append(paths, m.paths(path+".")...)
		} else {
			paths = append(paths, path)
		}
	}
	return paths
}

type tag struct {
	name string
	// column is the type that an option asks for, or else Void.
	column   schema.Type
	truncate bool
}

func parseTag(text string) (t tag, err error) {
	text, t.truncate = strings.CutSuffix(text, ",truncate")
	name, option, _ := strings.Cut(text, ",")
	t.name = name
	switch {
	case option == "":
	case option == "date":
		t.column.Kind = schema.Date
	case option == "ntz":
		t.column.Kind = schema.TimestampNTZ
	case strings.HasPrefix(option, "decimal("):
		t.column, err = schema.ParseType(option)
	default:
		err = fmt.Errorf("unknown option %q: use date, ntz, decimal(p,s) or truncate", option)
	}
	return t, err
}
