package expr

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

// vector has a value for each row of a batch, in one of four layouts: bits, values of a
// fixed width, texts, or a nested array. What lies under a null means nothing.
type vector struct {
	// valid has the rows that are not null.
	valid bitmap
	// bits has the booleans that are true.
	bits bitmap
	// data has values of width bytes each, or else the texts, and then at least a word.
	data    []byte
	width   int
	offsets []int32
	// array is set if an array has just these values. A nested vector has nothing else.
	array arrow.Array
	// repeats is -1 for a text or nested constant, which is stored once: row i is at i&^repeats.
	repeats int
}

type (
	integer interface{ int8 | int16 | int32 | int64 }
	float   interface{ float32 | float64 }
	number  interface{ integer | float }
)

var widths = [...]int{
	schema.Byte: 1, schema.Short: 2, schema.Integer: 4, schema.Long: 8, schema.Float: 4, schema.Double: 8,
	schema.Decimal: 16, schema.Date: 4, schema.Timestamp: 8, schema.TimestampNTZ: 8,
	schema.YearMonthInterval: 4, schema.DayTimeInterval: 8,
}

func isFixed(t schema.Type) bool { return isNumeric(t) || isDatetime(t) || isInterval(t) }

func fixedVector[T any](data []T, valid bitmap) vector {
	var element T
	return vector{valid: valid, data: view[byte](data), width: int(unsafe.Sizeof(element))}
}

// booleans takes nil for all rows, as a batch's methods do.
func (b batch) booleans(holds, valid bitmap) vector {
	if holds == nil {
		holds = b.copyOf(nil)
	}
	return vector{valid: valid, bits: holds}
}

func (b batch) whereTrue(v vector) bitmap { return b.and(v.bits, v.valid) }

func (b batch) validityOf(a arrow.Array) bitmap {
	switch {
	case a.DataType().ID() == arrow.NULL:
		return b.none()
	case b.rows > 0 && values.MayHaveNulls(a):
		return b.bitsAt(a.NullBitmapBytes(), a.Data().Offset())
	}
	return nil
}

// vectorOf views an array that has an element for each row.
func (b batch) vectorOf(a arrow.Array) vector {
	v, data := vector{valid: b.validityOf(a), array: a}, a.Data()
	switch t := a.DataType().(type) {
	case *arrow.BooleanType:
		if v.bits = b.newBitmap(); b.rows > 0 {
			v.bits = b.bitsAt(data.Buffers()[1].Bytes(), data.Offset())
		}
	case *arrow.StringType, *arrow.BinaryType:
		if v.offsets, v.data = values.Offsets(a), values.Content(a); len(v.data) < wordBytes {
			v.data = append(borrow[byte](b, wordBytes)[:0], v.data...)[:wordBytes]
		}
	case arrow.FixedWidthDataType:
		if v.width = t.Bytes(); b.rows > 0 {
			v.data = data.Buffers()[1].Bytes()[data.Offset()*v.width:][:b.rows*v.width]
		}
	}
	return v
}

// repeated gives each row the only element of an array.
func (b batch) repeated(one arrow.Array) vector {
	v := b.resized(1).vectorOf(one)
	if v.valid != nil {
		v.valid = b.none()
	}
	switch {
	case v.bits != nil && v.bits.has(0):
		return b.booleans(nil, v.valid)
	case v.bits != nil:
		return b.booleans(b.none(), v.valid)
	case v.width > 0:
		data := borrow[byte](b, b.rows*v.width)
		for done := copy(data, v.data); done < len(data); done *= 2 {
			copy(data[done:], data[:done])
		}
		return vector{valid: v.valid, data: data, width: v.width}
	}
	v.repeats = -1
	return v
}

// at returns a row's value in a box.
func (v vector) at(t schema.Type, row int) any {
	switch {
	case v.valid != nil && !v.valid.has(row):
		return nil
	case v.array != nil:
		return values.At(v.array, row&^v.repeats)
	case v.bits != nil:
		return v.bits.has(row)
	case v.offsets != nil:
		return strings.Clone(v.text(row))
	case t.Kind == schema.Decimal:
		return view[decimal.Num](v.data)[row]
	case t.Kind == schema.Float:
		return float64(view[float32](v.data)[row])
	case t.Kind == schema.Double:
		return view[float64](v.data)[row]
	case v.width == 1:
		return int64(view[int8](v.data)[row])
	case v.width == 2:
		return int64(view[int16](v.data)[row])
	case v.width == 4:
		return int64(view[int32](v.data)[row])
	}
	return view[int64](v.data)[row]
}

