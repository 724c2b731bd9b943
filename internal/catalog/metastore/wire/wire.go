// Package wire reads and writes messages of Thrift's binary protocol as trees. Generated code
// would drop the fields that it does not know, and a tree gives them back to the server.
package wire

import (
	"maps"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// Message is a call, a reply, or an exception of the protocol itself.
type Message struct {
	Method   string
	Type     thrift.TMessageType
	Sequence int32
	Body     Struct
}

// Struct holds fields by their ids. A value is a bool, int8, int16, int32, int64,
// float64, string, Struct, List or Map. A field that is missing, or of another type, reads as empty.
type Struct map[int16]any

// List is a list or a set.
type List struct {
	IsSet bool
	Type  thrift.TType
	Items []any
}

// Map has Values in the order of Keys.
type Map struct {
	KeyType, ValueType thrift.TType
	Keys, Values       []any
}

// Text returns a field that is a string.
func (s Struct) Text(id int16) string {
	text, _ := s[id].(string)
	return text
}

// Struct returns a field that is a struct.
func (s Struct) Struct(id int16) Struct {
	inner, _ := s[id].(Struct)
	return inner
}

// Dictionary returns a field that maps strings to strings.
func (s Struct) Dictionary(id int16) map[string]string {
	dictionary := map[string]string{}
	pairs, _ := s[id].(Map)
	for i := range pairs.Keys {
		key, _ := pairs.Keys[i].(string)
		dictionary[key], _ = pairs.Values[i].(string)
	}
	return dictionary
}

// With returns a copy in which a field has a value.
func (s Struct) With(id int16, value any) Struct {
	changed := Struct{}
	maps.Copy(changed, s)
	changed[id] = value
	return changed
}

// Items returns a field that is a list.
func Items[T string | Struct](s Struct, id int16) (items []T) {
	list, _ := s[id].(List)
	for _, item := range list.Items {
		if typed, ok := item.(T); ok {
			items = append(items, typed)
		}
	}
	return items
}

// ListOf returns the value for a list.
func ListOf[T int32 | string | Struct](items ...T) List {
	var zero T
	list := List{Type: typeOf(zero)}
	for _, item := range items {
		list.Items = append(list.Items, item)
	}
	return list
}

// MapOf returns the value for a map of strings.
func MapOf(dictionary map[string]string) Map {
	pairs := Map{KeyType: thrift.STRING, ValueType: thrift.STRING}
	for _, key := range slices.Sorted(maps.Keys(dictionary)) {
		pairs.Keys, pairs.Values = append(pairs.Keys, key), append(pairs.Values, dictionary[key])
	}
	return pairs
}
