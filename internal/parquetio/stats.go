package parquetio

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/cespare/xxhash/v2"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// locate follows a path through structs. It says whether the column is surely
// all null, and otherwise returns its leaf, or nil if it is no plain leaf.
func (f *File) locate(path []schema.Field) (leaf *node, absent bool) {
	at := shape{node: f.root}
	for _, field := range path {
		if !at.isStruct() {
			return nil, false
		}
		child, err := f.find(at.node, field)
		if err != nil || child != nil && child.repetition == repeated {
			return nil, false
		}
		if child == nil || child.annotation == asNull || isVoid(field) {
			return nil, true
		}
		at = shape{node: child}
	}
	if !at.isLeaf() {
		return nil, false
	}
	return at.node, false
}

// Stats returns what the footer safely says of a column in one row group. The
// path leads through structs, and bounds have the type of its last field.
func (f *File) Stats(group int, path []schema.Field) ColumnStats {
	leaf, absent := f.locate(path)
	rows := f.groups[group].rows
	if absent {
		return ColumnStats{Nulls: rows}
	}
	stats := ColumnStats{Nulls: -1}
	if leaf == nil {
		stats.HasNaN = true
		return stats
	}
	c, want := &f.groups[group].chunks[leaf.column], path[len(path)-1].Type
	if leaf.def == 0 {
		stats.Nulls = 0
	} else if c.nulls >= 0 && c.nulls <= rows {
		stats.Nulls = c.nulls
	}
	stats.Min, stats.Max = f.bounds(c, leaf, want)
	if leaf.physical == typeFloat || leaf.physical == typeDouble || leaf.isFloat16() {
		// Only our own writer is known to leave out the bounds beside a NaN.
		stats.HasNaN = stats.Nulls != rows && (f.createdBy != createdBy || stats.Min == nil)
	}
	return stats
}

func (f *File) bounds(c *chunk, leaf *node, want schema.Type) (least, greatest any) {
	convert, err := conversionFor(leaf, want)
	if err != nil || !f.sortsSoundly(leaf) {
		return nil, nil
	}
	low, high := c.min, c.max
	if low == nil && high == nil && !leaf.isBytes() && !leaf.unsigned {
		low, high = c.signedMin, c.signedMax
	} else if (leaf.isBytes() || leaf.unsigned) && (leaf.column >= len(f.ordered) || !f.ordered[leaf.column]) {
		return nil, nil
	}
	least, greatest = decodeBound(low, leaf, want, convert), decodeBound(high, leaf, want, convert)
	// A writer that drops a long bound may leave an empty one.
	if len(high) == 0 {
		greatest = nil
	}
	if isNaN(least) || isNaN(greatest) || least != nil && greatest != nil && values.Compare(least, greatest) > 0 {
		return nil, nil
	}
	if f.julian.mayBeRebased(leaf, want, least) {
		least = nil
	}
	if f.julian.mayBeRebased(leaf, want, greatest) {
		greatest = nil
	}
	return least, greatest
}

// sortsSoundly rules out types without an order, and decimals that writers
// have compared as plain bytes.
func (f *File) sortsSoundly(leaf *node) bool {
	switch {
	case leaf.physical == typeInt96:
		return false
	case leaf.annotation == asDecimal && leaf.isBytes():
		return leaf.physical == typeFixed && !strings.HasPrefix(f.createdBy, "parquet-cpp version")
	case leaf.isBytes():
		return leaf.isFloat16() || slices.Contains([]annotation{0, asString, asEnum, asJSON, asUUID}, leaf.annotation)
	}
	return true
}

func isNaN(v any) bool {
	number, ok := v.(float64)
	return ok && math.IsNaN(number)
}

