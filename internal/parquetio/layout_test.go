package parquetio

import (
	"bytes"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/logical"
)

func group(name string, r repetition, a annotation, children ...*node) *node {
	return &node{name: name, physical: typeGroup, repetition: r, logicalType: logicalType{annotation: a}, children: children}
}

func intLeaf(name string, r repetition) *node {
	return &node{name: name, physical: typeInt32, repetition: r}
}

// handMade returns a file of one top-level column with one leaf, in one page.
func handMade(t *testing.T, column *node, rep, def []uint8, plain []byte) *File {
	root := group("schema", required, 0, column)
	leaf := root
	for !leaf.isLeaf() {
		leaf.children[0].setLevels(leaf)
		leaf = leaf.children[0]
	}
	var open openPage
	open.add(&shredder{slots: len(def), def: def, rep: rep}, 0, 0, leaf)
	body := append(open.appendLevels(open.appendLevels(nil, &open.rep, 0, leaf.rep), &open.def, leaf.def, leaf.def), plain...)
	c, page := &columnWriter{}, newWrittenPage(codecNone, pageHeader{values: len(def)}, len(body))
	page.append(body)
	page.seal(new(workspace))
	check(t, page.err)
	c.count(page)
	c.chunk.values, c.chunk.dataOffset = int64(len(def)), int64(len(magic))
	rows := int64(len(def) - len(rep) + bytes.Count(rep, []byte{0}))
	tail := (&footer{root: root, leaves: []*node{leaf}, rows: rows, groups: []rowGroup{{rows, []chunk{c.chunk}}}}).encode(nil)
	f, err := Open(t.Context(), sourceOf(slices.Concat([]byte(magic), page.bytes, le.AppendUint32(tail, uint32(len(tail))), []byte(magic))), NoMapping)
	check(t, err)
	return f
}

func wantColumn(t *testing.T, f *File, typ, rows string) {
	t.Helper()
	s := must(f.Schema())
	var got []byte
	for _, v := range must(readAll(f, s, 2))[0] {
		got = append(values.AppendJSON(got, s[0].Type, v), ' ')
	}
	if s[0].Type.String() != typ || string(got) != rows+" " {
		t.Errorf("got %s %s, want %s %s", s[0].Type, got, typ, rows)
	}
}

func TestOldLayoutsOfListsAndMaps(t *testing.T) {
	list := func(child *node) *node { return group("a", required, asList, child) }
	const structs, structRows = "ARRAY<STRUCT<x: INT NOT NULL>>", `[{"x":1},{"x":2}] [] [{"x":3}]`
	plain := []byte{1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0}
	for _, c := range []struct {
		column    *node
		typ, rows string
	}{
		{intLeaf("a", repeated), "ARRAY<INT>", "[1,2] [] [3]"},
		{list(intLeaf("element", repeated)), "ARRAY<INT>", "[1,2] [] [3]"},
		{list(group("bag", repeated, 0, intLeaf("item", required))), "ARRAY<INT>", "[1,2] [] [3]"},
		{group("a", repeated, 0, intLeaf("x", required)), structs, structRows},
		{list(group("array", repeated, 0, intLeaf("x", required))), structs, structRows},
		{list(group("a_tuple", repeated, 0, intLeaf("x", required))), structs, structRows},
		{
			group("a", required, asMap, group("map", repeated, 0, intLeaf("key", required))),
			"MAP<INT, VOID>", `{"1":null,"2":null} {} {"3":null}`,
		},
	} {
		wantColumn(t, handMade(t, c.column, []uint8{0, 1, 0, 0}, []uint8{1, 1, 0, 1}, plain), c.typ, c.rows)
	}
	nested := list(group("array", repeated, asList, intLeaf("array", repeated)))
	wantColumn(t, handMade(t, nested, []uint8{0, 2, 1, 0, 0}, []uint8{2, 2, 1, 0, 2}, plain), "ARRAY<ARRAY<INT>>", "[[1,2],[]] [] [[3]]")

	optionalKeys := group("a", required, asMap, group("map", repeated, 0, intLeaf("key", optional)))
	wantColumn(t, handMade(t, optionalKeys, []uint8{0}, []uint8{2}, plain), "MAP<INT, VOID>", `{"1":null}`)
	_, err := readAll(handMade(t, optionalKeys, []uint8{0}, []uint8{1}, nil), columnsOf("a MAP<INT, INT>"), 1)
	wantError(t, err, "null key")
}

