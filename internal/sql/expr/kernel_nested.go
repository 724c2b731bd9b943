package expr

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/internal/values"
)

var (
	elementFromZero       = partial("element", pickElements(false, false))
	elementFromOne        = partial("element_at", pickElements(true, false))
	elementOrNullFromZero = total("get", pickElements(false, true))
	elementOrNullFromOne  = partial("try_element_at", pickElements(true, true))
	elementCount          = total("size", always(countElements))
	mapLookup             = total("element_at", boxedStrict(findMapValue))
	arraySearch           = total("array_contains", boxedStrict(findInArray))
	newArray              = total("array", boxed(func(_ *node, elements []any) (any, error) { return elements, nil }))
	newMap                = partial("map", boxed(buildMap))
	newStruct             = total("struct", prepareStruct)
)

// positionFromOne gives the offset of an index that counts from 1 at the start, or from -1 at the end.
func positionFromOne(index, length int64) int64 {
	if index < 0 {
		return length + index
	}
	return index - 1
}

// pickElements takes an element from each array. With orNull, an index past either end gives null.
func pickElements(fromOne, orNull bool) preparer {
	return always(func(b batch, args []vector) vector {
		lists, indexes := args[0], view[int64](args[1].data)
		offsets, picks := values.Offsets(lists.array), slices.Repeat([]int32{-1}, b.rows)
		for _, row := range b.rowsOf(b.live(args...)) {
			list := int(row) &^ lists.repeats
			length := int64(offsets[list+1] - offsets[list])
			offset := indexes[row]
			if fromOne {
				offset = positionFromOne(offset, length)
			}
			if offset >= 0 && offset < length {
				picks[row] = offsets[list] + int32(offset)
			} else if !orNull || fromOne && indexes[row] == 0 {
				b.fail(fmt.Errorf("index %d is outside an array of %d elements", indexes[row], length))
				break
			}
		}
		return b.vectorOf(values.Take(lists.array.(*array.List).ListValues(), picks))
	})
}

func countElements(b batch, args []vector) vector {
	v := args[0]
	return b.spanSizes(vector{valid: v.valid, offsets: values.Offsets(v.array), repeats: v.repeats})
}

func findMapValue(_ *node, args []any) (any, error) {
	for _, entry := range args[0].([]values.Entry) {
		if areEqual(entry.Key, args[1]) {
			return entry.Value, nil
		}
	}
	return nil, nil
}

func findInArray(_ *node, args []any) (any, error) {
	var absent any = false
	for _, element := range args[0].([]any) {
		if element == nil {
			absent = nil
		} else if areEqual(element, args[1]) {
			return true, nil
		}
	}
	return absent, nil
}

// buildMap takes the keys, and then their values.
func buildMap(call *node, args []any) (any, error) {
	entries := make([]values.Entry, len(args)/2)
	for i, key := range args[:len(entries)] {
		if key == nil {
			return nil, errNullKey
		}
		if slices.ContainsFunc(args[:i], func(other any) bool { return areEqual(key, other) }) {
			return nil, repeatedKey(*call.typ.Key, key)
		}
		entries[i] = values.Entry{Key: key, Value: args[len(entries)+i]}
	}
	return entries, nil
}

func prepareStruct(call *node) routine {
	return func(b batch, args []vector) vector {
		children := make([]arrow.ArrayData, len(args))
		for i, member := range args {
			children[i] = b.array(call.args[i].typ, member).Data()
		}
		return b.vectorOf(assemble(call.typ, b.rows, nil, children))
	}
}
