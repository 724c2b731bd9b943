// Package aggregate has SQL's aggregate functions. Each keeps a state for every group, which can
// be put out as a column and merged, so that groups can be split among workers, spilled, or slid over.
package aggregate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/keys"
	"github.com/delta/delta/internal/values"
)

// Function is an aggregate whose types are known.
type Function struct {
	// Name is the first of those that it goes by.
	Name string
	// Params are the types that the leading arguments must be cast to. The other arguments are constants, and are not passed.
	Params []schema.Type
	Result schema.Type
	New    func() Accumulator
}

// OfNoRows returns the result for a group without rows.
func (f *Function) OfNoRows() any {
	a := f.New()
	a.Grow(1)
	results, _ := a.Results(0, 1) // only values can overflow
	return values.At(results, 0)
}

// Skip, in the place of a group, leaves a row out.
const Skip = -1

// Accumulator holds the states of some groups, which are numbered from 0.
type Accumulator interface {
	// Grow adds groups without rows, up to a count.
	Grow(groups int)
	// Add takes a group for each row. It keeps no reference to its arguments.
	Add(groups []int32, args []arrow.Array) error
	// Merge is Add for what States returned. Those rows come after the ones that the groups have.
	Merge(groups []int32, states arrow.Array)
	// Carry puts the rows of the group before in front of a group's own.
	Carry(group int32)
	States(from, to int) arrow.Array
	Results(from, to int) (arrow.Array, error)
	Bytes() int64
}

// Invocation is a call as it was written.
type Invocation struct {
	Name        string
	Args        []Argument
	IgnoreNulls bool
	// WithinGroup is the order in which values are taken. Its columns are passed after the arguments.
	WithinGroup []keys.Order
}

// Argument describes one. Its Value is set if it is a constant.
type Argument struct {
	Type       schema.Type
	IsConstant bool
	Value      any
}

type definition struct {
	least, most int
	bind        func(Invocation) (*Function, error)
	// ordered says that it takes WITHIN GROUP.
	ordered bool
}

var definitions = func() map[string]definition {
	all := map[string]definition{}
	for _, family := range []map[string]definition{counts, sums, extremes, picks, moments, collections} {
		maps.Copy(all, family)
	}
	return all
}()

// Exists reports whether a name, in lower case, is that of an aggregate.
func Exists(name string) bool { return definitions[name].bind != nil }

// Names returns those of all aggregates.
func Names() []string { return slices.Sorted(maps.Keys(definitions)) }

// Bind chooses the function for a call of one that exists.
func Bind(call Invocation) (*Function, error) {
	d := definitions[call.Name]
	switch {
	case len(call.Args) < d.least || len(call.Args) > d.most:
		return nil, fmt.Errorf("%s cannot take %d arguments", call.Name, len(call.Args))
	case call.WithinGroup != nil && !d.ordered:
		return nil, fmt.Errorf("%s takes no WITHIN GROUP", call.Name)
	case call.IgnoreNulls && picks[call.Name].bind == nil:
		return nil, fmt.Errorf("%s takes no IGNORE NULLS", call.Name)
	}
	f, err := d.bind(call)
	if err != nil {
		return nil, fmt.Errorf("%s %w", call.Name, err)
	}
	if f.Name == "" {
		f.Name = call.Name
	}
	return f, nil
}

// Of is Bind for a call on columns that is known to be valid.
func Of(name string, types ...schema.Type) *Function {
	call := Invocation{Name: name}
	for _, t := range types {
		call.Args = append(call.Args, Argument{Type: t})
	}
	f, err := Bind(call)
	if err != nil {
		panic(err)
	}
	return f
}

var (
	booleanType = schema.Type{Kind: schema.Boolean}
	longType    = schema.Type{Kind: schema.Long}
	doubleType  = schema.Type{Kind: schema.Double}
	stringType  = schema.Type{Kind: schema.String}
	binaryType  = schema.Type{Kind: schema.Binary}
)

func isInteger(t schema.Type) bool { return t.Kind >= schema.Byte && t.Kind <= schema.Long }

// asDoubles checks that each argument is a number, or text that may be one.
func asDoubles(args []Argument) (params []schema.Type, err error) {
	for _, arg := range args {
		if kind := arg.Type.Kind; kind != schema.Void && (kind < schema.Byte || kind > schema.String) {
			return nil, fmt.Errorf("takes numbers, not %s", arg.Type)
		}
		params = append(params, doubleType)
	}
	return params, nil
}
