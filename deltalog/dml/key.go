package dml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
)

// joinKey is an equality between the two sides. They are compared in the type of
// target: a column of the table has the last word, as a key must match what it
// became when it was stored.
type joinKey struct {
	sql            string
	target, source *expr.Bound
	nullSafe       bool
	// cast says that equal keys may stand for unequal values, as a cast may round.
	cast bool
	// padded says that the table's side is a CHAR(n), so that both sides lose their final spaces.
	padded bool
	// collated says that unlike strings may be equal.
	collated bool
	// emptyIsNull is set for a partition column of text, which stores the empty string as null.
	emptyIsNull bool
}

// keyRows holds the keys of some rows.
type keyRows struct {
	keys     []joinKey
	columns  []arrow.Array
	ofSource bool
	// collated has, in the place of each column that has a collation, its keys under that.
	collated map[int]arrow.Array
	// unfit holds the source's rows with a key that the table cannot hold, and which is null in columns.
	unfit map[int]bool
}

func (c *joinCondition) evaluate(ofSource bool, columns []arrow.Array, rows int) (k keyRows, err error) {
	k = keyRows{keys: c.keys, columns: make([]arrow.Array, len(c.keys)), ofSource: ofSource, collated: map[int]arrow.Array{}}
	for i, key := range c.keys {
		bound := key.target
		if ofSource {
			bound = key.source
		}
		if k.columns[i], err = bound.Eval(columns, rows); err != nil {
			return k, err
		}
		if ofSource {
			k.columns[i] = k.asStored(k.columns[i], bound.Type(), key.target.Type())
		}
		if key.collated {
			k.collated[i] = values.Collated(key.target.Type(), k.withEmptyText(i))
		}
	}
	return k, nil
}

// withEmptyText returns a column with empty strings in the place of the nulls that stand for those.
func (k keyRows) withEmptyText(i int) arrow.Array {
	column, key := k.columns[i], k.keys[i]
	if !key.emptyIsNull || !key.nullSafe && k.ofSource || !values.MayHaveNulls(column) {
		return column
	}
	nulls := slices.DeleteFunc(others(nil, column.Len()), func(row int32) bool { return column.IsValid(int(row)) })
	return values.Overlay(column, nulls, values.Repeat(key.target.Type(), "", len(nulls)))
}

func (k *keyRows) asStored(column arrow.Array, from, to schema.Type) arrow.Array {
	if stored, err := expr.Convert(column, from, to); err == nil {
		return stored
	}
	if k.unfit == nil {
		k.unfit = map[int]bool{}
	}
	each := make([]any, column.Len())
	for row := range each {
		if one, err := expr.Convert(array.NewSlice(column, int64(row), int64(row+1)), from, to); err == nil {
			each[row] = values.At(one, 0)
		} else {
			k.unfit[row] = true
		}
	}
	return values.Array(to, each...)
}

func isNull(column arrow.Array, row int) bool {
	return column.IsNull(row) || column.DataType().ID() == arrow.NULL
}

// canMatch reports whether a row of the source has a key that a row of the table may have.
func (k keyRows) canMatch(row int) bool {
	for i, column := range k.columns {
		if !k.keys[i].nullSafe && isNull(column, row) {
			return false
		}
	}
	return !k.unfit[row]
}

// allCanMatch is quick, and errs towards false.
func (k keyRows) allCanMatch() bool {
	return len(k.unfit) == 0 && !slices.ContainsFunc(k.columns, values.MayHaveNulls)
}

// encode returns the key of a row of the source.
func (k keyRows) encode(buffer []byte, row int) []byte {
	buffer = buffer[:0]
	for i, column := range k.columns {
		switch {
		case k.keys[i].collated:
			buffer = values.AppendKey(buffer, k.collated[i], row)
		case k.keys[i].emptyIsNull && isNull(column, row):
			buffer = values.AppendKey(buffer, emptyText, 0)
		default:
			buffer = values.AppendKey(buffer, column, row)
		}
	}
	return buffer
}

var emptyText = values.Array(schema.Type{Kind: schema.String}, "")

// hasNull reports whether a row's key has a null that cannot stand for an empty string.
func (k keyRows) hasNull(row int) bool {
	for i, column := range k.columns {
		if isNull(column, row) && !k.keys[i].emptyIsNull {
			return true
		}
	}
	return false
}

func (k keyRows) describe(row int) string {
	parts := make([]string, len(k.keys))
	for i, key := range k.keys {
		parts[i] = fmt.Sprintf("%s = %.200s", key.name(), values.AppendJSON(nil, key.target.Type(), values.At(k.columns[i], row)))
	}
	return strings.Join(parts, ", ")
}

func (key joinKey) name() string { return key.target.Expr().String() }
