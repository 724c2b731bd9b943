package checkpointio

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/s2"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/values"
)

// Columns is a set of the fields of an add action.
type Columns uint16

// The fields that can be read on their own.
const (
	// Identity is the path and the deletion vector.
	Identity   Columns = 1<<pathField | 1<<vectorField
	Partitions Columns = 1 << partitionsField
	Size       Columns = 1 << sizeField
	Stats      Columns = 1 << statsField
	All        Columns = 1<<addFields - 1
)

func (c Columns) has(field int) bool { return c&(1<<field) != 0 }

// Batch holds add actions in columns, and never changes. A field that was not
// read has its zero value. The strings that its methods return share its memory.
type Batch struct {
	rows    int
	columns [addFields]arrow.Array
	// packed stands in for the statistics column.
	packed *packedStats
	// lease is set if Write may reuse the batch's memory.
	lease *parquetio.Lease
}

type packedStats struct {
	offsets    []int32
	compressed []byte
}

// NewBatch puts add actions into columns.
func NewBatch(adds []*actions.Add) *Batch { return newBatch(adds, All) }

func newBatch(adds []*actions.Add, fields Columns) *Batch {
	b := &Batch{rows: len(adds)}
	fillText := func(field int, text func(*actions.Add) string) {
		if fields.has(field) {
			b.columns[field] = textColumn(adds, text)
		}
	}
	fill := func(field int, value func(*actions.Add) any) {
		if !fields.has(field) {
			return
		}
		builder := array.NewBuilder(memory.DefaultAllocator, addColumn.Type.Fields[field].Type.Arrow())
		builder.Reserve(len(adds))
		for _, add := range adds {
			values.Append(builder, value(add))
		}
		b.columns[field] = builder.NewArray()
	}
	fillText(pathField, func(a *actions.Add) string { return a.Path })
	fill(partitionsField, func(a *actions.Add) any { return fromPartitions(a.PartitionValues) })
	fill(sizeField, func(a *actions.Add) any { return a.Size })
	fill(modifiedField, func(a *actions.Add) any { return a.ModificationTime })
	fill(dataChangeField, func(a *actions.Add) any { return a.DataChange })
	fillText(statsField, func(a *actions.Add) string { return a.Stats })
	fill(tagsField, func(a *actions.Add) any { return fromTags(a.Tags) })
	fill(vectorField, func(a *actions.Add) any { return fromVector(a.DeletionVector) })
	fill(baseRowField, func(a *actions.Add) any { return nullable(a.BaseRowID) })
	fill(rowVersionField, func(a *actions.Add) any { return nullable(a.DefaultRowCommitVersion) })
	fillText(clusteringField, func(a *actions.Add) string { return a.ClusteringProvider })
	return b
}

// textColumn copies each text once. An empty one is null.
func textColumn(adds []*actions.Add, text func(*actions.Add) string) arrow.Array {
	parts, offsets := make([]string, len(adds)), make([]int32, len(adds)+1)
	for i, add := range adds {
		parts[i] = text(add)
		offsets[i+1] = offsets[i] + int32(len(parts[i]))
	}
	content := strings.Join(parts, "")
	if len(content) > math.MaxInt32 {
		panic(errors.New("the paths or statistics of one batch of files exceed 2 GiB"))
	}
	return textsOf(offsets, unsafe.Slice(unsafe.StringData(content), len(content)))
}

func textsOf(offsets []int32, content []byte) arrow.Array {
	rows := len(offsets) - 1
	valid, nulls := make([]byte, (rows+7)/8), rows
	for i := range rows {
		if offsets[i] != offsets[i+1] {
			valid[i/8] |= 1 << (i % 8)
			nulls--
		}
	}
	buffers := []*memory.Buffer{memory.NewBufferBytes(valid), memory.NewBufferBytes(arrow.GetBytes(offsets)), memory.NewBufferBytes(content)}
	return array.MakeFromData(array.NewData(arrow.BinaryTypes.String, rows, buffers, nil, nulls, 0))
}

// Len returns the number of files.
func (b *Batch) Len() int { return b.rows }