func decodeBound(raw []byte, leaf *node, want schema.Type, convert conversion) any {
	switch {
	case raw == nil:
		return nil
	case isBytesKind(want.Kind):
		return string(raw)
	case len(raw) != leaf.width():
		return nil
	}
	f, v := &field{typ: want, arrow: want.Arrow()}, &vector{width: len(raw), count: 1, data: slices.Clone(raw)}
	if convert != nil {
		stored := v
		if v = (&vector{width: f.arrow.(arrow.FixedWidthDataType).Bytes()}); convert(v.extend(1), stored) != nil {
			return nil
		}
	}
	data, err := f.buildLeaf(v, validity{n: 1})
	if err != nil {
		return nil
	}
	return values.At(array.MakeFromData(data), 0)
}

// LacksBloom reports whether the file holds a column, and some row group has no Bloom filter for it.
func (f *File) LacksBloom(path []schema.Field) bool {
	leaf, _ := f.locate(path)
	for i := 0; leaf != nil && i < len(f.groups); i++ {
		if f.GroupRows(i) > 0 && f.groups[i].chunks[leaf.column].bloomOffset <= 0 {
			return true
		}
	}
	return false
}

// MayContain returns false only if a column of the row group surely holds none
// of the values, by its Bloom filter.
func (f *File) MayContain(ctx context.Context, group int, path []schema.Field, wanted []any) (_ bool, err error) {
	defer recoverCorrupt(&err)
	if err := f.checkGroup(group); err != nil {
		return true, err
	}
	leaf, _ := f.locate(path)
	if leaf == nil {
		return true, nil
	}
	c := &f.groups[group].chunks[leaf.column]
	if c.bloomOffset <= 0 || c.elsewhere {
		return true, nil
	}
	hashes := make([]uint64, len(wanted))
	for i, v := range wanted {
		if t := path[len(path)-1].Type; !storedAsIs(v, leaf, t) || f.julian.mayBeRebased(leaf, t, v) {
			return true, nil
		}
		hashes[i] = xxhash.Sum64(appendValue(nil, v, leaf))
	}
	filter, err := f.bloomFilter(ctx, c)
	if err != nil || filter == nil {
		return true, err
	}
	return slices.ContainsFunc(hashes, func(hash uint64) bool { return bloomHas(filter, hash) }), nil
}

// storedAsIs says that appendValue gives the only bytes that read back as v.
func storedAsIs(v any, leaf *node, want schema.Type) bool {
	stored, err := leaf.leafType()
	if err != nil {
		return false
	}
	switch v := v.(type) {
	case string:
		return isBytesKind(stored.Kind)
	case int64:
		return isIntegerKind(stored.Kind) && isIntegerKind(want.Kind) || stored.Kind == schema.Date && want.Kind == schema.Date ||
			isTimestampKind(stored.Kind) && leaf.physical == typeInt64 && leaf.unit == micros
	case float64:
		return (leaf.physical == typeFloat || leaf.physical == typeDouble) && v != 0 && !math.IsNaN(v)
	case decimal128.Num:
		return stored.Kind == schema.Decimal && stored.Scale == want.Scale && leaf.width() > 0 && leaf.width() <= 16
	}
	return false
}

// bloomFilter returns nil for a filter of a kind that we do not know.
func (f *File) bloomFilter(ctx context.Context, c *chunk) ([]byte, error) {
	const headerGuess = 256
	data, err := f.bytesAt(ctx, c.bloomOffset, min(max(c.bloomSize, headerGuess), f.source.Size-c.bloomOffset))
	if err != nil {
		return nil, err
	}
	size, known := 0, true
	r := &thriftReader{rest: data, wire: wireStruct}
	r.fields(func(id int) {
		if id == 1 {
			size = r.int()
		} else if id <= 4 {
			known = decodeChoice(r) == 1 && known
		}
	})
	switch {
	case r.err != nil || !known:
		return nil, r.err
	case size <= 0 || size%bloomBlockBytes != 0:
		return nil, corrupt("a Bloom filter claims %d bytes", size)
	case size <= len(r.rest):
		return r.rest[:size], nil
	}
	return f.bytesAt(ctx, c.bloomOffset+int64(len(data)-len(r.rest)), int64(size))
}
