package input

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

var errNull = errors.New("the value is null or missing, and the table says NOT NULL")

// column turns the cells of one chunk into an array. A cell that fails becomes null.
type column interface {
	// add returns a note for each cell that was not clean, in order. They are valid until its next call.
	add(t *split.Tape, cells []split.Cell) []note
	finish() arrow.ArrayData
}

// note is about a cell that may show something new, or with an error, that does not fit.
type note struct {
	cell int
	err  error
}

// columnPlan is how a column, or a part of one, is read. It never changes.
type columnPlan struct {
	typ      schema.Type
	nullable bool
	// inferred says that a value of another sort would change the type. Settled says
	// that none would, and words which booleans have been seen.
	inferred, settled bool
	words             wordSet
	// spelling is for a column of the file itself. Within JSON, values are plain.
	spelling  spelling
	outermost bool
	// nullWords are those that a column of text is known to have.
	nullWords wordSet
	// parts holds a struct's fields, an array's elements, or a map's keys and values.
	parts []columnPlan
	// bit is its mark, or -1 if it has none.
	bit int
}

func planColumn(t schema.Type, nullable bool, s *shape, d *dialect, bit int) columnPlan {
	p := columnPlan{typ: t, nullable: nullable, inferred: !s.isDeclared(), words: allWords, spelling: spelling{dialect: d, settled: point}, bit: bit}
	if p.settled = !p.inferred || s.isText(); p.inferred {
		p.words = s.words
	}
	if t.Key != nil {
		p.parts = append(p.parts, planColumn(*t.Key, false, &shape{declared: *t.Key}, d, -1))
	}
	if t.Elem != nil {
		var declared schema.Type
		if s.declared.Elem != nil {
			declared = *s.declared.Elem
		}
		p.parts = append(p.parts, planColumn(*t.Elem, t.ContainsNull, s.part("", declared), d, -1))
	}
	for i, own := range absent.Bits(t.Fields, bit+1) {
		var declared schema.Type
		if i < len(s.declared.Fields) {
			declared = s.declared.Fields[i].Type
		}
		if bit < 0 {
			own = -1
		}
		field := t.Fields[i]
		p.parts = append(p.parts, planColumn(field.Type, field.Nullable, s.part(field.Name, declared), d, own))
	}
	return p
}

// kindSet has a bit for each split.Kind.
type kindSet uint16

// cleanKinds returns the kinds of cell that can be clean, of which one comes from JSON.
func (p *columnPlan) cleanKinds(ofJSON split.Kind) kindSet {
	if !p.inferred {
		return 1<<split.Text | 1<<split.Quoted | 1<<split.String | 1<<split.Number | 1<<split.Bool
	}
	return 1<<split.Text | 1<<split.Quoted | 1<<ofJSON
}

// batchMemory is what the columns of a batch share. Either part may be nil.
type batchMemory struct {
	marks *absent.Builder
	lease *parquetio.Lease
}

// grow makes room for more values.
func grow[T arrow.FixedWidthType](m *batchMemory, values []T, more int) []T {
	if len(values)+more <= cap(values) {
		return values
	}
	return append(parquetio.Lend[T](m.lease, max(len(values)+more, 2*cap(values))), values...)
}

// newColumn makes room for some rows.
func newColumn(p *columnPlan, rows int, shared *batchMemory) column {
	base, t := columnBase{columnPlan: p, batchMemory: shared}, p.typ
	switch t.Kind {
	case schema.Boolean:
		return booleanColumn{newFixed(base, rows, split.Bool, func(text string, _ byte) (uint8, bool) {
			word := booleanWord(text)
			return uint8(^word & 1), p.words.has(word) && (p.outermost || trueAndFalse.has(word))
		})}
	case schema.Byte:
		return newFixed(base, rows, split.Number, quickInteger[int8])
	case schema.Short:
		return newFixed(base, rows, split.Number, quickInteger[int16])
	case schema.Integer:
		return newFixed(base, rows, split.Number, quickInteger[int32])
	case schema.Long:
		return newFixed(base, rows, split.Number, quickInteger[int64])
	case schema.Float:
		return newFixed(base, rows, split.Number, func(text string, mark byte) (float32, bool) { return nearestFloat[float32](text, mark, 32) })
	case schema.Double:
		if p.inferred {
			return newFixed(base, rows, split.Number, quickDouble)
		}
		return newFixed(base, rows, split.Number, func(text string, mark byte) (float64, bool) { return nearestFloat[float64](text, mark, 64) })
	case schema.Decimal:
		return newFixed(base, rows, split.Number, func(text string, mark byte) (decimal128.Num, bool) {
			v, ok := quickDecimal(text, mark, int(t.Precision), int(t.Scale))
			return v, ok && !p.inferred
		})
	case schema.Date:
		return newFixed(base, rows, split.String, func(text string, _ byte) (int32, bool) { return quickDate(text) })
	case schema.Timestamp, schema.TimestampNTZ:
		zoned := t.Kind == schema.Timestamp
		return newFixed(base, rows, split.String, func(text string, _ byte) (int64, bool) { return quickTimestamp(text, zoned) })
	case schema.String:
		return &stringColumn{columnBase: base, offsets: append(grow[int32](shared, nil, rows+1), 0)}
	case schema.Struct, schema.Array, schema.Map:
		return newNested(base, rows)
	}
	return &boxedColumn{base, array.NewBuilder(memory.DefaultAllocator, t.Arrow())}
}

