package values

import "github.com/apache/arrow-go/v18/arrow"

// MayHaveNulls reports false only if a has no null. Unlike NullN it never
// writes to the array, so goroutines can share it.
func MayHaveNulls(a arrow.Array) bool {
	return a.Data().NullN() != 0 && (len(a.NullBitmapBytes()) > 0 || a.DataType().ID() == arrow.NULL)
}

// Fixed returns the values of a fixed-width array, without copying them.
func Fixed[T arrow.FixedWidthType](a arrow.Array) []T {
	if a.Len() == 0 {
		return nil
	}
	return arrow.GetData[T](a.Data().Buffers()[1].Bytes())[a.Data().Offset():][:a.Len()]
}

// Offsets returns the Len()+1 offsets of a string, binary, list or map array.
func Offsets(a arrow.Array) []int32 {
	if a.Len() == 0 {
		return []int32{0}
	}
	return arrow.GetData[int32](a.Data().Buffers()[1].Bytes())[a.Data().Offset():][:a.Len()+1]
}

// Content returns the bytes that the offsets of a string or binary array index.
func Content(a arrow.Array) []byte {
	if buffer := a.Data().Buffers()[2]; buffer != nil {
		return buffer.Bytes()
	}
	return nil
}

// bitmap is the bits of an array's rows. Without bytes, they are all set.
type bitmap struct {
	bytes  []byte
	offset int
}

func validityOf(a arrow.Array) bitmap {
	if !MayHaveNulls(a) {
		return bitmap{}
	}
	return bitmap{a.NullBitmapBytes(), a.Data().Offset()}
}

func (b bitmap) bit(row int) byte {
	if len(b.bytes) == 0 {
		return 1
	}
	return b.bytes[(b.offset+row)>>3] >> ((b.offset + row) & 7) & 1
}

// ShortCopy is the length up to which copying a fixed amount beats a call.
const ShortCopy = 32

// CopyShort copies n bytes, and may overwrite up to ShortCopy bytes of dst.
func CopyShort(dst, src []byte, n int) {
	if n <= ShortCopy && len(src) >= ShortCopy {
		low, high := [16]byte(src), [16]byte(src[16:])
		*(*[16]byte)(dst), *(*[16]byte)(dst[16:]) = low, high
	} else {
		copy(dst, src[:n])
	}
}
