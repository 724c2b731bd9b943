package values

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Identical reports whether some rows of a hold the values of b, bit for bit: a null
// is a null, and a NaN itself, but the two zeros differ. Nil rows are all of them.
func Identical(a arrow.Array, rows []int32, b arrow.Array) bool {
	same := RowComparer(a, b)
	for i := range int32(b.Len()) {
		row := i
		if rows != nil {
			row = rows[i]
		}
		if !same(row, i) {
			return false
		}
	}
	return true
}

// RowComparer returns Identical for one row each of two arrays of the same type.
func RowComparer(a, b arrow.Array) func(i, j int32) bool {
	same := valueComparer(a, b)
	if a.DataType().ID() == arrow.NULL || !MayHaveNulls(a) && !MayHaveNulls(b) {
		return same
	}
	left, right := validityOf(a), validityOf(b)
	return func(i, j int32) bool {
		valid := left.bit(int(i))
		return valid == right.bit(int(j)) && (valid == 0 || same(i, j))
	}
}

func valueComparer(a, b arrow.Array) func(i, j int32) bool {
	switch a.DataType().ID() {
	case arrow.NULL:
		return func(_, _ int32) bool { return true }
	case arrow.BOOL:
		left, right := a.(*array.Boolean), b.(*array.Boolean)
		return func(i, j int32) bool { return left.Value(int(i)) == right.Value(int(j)) }
	case arrow.INT8:
		return fixedComparer[int8](a, b)
	case arrow.INT16:
		return fixedComparer[int16](a, b)
	case arrow.INT32, arrow.FLOAT32, arrow.DATE32, arrow.INTERVAL_MONTHS:
		return fixedComparer[int32](a, b)
	case arrow.INT64, arrow.FLOAT64, arrow.TIMESTAMP, arrow.DURATION:
		return fixedComparer[int64](a, b)
	case arrow.DECIMAL128:
		return fixedComparer[decimal128.Num](a, b)
	case arrow.STRING, arrow.BINARY:
		left, leftContent, right, rightContent := Offsets(a), Content(a), Offsets(b), Content(b)
		return func(i, j int32) bool {
			return string(leftContent[left[i]:left[i+1]]) == string(rightContent[right[j]:right[j+1]])
		}
	case arrow.LIST, arrow.MAP:
		return listComparer(a, b)
	case arrow.STRUCT:
		members := make([]func(i, j int32) bool, a.(*array.Struct).NumField())
		for i := range members {
			members[i] = RowComparer(a.(*array.Struct).Field(i), b.(*array.Struct).Field(i))
		}
		return allOf(members)
	}
	panic(notCanonical(a.DataType()))
}

func fixedComparer[T int8 | int16 | int32 | int64 | decimal128.Num](a, b arrow.Array) func(i, j int32) bool {
	left, right := Fixed[T](a), Fixed[T](b)
	return func(i, j int32) bool { return left[i] == right[j] }
}

func listComparer(a, b arrow.Array) func(i, j int32) bool {
	left, right, same := Offsets(a), Offsets(b), RowComparer(a.(array.ListLike).ListValues(), b.(array.ListLike).ListValues())
	return func(i, j int32) bool {
		length := left[i+1] - left[i]
		if length != right[j+1]-right[j] {
			return false
		}
		for element := range length {
			if !same(left[i]+element, right[j]+element) {
				return false
			}
		}
		return true
	}
}

func allOf(tests []func(i, j int32) bool) func(i, j int32) bool {
	if len(tests) == 1 {
		return tests[0]
	}
	return func(i, j int32) bool {
		for _, test := range tests {
			if !test(i, j) {
				return false
			}
		}
		return true
	}
}
