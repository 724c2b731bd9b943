package aggregate

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/keys"
	"github.com/delta/delta/internal/values"
)

// These need all the values of a group at once.
var collections = map[string]definition{
	"collect_list": {least: 1, most: 1, bind: bindList}, "array_agg": {least: 1, most: 1, bind: bindList},
	"collect_set": {least: 1, most: 1, bind: bindSet},
	"listagg":     {least: 1, most: 2, bind: bindJoined, ordered: true}, "string_agg": {least: 1, most: 2, bind: bindJoined, ordered: true},
	"mode":       {least: 1, most: 1, bind: bindMode},
	"median":     {least: 1, most: 1, bind: bindMedian},
	"percentile": {least: 2, most: 2, bind: bindPercentile},
	// The exact value is within any accuracy that is asked for.
	"percentile_approx": {least: 2, most: 3, bind: bindNearestRank}, "approx_percentile": {least: 2, most: 3, bind: bindNearestRank},
	"percentile_cont": {least: 1, most: 1, bind: bindOrderedPercentile, ordered: true},
	"percentile_disc": {least: 1, most: 1, bind: bindOrderedPercentile, ordered: true},
}

// item is a value that is not null, and bytes that sort as it should.
type item struct {
	value any
	key   string
}

// collecting keeps the values of its first parameter.
type collecting struct {
	params []schema.Type
	// order, if set, is that of the last parameters. The items are sorted by it before finish sees them.
	order []keys.Order
	// distinct keeps one item for each key.
	distinct bool
	finish   func(items []item) any
}

func (c collecting) of(result schema.Type) *Function {
	element := schema.Type{Kind: schema.Struct, Fields: schema.Schema{{Name: "value", Type: c.params[0]}, {Name: "key", Type: binaryType}}}
	return &Function{Params: c.params, Result: result, New: func() Accumulator {
		return &collector{collecting: c, result: result, state: schema.Type{Kind: schema.Array, Elem: &element}}
	}}
}

type collector struct {
	collecting
	result, state schema.Type
	items         [][]item
	bytes         int64
}

func (c *collector) Grow(groups int) { c.items = keys.Doubled(c.items, groups-len(c.items))[:groups] }

func itemBytes(it item) int64 {
	return int64(unsafe.Sizeof(it)) + int64(len(it.key)) + boxedBytes(it.value)
}

func (c *collector) add(group int32, it item) {
	// Repeats go whenever the list would have to grow, so it stays within a few times the distinct values.
	if items := c.items[group]; c.distinct && len(items) == cap(items) && len(items) >= 8 {
		c.items[group] = slices.Grow(c.arranged(items), len(items)/2)
	}
	c.items[group], c.bytes = append(c.items[group], it), c.bytes+itemBytes(it)
}

func (c *collector) arranged(items []item) []item {
	if c.order != nil {
		slices.SortStableFunc(items, func(x, y item) int { return strings.Compare(x.key, y.key) })
	}
	if !c.distinct {
		return items
	}
	return slices.CompactFunc(items, func(x, y item) bool {
		if x.key == y.key {
			c.bytes -= itemBytes(x)
		}
		return x.key == y.key
	})
}

func (c *collector) Add(groups []int32, args []arrow.Array) error {
	order, err := keys.Ordered(c.order, args[len(args)-len(c.order):], len(groups))
	for row, group := range groups {
		if group == Skip || err != nil {
			continue
		}
		if value := values.At(args[0], row); value != nil {
			c.add(group, item{value, string(order.Value(row))})
		}
	}
	return err
}

func (c *collector) Merge(groups []int32, states arrow.Array) {
	offsets, elements := values.Offsets(states), states.(*array.List).ListValues().(*array.Struct)
	for row, group := range groups {
		for i := int(offsets[row]); i < int(offsets[row+1]); i++ {
			c.add(group, item{values.At(elements.Field(0), i), string(elements.Field(1).(*array.Binary).Value(i))})
		}
	}
}

func (c *collector) Carry(group int32) {
	c.items[group] = c.arranged(slices.Concat(c.items[group-1], c.items[group]))
}

func (c *collector) States(from, to int) arrow.Array {
	rows := make([]any, to-from)
	for group, items := range c.items[from:to] {
		elements := make([]any, len(items))
		for i, it := range items {
			elements[i] = []any{it.value, it.key}
		}
		rows[group] = elements
	}
	return values.Array(c.state, rows...)
}

func (c *collector) Results(from, to int) (arrow.Array, error) {
	rows := make([]any, to-from)
	for i := range rows {
		c.items[from+i] = c.arranged(c.items[from+i])
		rows[i] = c.finish(c.items[from+i])
	}
	return values.Array(c.result, rows...), nil
}

func (c *collector) Bytes() int64 {
	return c.bytes + int64(cap(c.items))*int64(unsafe.Sizeof([]item{}))
}

func listOf(items []item) any {
	list := make([]any, len(items))
	for i, it := range items {
		list[i] = it.value
	}
	return list
}

func bindList(call Invocation) (*Function, error) {
	t := call.Args[0].Type
	return collecting{params: []schema.Type{t}, finish: listOf}.of(schema.Type{Kind: schema.Array, Elem: &t}), nil
}

// inOrder collects one parameter in ascending order.
func inOrder(t schema.Type, finish func([]item) any) collecting {
	return collecting{params: []schema.Type{t}, order: []keys.Order{{Type: t}}, finish: finish}
}

func bindSet(call Invocation) (*Function, error) {
	t := call.Args[0].Type
	c := inOrder(t, listOf)
	c.distinct = true
	return c.of(schema.Type{Kind: schema.Array, Elem: &t}), checkOrdered(t)
}

// bindMode gives the least of the most common values.
func bindMode(call Invocation) (*Function, error) {
	t := call.Args[0].Type
	return inOrder(t, func(items []item) (mode any) {
		start, most := 0, 0
		for i, it := range items {
			if it.key != items[start].key {
				start = i
			}
			if i-start >= most {
				mode, most = it.value, i-start+1
			}
		}
		return mode
	}).of(t), checkOrdered(t)
}

func bindJoined(call Invocation) (*Function, error) {
	t, separator := stringType, ""
	if given := call.Args[0].Type; given.Kind == schema.Binary || given.Kind == schema.String {
		t = given
	}
	if len(call.Args) == 2 {
		var isText bool
		if separator, isText = cmp.Or(call.Args[1].Value, any("")).(string); !isText || !call.Args[1].IsConstant {
			return nil, errors.New("takes a constant string to put between the values")
		}
	}
	c := collecting{params: []schema.Type{t}, order: call.WithinGroup, finish: func(items []item) any {
		if len(items) == 0 {
			return nil
		}
		texts := make([]string, len(items))
		for i, it := range items {
			texts[i] = it.value.(string)
		}
		return strings.Join(texts, separator)
	}}
	for _, order := range call.WithinGroup {
		c.params = append(c.params, order.Type)
	}
	return c.of(t), nil
}
