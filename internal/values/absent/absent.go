// Package absent tells a field that a row does not give from one that it gives as
// null. Arrow has only nulls, so a batch carries marks beside its columns.
//
// A row's marks are a set of bits, which may be null if it gives everything. The columns and
// the members of their structs are numbered in order, each struct before its
// members. What lies within an array or a map has no mark.
package absent

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// Type is that of marks.
var Type = schema.Type{Kind: schema.Binary}

type markedBatch struct {
	arrow.RecordBatch
	marks arrow.Array
}

// With returns a batch that has marks, unless they are nil.
func With(batch arrow.RecordBatch, marks arrow.Array) arrow.RecordBatch {
	if marks == nil {
		return batch
	}
	return markedBatch{batch, marks}
}

// Of returns the marks of a batch, or nil if its rows give every field.
func Of(batch arrow.RecordBatch) arrow.Array {
	marked, _ := batch.(markedBatch)
	return marked.marks
}

// Bits numbers some fields, of which the first has a given number. The members of
// a struct start at the number after its own.
func Bits(fields schema.Schema, first int) []int {
	bits := make([]int, len(fields))
	for i, field := range fields {
		bits[i], first = first, first+1+Count(field.Type.Fields)
	}
	return bits
}

// Count returns the number of marks that some fields have.
func Count(fields schema.Schema) int {
	total := len(fields)
	for _, field := range fields {
		total += Count(field.Type.Fields)
	}
	return total
}

// Has reports whether a row lacks a field.
func Has(marks arrow.Array, row, bit int) bool {
	set := marks.(*array.Binary).Value(row)
	return marks.IsValid(row) && bit < 8*len(set) && bitutil.BitIsSet(set, bit)
}

// Rows returns those that lack a field. Marks may be nil.
func Rows(marks arrow.Array, bit int) (rows []int32) {
	if marks == nil || marks.NullN() == marks.Len() {
		return nil
	}
	for row := range marks.Len() {
		if Has(marks, row, bit) {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// Fill returns a column whose given rows have been replaced, in order, by those of another.
func Fill(column arrow.Array, rows []int32, with arrow.Array) arrow.Array {
	if len(rows) == column.Len() {
		return with
	}
	refs := make([]values.Ref, column.Len())
	for row := range refs {
		refs[row].Row = int32(row)
	}
	for i, row := range rows {
		refs[row] = values.Ref{Array: 1, Row: int32(i)}
	}
	return values.Gather([]arrow.Array{column, with}, refs)
}

// Builder collects the marks of some columns. A nil Builder collects none.
type Builder struct {
	// width is the bytes of one row's marks.
	width int
	bits  []byte
}

// NewBuilder returns an empty Builder.
func NewBuilder(columns schema.Schema) *Builder { return &Builder{width: (Count(columns) + 7) / 8} }

// Mark says that a row lacks a field.
func (b *Builder) Mark(row, bit int) {
	if b != nil {
		b.reach(row + 1)
		bitutil.SetBit(b.bits[row*b.width:], bit)
	}
}

func (b *Builder) reach(rows int) {
	if missing := rows*b.width - len(b.bits); missing > 0 {
		b.bits = append(b.bits, make([]byte, missing)...)
	}
}

// Finish returns the marks of so many rows, or nil if there are none.
func (b *Builder) Finish(rows int) arrow.Array {
	if b == nil || len(b.bits) == 0 {
		return nil
	}
	b.reach(rows)
	offsets := make([]int32, rows+1)
	for row := range offsets {
		offsets[row] = int32(row * b.width)
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes(b.bits)}
	return array.MakeFromData(array.NewData(Type.Arrow(), rows, buffers, nil, 0, 0))
}

// Missing returns the marks of rows whose columns are all of one type, and may lack
// some of the wanted fields. It returns nil if they lack none.
func Missing(wanted, given schema.Schema, rows int) arrow.Array {
	b := NewBuilder(wanted)
	if b.markMissing(wanted, given, 0); len(b.bits) == 0 {
		return nil
	}
	return values.Repeat(Type, string(b.bits), rows)
}

func (b *Builder) markMissing(wanted, given schema.Schema, first int) {
	for i, bit := range Bits(wanted, first) {
		if position := given.Index(wanted[i].Name); position < 0 {
			b.Mark(0, bit)
		} else {
			b.markMissing(wanted[i].Type.Fields, given[position].Type.Fields, bit+1)
		}
	}
}