// columnBase keeps the nulls, and has the slow path.
type columnBase struct {
	*columnPlan
	*batchMemory
	length int
	// nulls has a bit for each null, as far as there are any.
	nulls []byte
	notes []note
}

func (c *columnBase) setNull(row int) {
	if missing := row/8 + 1 - len(c.nulls); missing > 0 {
		c.nulls = append(c.nulls, make([]byte, max(missing, 64))...)
	}
	c.nulls[row/8] |= 1 << (row % 8)
}

func (c *columnBase) addNull(i int, kind split.Kind) {
	c.setNull(c.length + i)
	if kind == split.Absent && c.bit >= 0 {
		c.marks.Mark(c.length+i, c.bit)
	}
	if !c.nullable && kind != split.Hidden {
		c.notes = append(c.notes, note{i, errNull})
	}
}

func (c *columnBase) fail(i int, err error) {
	c.setNull(c.length + i)
	c.notes = append(c.notes, note{i, err})
}

// slowly returns the value of a cell that is not clean, or nil.
func (c *columnBase) slowly(t *split.Tape, i int, cell split.Cell) any {
	v, err := c.parse(t.Text(cell), cell.Kind)
	switch {
	case err != nil:
		c.fail(i, err)
		return nil
	case v == nil && !c.nullable:
		c.fail(i, errNull)
	case v == nil:
		c.fail(i, nil)
	default:
		c.notes = append(c.notes, note{cell: i})
	}
	return v
}

// meansNull reports whether text stands for null in a column that does not hold text.
func (p *columnPlan) meansNull(text string, kind split.Kind) bool {
	trimmed := strings.TrimSpace(text)
	return p.outermost && !holdsText(p.typ) && kind <= split.String && (trimmed == "" && kind != split.String || split.NullWord(trimmed) >= 0)
}

func (p *columnPlan) parse(text string, kind split.Kind) (v any, err error) {
	if p.meansNull(text, kind) {
		return nil, nil
	}
	plain := text
	switch {
	case p.typ.Kind == schema.Void:
		return nil, fmt.Errorf("%.64q has no place in a column without a type", text)
	case p.typ.Kind == schema.Variant && kind == split.String:
		plain = string(values.AppendJSON(nil, schema.Type{Kind: schema.String}, text))
	case p.outermost && kind <= split.String:
		if plain, err = p.spelling.plain(strings.TrimSpace(text), p.typ); err != nil {
			return nil, err
		}
	}
	if v, err = p.spelling.dialect.parsePlain(plain, p.typ); err != nil && plain != strings.TrimSpace(text) {
		err = fmt.Errorf("it is written %.64q: %w", text, err)
	}
	return v, err
}

func (c *columnBase) data(children []arrow.ArrayData, buffers ...[]byte) arrow.ArrayData {
	all, count := []*memory.Buffer{nil}, bitutil.CountSetBits(c.nulls, 0, 8*len(c.nulls))
	if count > 0 {
		valid := slices.Repeat([]byte{0xff}, (c.length+7)/8)
		for i := range min(len(valid), len(c.nulls)) {
			valid[i] = ^c.nulls[i]
		}
		all[0] = memory.NewBufferBytes(valid)
	}
	for _, buffer := range buffers {
		all = append(all, memory.NewBufferBytes(buffer))
	}
	return array.NewData(c.typ.Arrow(), c.length, all, children, count, 0)
}

type fixedColumn[T arrow.FixedWidthType] struct {
	columnBase
	values []T
	clean  kindSet
	quick  func(text string, mark byte) (T, bool)
	// decimalMarks has one for each kind of cell.
	decimalMarks [16]byte
}