func TestStoredTypesOfOtherWriters(t *testing.T) {
	int96 := func(julianDay uint32, clock time.Duration) []byte {
		return le.AppendUint32(le.AppendUint64(nil, uint64(clock)), julianDay)
	}
	ones := bytes.Repeat([]byte{0xff}, 8)
	for _, c := range []struct {
		physical  physicalType
		logical   logicalType
		plain     []byte
		typ, want string
	}{
		{typeInt96, logicalType{}, int96(5_373_484, 24*time.Hour-time.Microsecond), "TIMESTAMP", `"9999-12-31T23:59:59.999999Z"`},
		{typeInt96, logicalType{}, int96(1_721_426, 0), "TIMESTAMP", `"0001-01-01T00:00:00Z"`},
		{typeInt64, logicalType{annotation: asTimestamp, unit: millis, utc: true}, ones, "TIMESTAMP", `"1969-12-31T23:59:59.999Z"`},
		{typeInt64, logicalType{annotation: asTimestamp, unit: nanos}, ones, "TIMESTAMP_NTZ", `"1969-12-31T23:59:59.999999"`},
		{typeInt32, logicalType{annotation: asInteger, bits: 8, unsigned: true}, []byte{255, 0, 0, 0}, "SMALLINT", "255"},
		{typeInt32, logicalType{annotation: asInteger, bits: 32, unsigned: true}, ones[:4], "BIGINT", "4294967295"},
		{typeInt64, logicalType{annotation: asInteger, bits: 64, unsigned: true}, ones, "DECIMAL(20,0)", "18446744073709551615"},
		{typeBytes, logicalType{annotation: asDecimal, precision: 5, scale: 2}, []byte{2, 0, 0, 0, 0xfe, 0xff}, "DECIMAL(5,2)", "-2.57"},
		{typeFixed, logicalType{annotation: asFloat16}, []byte{0, 0x3e}, "FLOAT", "1.5"},
		{typeFixed, logicalType{}, []byte("ab"), "BINARY", `"YWI="`},
		{typeInt32, logicalType{annotation: 99}, ones[:4], "INT", "-1"},
	} {
		leaf := &node{name: "a", physical: c.physical, length: 2, repetition: optional, logicalType: c.logical}
		wantColumn(t, handMade(t, leaf, nil, []uint8{0, 1}, c.plain), c.typ, "null "+c.want)
	}
}

func TestMillisecondsBeyondTimestampsAreAnError(t *testing.T) {
	leaf := &node{name: "a", physical: typeInt64, logicalType: logicalType{annotation: asTimestamp, unit: millis}}
	_, err := readAll(handMade(t, leaf, nil, []uint8{0}, le.AppendUint64(nil, math.MaxInt64)), columnsOf("a TIMESTAMP"), 1)
	wantError(t, err, "out of range")
}

func TestBitPackedLevels(t *testing.T) {
	d, rest, err := cutLevels([]byte{0b00000101, 0b00111001, 0b01110111, 42}, encodingBitPacked, 7, 8)
	check(t, err)
	got := make([]uint8, 8)
	if check(t, decodeHybrid(&d, got)); !slices.Equal(got, []uint8{0, 1, 2, 3, 4, 5, 6, 7}) || len(rest) != 1 {
		t.Errorf("got %v, then %v", got, rest)
	}
}

func TestVariants(t *testing.T) {
	// The names are "a", "b" and "c"; the objects have a seven under "c".
	metadata := "\x01\x03\x00\x01\x02\x03abc"
	const seven, object = "\x0c\x07", "\x02\x01\x02\x00\x02\x0c\x07"
	stored := table{{nil, values.Variant{Metadata: []byte(metadata), Value: []byte(object)}}}
	wantRead(t, fileOf(t, "v VARIANT", stored[0]), columnsOf("v VARIANT"), stored)

	missing := []any{nil, nil}
	f := fileOf(t, `v STRUCT<metadata: BINARY, value: BINARY, typed_value: STRUCT<
			a: STRUCT<value: BINARY, typed_value: DECIMAL(4,1)>,
			b: STRUCT<value: BINARY, typed_value: ARRAY<STRUCT<value: BINARY, typed_value: STRING>>>>>`,
		[]any{
			nil,
			[]any{metadata, seven, nil},
			[]any{metadata, nil, nil},
			[]any{metadata, nil, []any{missing, missing}},
			[]any{metadata, object, []any{[]any{nil, decimal128.FromI64(15)}, []any{nil, []any{[]any{nil, "x"}, []any{seven, nil}}}}},
		})
	f.root.children[0].annotation = asVariant
	wantColumn(t, f, "VARIANT", `null 7 null {} {"a":1.5,"b":["x",7],"c":7}`)
}

func TestATimeOfDayIsNoInteger(t *testing.T) {
	leaf := &node{name: "a", physical: typeInt64, logicalType: logicalType{annotation: asTime, unit: micros}}
	f := handMade(t, leaf, nil, []uint8{0}, make([]byte, 8))
	f.root.children[0].unit = micros // the writer has no use for it
	if got := f.Meanings().At([]string{"a"}); got.Kind != logical.TimeOfDay || got.Unit != time.Microsecond {
		t.Errorf("got %+v", got)
	}
}
