package dml

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

// value gives a column, or a member of a struct, its new values. Old holds those
// that it has, and is nil for new rows.
type value interface {
	eval(rows rowSet, old arrow.Array) (arrow.Array, error)
	// lacking returns, in order, the rows that do not give it.
	lacking(rows rowSet) []int32
}

// computed is the value of an expression.
type computed struct {
	bound *expr.Bound
	to    schema.Type
	// first is the position of the first column that it is bound to.
	first int
}

func (c computed) eval(rows rowSet, _ arrow.Array) (arrow.Array, error) {
	result, err := c.bound.Eval(rows.columns[c.first:], rows.len())
	if err != nil {
		return nil, err
	}
	result, err = expr.Convert(result, c.bound.Type(), c.to)
	return result, errs.Mark(errs.ErrSchemaMismatch, err)
}

func (computed) lacking(rowSet) []int32 { return nil }

// copied is a field of the source. What a row does not give, at any depth, stays as it was.
type copied struct {
	computed
	// marks is the position of the source's marks.
	marks int
	// bits are those of the structs that lead to the field, and last its own.
	bits []int
	// byName says that the members of a struct are those of the source, whose marks then apply.
	byName bool
}

func (c copied) lacking(rows rowSet) (gaps []int32) {
	for _, bit := range c.bits {
		gaps = append(gaps, absent.Rows(rows.columns[c.marks], bit)...)
	}
	slices.Sort(gaps)
	return slices.Compact(gaps)
}

func (c copied) eval(rows rowSet, old arrow.Array) (arrow.Array, error) {
	given, err := c.computed.eval(rows, old)
	if err != nil || old == nil {
		return given, err
	}
	if c.byName {
		given = keepMembers(given, old, c.bound.Type(), c.to, rows.columns[c.marks], c.bits[len(c.bits)-1])
	}
	return keepRows(given, old, c.lacking(rows)), nil
}

func keepRows(given, old arrow.Array, rows []int32) arrow.Array {
	if len(rows) == 0 {
		return given
	}
	return absent.Fill(given, rows, values.Take(old, rows))
}

// keepMembers takes from old the members that a struct of the source lacks, in its type or in a row.
func keepMembers(given, old arrow.Array, from, to schema.Type, marks arrow.Array, bit int) arrow.Array {
	if from.Kind != schema.Struct || to.Kind != schema.Struct {
		return given
	}
	members, bits := make([]arrow.Array, len(to.Fields)), absent.Bits(from.Fields, bit+1)
	for i, field := range to.Fields {
		members[i] = memberOf(old, i)
		if j := from.Fields.Index(field.Name); j >= 0 {
			patched := keepMembers(memberOf(given, i), members[i], from.Fields[j].Type, field.Type, marks, bits[j])
			members[i] = keepRows(patched, members[i], absent.Rows(marks, bits[j]))
		}
	}
	return newStruct(to, members, given.IsValid)
}

// assembled is a struct of which some members are set. The others are nil.
type assembled struct {
	to      schema.Type
	members []value
}

func (a assembled) eval(rows rowSet, old arrow.Array) (_ arrow.Array, err error) {
	if old == nil {
		old = values.Repeat(a.to, nil, rows.len())
	}
	members := make([]arrow.Array, len(a.members))
	for i, member := range a.members {
		if members[i] = memberOf(old, i); member == nil {
			continue
		}
		if members[i], err = member.eval(rows, members[i]); err != nil {
			return nil, err
		}
	}
	return keepRows(newStruct(a.to, members, func(int) bool { return true }), old, a.lacking(rows)), nil
}

// lacking returns the rows that give none of the members that are set.
func (a assembled) lacking(rows rowSet) []int32 {
	gaps := others(nil, rows.len())
	for _, member := range a.members {
		if member == nil {
			continue
		}
		own := member.lacking(rows)
		gaps = slices.DeleteFunc(gaps, func(row int32) bool {
			_, lacks := slices.BinarySearch(own, row)
			return !lacks
		})
	}
	return gaps
}

// memberOf returns a member of structs, which is null where they are.
func memberOf(structs arrow.Array, position int) arrow.Array {
	member := structs.(*array.Struct).Field(position)
	if structs.NullN() == 0 {
		return member
	}
	rows := others(nil, structs.Len())
	for row := range rows {
		if structs.IsNull(row) {
			rows[row] = -1
		}
	}
	return values.Take(member, rows)
}

func newStruct(t schema.Type, members []arrow.Array, isValid func(row int) bool) arrow.Array {
	rows, children := members[0].Len(), make([]arrow.ArrayData, len(members))
	for i, member := range members {
		children[i] = member.Data()
	}
	validity := make([]byte, (rows+7)/8)
	for row := range rows {
		bitutil.SetBitTo(validity, row, isValid(row))
	}
	nulls := rows - bitutil.CountSetBits(validity, 0, rows)
	return array.MakeFromData(array.NewData(t.Arrow(), rows, []*memory.Buffer{memory.NewBufferBytes(validity)}, children, nulls, 0))
}