func newFixed[T arrow.FixedWidthType](base columnBase, rows int, ofJSON split.Kind, quick func(string, byte) (T, bool)) *fixedColumn[T] {
	c := &fixedColumn[T]{columnBase: base, values: grow[T](base.batchMemory, nil, rows), clean: base.cleanKinds(ofJSON), quick: quick}
	mark := base.spelling.mark()
	c.decimalMarks = [16]byte{split.Text: mark, split.Quoted: mark, split.String: mark, split.Number: '.'}
	return c
}

func (c *fixedColumn[T]) add(t *split.Tape, cells []split.Cell) []note {
	c.notes, c.values = c.notes[:0], grow(c.batchMemory, c.values, len(cells))[:c.length+len(cells)]
	out, clean, quick := c.values[c.length:][:len(cells)], c.clean, c.quick
	for i, cell := range cells {
		if clean>>(cell.Kind&15)&1 != 0 {
			if v, ok := quick(t.Text(cell), c.decimalMarks[cell.Kind&15]); ok {
				out[i] = v
				continue
			}
		}
		if clear(out[i : i+1]); cell.Kind <= split.Null {
			c.addNull(i, cell.Kind)
		} else if v := c.slowly(t, i, cell); v != nil {
			store(&out[i], v)
		}
	}
	c.length += len(cells)
	return c.notes
}

// store takes a value as package values has it.
func store[T arrow.FixedWidthType](to *T, v any) {
	switch to := any(to).(type) {
	case *uint8:
		if v.(bool) {
			*to = 1
		}
	case *int8:
		*to = int8(v.(int64))
	case *int16:
		*to = int16(v.(int64))
	case *int32:
		*to = int32(v.(int64))
	case *int64:
		*to = v.(int64)
	case *float32:
		*to = float32(v.(float64))
	case *float64:
		*to = v.(float64)
	case *decimal128.Num:
		*to = v.(decimal128.Num)
	}
}

func (c *fixedColumn[T]) finish() arrow.ArrayData { return c.data(nil, arrow.GetBytes(c.values)) }

// booleanColumn has a byte for each value until it is finished.
type booleanColumn struct{ *fixedColumn[uint8] }

func (c booleanColumn) finish() arrow.ArrayData {
	packed := make([]byte, (c.length+7)/8)
	for i, v := range c.values {
		packed[i/8] |= v << (i % 8)
	}
	return c.data(nil, packed)
}

type stringColumn struct {
	columnBase
	offsets []int32
	content []byte
}

func (c *stringColumn) add(t *split.Tape, cells []split.Cell) []note {
	c.notes = c.notes[:0]
	content, offsets := grow(c.batchMemory, c.content, c.bytesToReserve(cells)), grow(c.batchMemory, c.offsets, len(cells))
	for i, cell := range cells {
		if cell.Kind <= split.Null {
			c.addNull(i, cell.Kind)
		} else {
			text := t.Text(cell)
			if content = append(content, text...); !c.settled || len(text) <= len("null") && cell.Kind == split.Text && c.isNewNullWord(text) {
				c.notes = append(c.notes, note{cell: i})
			}
		}
		offsets = append(offsets, int32(len(content)))
	}
	c.content, c.offsets, c.length = content, offsets, c.length+len(cells)
	return c.notes
}

func (c *stringColumn) isNewNullWord(text string) bool {
	word := split.NullWord(text)
	return word >= 0 && !c.nullWords.has(word)
}

// bytesToReserve takes the first cells for typical of the chunk.
func (c *stringColumn) bytesToReserve(cells []split.Cell) (bytes int) {
	for _, cell := range cells {
		bytes += cell.Len()
	}
	if c.length > 0 || bytes == 0 {
		return bytes
	}
	return max(bytes, min(bytes*cap(c.offsets)/len(cells)*9/8, chunkSize))
}

func (c *stringColumn) finish() arrow.ArrayData {
	return c.data(nil, arrow.GetBytes(c.offsets), c.content)
}

// boxedColumn is for the types that have no quick path.
type boxedColumn struct {
	columnBase
	builder array.Builder
}

func (c *boxedColumn) add(t *split.Tape, cells []split.Cell) []note {
	c.notes = c.notes[:0]
	for i, cell := range cells {
		if cell.Kind <= split.Null {
			c.addNull(i, cell.Kind)
			c.builder.AppendNull()
		} else {
			values.Append(c.builder, c.slowly(t, i, cell))
		}
	}
	c.length += len(cells)
	return c.notes
}

func (c *boxedColumn) finish() arrow.ArrayData { return c.builder.NewArray().Data() }
