package aggregate

import (
	"bytes"
	"errors"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/keys"
	"github.com/delta/delta/internal/values"
)

var picks = map[string]definition{
	"first": byPlace(false), "first_value": byPlace(false), "any_value": byPlace(false),
	"last": byPlace(true), "last_value": byPlace(true),
}

func byPlace(last bool) definition {
	return definition{least: 1, most: 2, bind: func(call Invocation) (*Function, error) {
		p := picking{laterWins: last, takesNull: !call.IgnoreNulls}
		if len(call.Args) == 2 {
			ignoreNulls, isGiven := call.Args[1].Value.(bool)
			if !isGiven {
				return nil, errors.New("takes true or false as its second argument")
			}
			p.takesNull = p.takesNull && !ignoreNulls
		}
		return p.of(call.Args[0].Type), nil
	}}
}

// picking gives the first argument of one row, which it chooses by the last argument.
type picking struct {
	// sign is that with which a better row compares. With 0, all rows tie.
	sign                 int
	laterWins, takesNull bool
}

func (p picking) of(params ...schema.Type) *Function {
	state := schema.Type{Kind: schema.Struct, Fields: schema.Schema{
		{Name: "key", Type: binaryType, Nullable: true}, {Name: "value", Type: params[0], Nullable: true},
	}}
	return &Function{Params: params, Result: params[0], New: func() Accumulator { return &picker{picking: p, params: params, state: state} }}
}

type picker struct {
	picking
	params []schema.Type
	state  schema.Type
	picks  []pick
	// changed has the groups whose pick lies in the batch that is being added.
	changed []int32
	bytes   int64
}

type pick struct {
	key   []byte
	value any
	// row is one more than where the pick lies in the batch that is being added.
	row   int32
	isSet bool
}

func (p *picker) Grow(groups int) { p.picks = keys.Doubled(p.picks, groups-len(p.picks))[:groups] }

func (p *picker) replaces(key []byte, best *pick) bool {
	order := bytes.Compare(key, best.key)
	return !best.isSet || order == 0 && p.laterWins || order != 0 && order == p.sign
}

func (p *picker) Carry(group int32) {
	if own, before := &p.picks[group], &p.picks[group-1]; !own.isSet || !p.replaces(own.key, before) {
		own.key, own.value, own.isSet = append(own.key[:0], before.key...), before.value, before.isSet
	}
}

func (p *picker) offer(group int32, row int, key []byte) {
	best := &p.picks[group]
	if !p.replaces(key, best) {
		return
	}
	if best.row == 0 {
		p.changed = append(p.changed, group)
	}
	p.bytes += int64(len(key) - len(best.key))
	best.key, best.row, best.isSet = append(best.key[:0], key...), int32(row+1), true
}

// settle copies each group's value once for a batch, however often its pick has changed.
func (p *picker) settle(column arrow.Array) {
	for _, group := range p.changed {
		best := &p.picks[group]
		p.bytes -= boxedBytes(best.value)
		best.value, best.row = values.At(column, int(best.row)-1), 0
		p.bytes += boxedBytes(best.value)
	}
	p.changed = p.changed[:0]
}

func (p *picker) Add(groups []int32, args []arrow.Array) error {
	by := args[len(args)-1]
	if !p.takesNull && values.MayHaveNulls(by) {
		groups = slices.Clone(groups)
		SkipNulls(groups, by)
	}
	keyOf := func(int) []byte { return nil }
	if p.sign != 0 {
		keyOf = keysOf(keys.Plain(p.params[len(args)-1], by))
	}
	for row, group := range groups {
		if group != Skip {
			p.offer(group, row, keyOf(row))
		}
	}
	p.settle(args[0])
	return nil
}

// keysOf gives bytes that sort as a column's values do, and are valid until the next are asked for.
func keysOf(a arrow.Array) func(row int) []byte {
	if id := a.DataType().ID(); id == arrow.STRING || id == arrow.BINARY {
		offsets, content := values.Offsets(a), values.Content(a)
		return func(row int) []byte { return content[offsets[row]:offsets[row+1]] }
	}
	var key []byte
	return func(row int) []byte {
		key = values.AppendKey(key[:0], a, row)
		return key
	}
}

func (p *picker) Merge(groups []int32, states arrow.Array) {
	fields := states.(*array.Struct)
	for row, group := range groups {
		if states.IsValid(row) {
			p.offer(group, row, fields.Field(0).(*array.Binary).Value(row))
		}
	}
	p.settle(fields.Field(1))
}

func (p *picker) States(from, to int) arrow.Array {
	rows := make([]any, to-from)
	for i, best := range p.picks[from:to] {
		if best.isSet {
			rows[i] = []any{string(best.key), best.value}
		}
	}
	return values.Array(p.state, rows...)
}

func (p *picker) Results(from, to int) (arrow.Array, error) {
	rows := make([]any, to-from)
	for i, best := range p.picks[from:to] {
		rows[i] = best.value
	}
	return values.Array(p.params[0], rows...), nil
}

func (p *picker) Bytes() int64 { return p.bytes + int64(cap(p.picks))*int64(unsafe.Sizeof(pick{})) }

// boxedBytes is about the memory of a value in a box.
func boxedBytes(v any) (bytes int64) {
	const box = 16
	switch v := v.(type) {
	case nil:
		return 0
	case string:
		bytes = int64(len(v))
	case values.Variant:
		bytes = int64(len(v.Metadata) + len(v.Value))
	case []any:
		for _, element := range v {
			bytes += box + boxedBytes(element)
		}
	case []values.Entry:
		for _, entry := range v {
			bytes += 2*box + boxedBytes(entry.Key) + boxedBytes(entry.Value)
		}
	}
	return box + bytes
}