// store sets a row of fixed-width values from a box.
func (v vector) store(row int, value any) {
	switch value := value.(type) {
	case decimal.Num:
		view[decimal.Num](v.data)[row] = value
	case float64:
		if v.width == 4 {
			view[float32](v.data)[row] = float32(value)
		} else {
			view[float64](v.data)[row] = value
		}
	case int64:
		var word [8]byte
		binary.LittleEndian.PutUint64(word[:], uint64(value))
		copy(v.data[row*v.width:], word[:v.width])
	}
}

// array returns an array that lies outside borrowed memory.
func (b batch) array(t schema.Type, v vector) arrow.Array {
	switch {
	case t.Kind == schema.Void:
		return array.NewNull(b.rows)
	case v.repeats != 0 && values.Bytes(v.array)*int64(b.rows) > maxBatchBytes:
		b.fail(errTooLarge)
		return values.Repeat(t, nil, b.rows)
	case v.repeats != 0:
		return values.Repeat(t, values.At(v.array, 0), b.rows)
	case v.array != nil && isScalar(t):
		return relabel(v.array, t)
	case v.array != nil:
		return v.array
	case v.bits != nil:
		return assemble(t, b.rows, v.valid, nil, bytes.Clone(view[byte](b.whereTrue(v))))
	case v.offsets != nil:
		return assemble(t, b.rows, v.valid, nil, bytes.Clone(view[byte](b.rebased(v.offsets))), bytes.Clone(v.content()))
	}
	data := bytes.Clone(v.data)
	// Borrowed memory holds the values of earlier evaluations, which must not get out.
	for _, row := range b.rowsOf(b.not(v.valid)) {
		clear(data[int(row)*v.width:][:v.width])
	}
	return assemble(t, b.rows, v.valid, nil, data)
}

// relabel gives a flat array a type of the same layout.
func relabel(a arrow.Array, t schema.Type) arrow.Array {
	want, data := t.Arrow(), a.Data()
	if isArrowType(a.DataType(), want) {
		return a
	}
	return array.MakeFromData(array.NewData(want, data.Len(), data.Buffers(), nil, data.NullN(), data.Offset()))
}

// isArrowType is arrow.TypeEqual for a scalar type, without allocating.
func isArrowType(got, want arrow.DataType) bool {
	if got.ID() != want.ID() {
		return false
	}
	switch want := want.(type) {
	case *arrow.Decimal128Type:
		return *got.(*arrow.Decimal128Type) == *want
	case *arrow.TimestampType:
		got := got.(*arrow.TimestampType)
		return got.Unit == want.Unit && got.TimeZone == want.TimeZone
	case *arrow.DurationType:
		return got.(*arrow.DurationType).Unit == want.Unit
	}
	return true
}

// assemble copies valid, and takes over the buffers.
func assemble(t schema.Type, rows int, valid bitmap, children []arrow.ArrayData, buffers ...[]byte) arrow.Array {
	all, nulls := make([]*memory.Buffer, 1, 1+len(buffers)), 0
	if valid != nil {
		nulls = rows - valid.count()
	}
	if nulls > 0 {
		all[0] = memory.NewBufferBytes(bytes.Clone(view[byte](valid)))
	}
	for _, buffer := range buffers {
		all = append(all, memory.NewBufferBytes(buffer))
	}
	return array.MakeFromData(array.NewData(t.Arrow(), rows, all, children, nulls, 0))
}

func convertNumbers[To, From number](b batch, in []From) []To {
	out := borrow[To](b, len(in))
	for i, x := range in {
		out[i] = To(x)
	}
	return out
}

// integers returns integers, dates or timestamps in 64 bits.
func (b batch) integers(v vector) []int64 {
	switch v.width {
	case 1:
		return convertNumbers[int64](b, view[int8](v.data))
	case 2:
		return convertNumbers[int64](b, view[int16](v.data))
	case 4:
		return convertNumbers[int64](b, view[int32](v.data))
	}
	return view[int64](v.data)
}

func (b batch) doubles(v vector) []float64 {
	if v.width == 4 {
		return convertNumbers[float64](b, view[float32](v.data))
	}
	return view[float64](v.data)
}

// integersAs also returns the rows that do not fit t.
func (b batch) integersAs(t schema.Type, x []int64, valid bitmap) (v vector, overflowing bitmap) {
	switch widths[t.Kind] {
	case 1:
		v = fixedVector(convertNumbers[int8](b, x), valid)
	case 2:
		v = fixedVector(convertNumbers[int16](b, x), valid)
	case 4:
		v = fixedVector(convertNumbers[int32](b, x), valid)
	default:
		return fixedVector(x, valid), b.none()
	}
	least, greatest := values.IntegerRange(t.Kind)
	return v, b.not(markIntegers(b, x, least, greatest))
}

func (b batch) doublesAs(t schema.Type, x []float64, valid bitmap) vector {
	if t.Kind == schema.Float {
		return fixedVector(convertNumbers[float32](b, x), valid)
	}
	return fixedVector(x, valid)
}
