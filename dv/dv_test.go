package dv

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/logstore"
)

func TestProtocolsInlineExample(t *testing.T) {
	got, err := Read(t.Context(), nil, "", &actions.DeletionVector{
		StorageType: "i", PathOrInlineDV: "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L", SizeInBytes: 40, Cardinality: 6,
	})
	if err != nil || !slices.Equal(got.ToArray(), []uint64{3, 4, 7, 11, 18, 29}) {
		t.Fatal(got, err)
	}
}

func TestPath(t *testing.T) {
	const id, file = "^-aqEH.-t@S}K{vb[*k^", "deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"
	for _, c := range [][3]string{
		{"u", id, file}, {"u", "ab" + id, "ab/" + file}, {"u", "a%" + id, "a%25/" + file},
		{"p", "s3://b/a%20b.bin", "s3://b/a%20b.bin"}, {"i", "00000", ""},
	} {
		if got, err := Path(&actions.DeletionVector{StorageType: c[0], PathOrInlineDV: c[1]}); err != nil || got != c[2] {
			t.Errorf("%q: %q, %v", c, got, err)
		}
	}
	for _, c := range [][2]string{{"u", "short"}, {"u", strings.Repeat("#", 20)}, {"p", ""}, {"x", id}} {
		if _, err := Path(&actions.DeletionVector{StorageType: c[0], PathOrInlineDV: c[1]}); err == nil {
			t.Errorf("%q passed", c)
		}
	}
}

func TestFileLayoutAndDamage(t *testing.T) {
	file, positions := NewFile([16]byte{1}), roaring64.BitmapOf(0, 5, 1<<40)
	first, err := file.Add(roaring64.BitmapOf(9))
	if err != nil {
		t.Fatal(err)
	}
	second, err := file.Add(positions)
	if err != nil {
		t.Fatal(err)
	}
	data := file.Bytes()
	body := data[5:][:first.SizeInBytes]
	if data[0] != 1 || *first.Offset != 1 || int32(binary.BigEndian.Uint32(data[1:])) != first.SizeInBytes ||
		binary.LittleEndian.Uint32(body) != 1681511377 || binary.BigEndian.Uint32(data[5+len(body):]) != crc32.ChecksumIEEE(body) {
		t.Errorf("layout % x", data)
	}
	if name, err := Path(second); err != nil || name != file.Name() {
		t.Error(name, err)
	}
	read := func(data []byte) (*roaring64.Bitmap, error) {
		store := logstore.Memory()
		if err := store.Put(t.Context(), "f", bytes.NewReader(data)); err != nil {
			t.Fatal(err)
		}
		return Read(t.Context(), store, "f", second)
	}
	if got, err := read(data); err != nil || !got.Equals(positions) {
		t.Fatal(got, err)
	}
	for i := int(*second.Offset); i < len(data); i++ {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, data[:i]} {
			if _, err := read(damaged); err == nil {
				t.Errorf("damage at byte %d passed", i)
			}
		}
	}
	second.Cardinality++
	if _, err := read(data); err == nil {
		t.Error("a wrong cardinality passed")
	}
}

func words(numbers ...uint16) []byte {
	out := binary.LittleEndian.AppendUint32(nil, portableMagic)
	for _, n := range numbers {
		out = binary.LittleEndian.AppendUint16(out, n)
	}
	return out
}

func TestEmptyBucketsHoldNothing(t *testing.T) {
	got, err := Decode(words(2, 0, 0, 0, 0, 0, 12346, 0, 0, 0, 1, 0, 12346, 0, 1, 0, 0, 0, 16, 0, 7))
	if err != nil || !got.Equals(roaring64.BitmapOf(1<<32+7)) {
		t.Fatal(got, err)
	}
}

func TestWastefulRunsPassButHideNoDisorder(t *testing.T) {
	// A container of two runs of one position each, then an array of two.
	withArray := func(a, b uint16) []byte {
		data := append(words(1, 0, 0, 0, 0, 0, 12347, 1), 1)
		return append(data, words(0, 1, 1, 1, 2, 1, 0, 5, 0, a, b)[4:]...)
	}
	if got, err := Decode(withArray(2, 3)); err != nil || !slices.Equal(got.ToArray(), []uint64{1, 5, 65538, 65539}) {
		t.Error(got, err)
	}
	if _, err := Decode(withArray(3, 2)); err == nil {
		t.Error("an unsorted array passed")
	}
}

func FuzzVector(f *testing.F) {
	runs := roaring64.BitmapOf(1, 1<<33)
	runs.AddRange(70000, 70100)
	seed, _ := Encode(runs)
	f.Add(seed)
	f.Add(words(0, 0, 0, 0))
	f.Add(words(65535, 65535, 65535, 65535))
	f.Fuzz(func(t *testing.T, data []byte) {
		positions, err := Decode(data)
		if err != nil || positions.GetCardinality() > 1<<18 {
			return
		}
		inline, err := Inline(positions)
		if err != nil {
			t.Fatal(err)
		}
		again, err := Read(t.Context(), nil, "", inline)
		if err != nil || !slices.Equal(again.ToArray(), positions.ToArray()) || !slices.IsSorted(again.ToArray()) {
			t.Fatal(positions, again, err)
		}
	})
}