func (b *Batch) text(field, i int) string {
	if column, ok := b.columns[field].(*array.String); ok && column.IsValid(i) {
		return column.Value(i)
	}
	return ""
}

func (b *Batch) value(field, i int) any {
	if b.columns[field] == nil {
		return nil
	}
	return values.At(b.columns[field], i)
}

// Path returns the path of file i.
func (b *Batch) Path(i int) string { return b.text(pathField, i) }

// Stats returns the statistics of file i.
func (b *Batch) Stats(i int) string { return b.text(statsField, i) }

// Size returns the size of file i.
func (b *Batch) Size(i int) int64 {
	if column, ok := b.columns[sizeField].(*array.Int64); ok && column.IsValid(i) {
		return column.Value(i)
	}
	return 0
}

// Vector returns the deletion vector of file i, or nil.
func (b *Batch) Vector(i int) *actions.DeletionVector { return toVector(b.value(vectorField, i)) }

// Partition returns the value that file i has for a physical column name.
func (b *Batch) Partition(i int, name string) string {
	column, ok := b.columns[partitionsField].(*array.Map)
	if !ok || column.IsNull(i) {
		return ""
	}
	pairs := column.ListValues().(*array.Struct)
	keys, texts := pairs.Field(0).(*array.String), pairs.Field(1).(*array.String)
	start, end := column.ValueOffsets(i)
	found := ""
	for j := int(start); j < int(end); j++ {
		if key := keys.Value(j); texts.IsValid(j) && strings.EqualFold(key, name) {
			if found = texts.Value(j); key == name {
				break
			}
		}
	}
	return found
}

// Add returns a copy of action i.
func (b *Batch) Add(i int) *actions.Add {
	return &actions.Add{
		Path:                    strings.Clone(b.Path(i)),
		PartitionValues:         toMap(b.value(partitionsField, i)),
		Size:                    b.Size(i),
		ModificationTime:        orZero[int64](b.value(modifiedField, i)),
		DataChange:              orZero[bool](b.value(dataChangeField, i)),
		Stats:                   strings.Clone(b.Stats(i)),
		Tags:                    toMap(b.value(tagsField, i)),
		DeletionVector:          b.Vector(i),
		BaseRowID:               optional(b.value(baseRowField, i)),
		DefaultRowCommitVersion: optional(b.value(rowVersionField, i)),
		ClusteringProvider:      strings.Clone(b.text(clusteringField, i)),
	}
}

// Take returns the files at the given positions, which must rise.
func (b *Batch) Take(rows []int32) *Batch {
	if len(rows) == b.rows {
		return b
	}
	taken := &Batch{rows: len(rows)}
	if len(rows) > 0 {
		copy(taken.columns[:], values.TakeAll(b.columns[:], rows))
	}
	return taken
}

// Pack returns a copy of the batch that takes less memory. Its statistics, which
// are most of its size, are compressed, and cannot be read until Unpack.
func (b *Batch) Pack() *Batch {
	if b.packed != nil || b.rows == 0 {
		return b
	}
	every := make([]int32, b.rows)
	for i := range every {
		every[i] = int32(i)
	}
	packed := &Batch{rows: b.rows}
	for field, column := range b.columns {
		switch {
		case column == nil || column.NullN() == b.rows:
		case field == statsField:
			offsets := slices.Clone(values.Offsets(column))
			packed.packed = &packedStats{offsets, bytes.Clone(s2.Encode(nil, values.Content(column)[:offsets[b.rows]]))}
		default:
			packed.columns[field] = values.Take(column, every) // leaves out spare capacity
		}
	}
	return packed
}

// Unpack reverses Pack.
func (b *Batch) Unpack() (*Batch, error) {
	if b.packed == nil {
		return b, nil
	}
	content, err := s2.Decode(nil, b.packed.compressed)
	if err != nil {
		return nil, err
	}
	unpacked := &Batch{rows: b.rows, columns: b.columns}
	unpacked.columns[statsField] = textsOf(b.packed.offsets, content)
	return unpacked, nil
}
