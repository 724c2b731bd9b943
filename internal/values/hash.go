package values

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// The seeds differ between processes, so no input can be made to collide.
var bytesSeed, wordSeed = maphash.MakeSeed(), rand.Uint64()

func mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(hash^word, 0x9e3779b97f4a7c15)
	return (high ^ low) * 0xd6e8feb86659fd93
}

// HashRows hashes the rows, from one on, of some primitive columns. Identical rows get the same hash.
func HashRows(hashes []uint64, columns []arrow.Array, from int) {
	for i := range hashes {
		hashes[i] = wordSeed
	}
	for _, a := range columns {
		switch a.DataType().ID() {
		case arrow.NULL:
		case arrow.BOOL:
			valid, truth := validityOf(a), bitmap{a.Data().Buffers()[1].Bytes(), a.Data().Offset()}
			for i := range hashes {
				hashes[i] = mix(hashes[i], uint64(valid.bit(from+i)&truth.bit(from+i)))
			}
		case arrow.INT8:
			hashIntegers[int8](hashes, a, from)
		case arrow.INT16:
			hashIntegers[int16](hashes, a, from)
		case arrow.INT32, arrow.FLOAT32, arrow.DATE32, arrow.INTERVAL_MONTHS:
			hashIntegers[int32](hashes, a, from)
		case arrow.INT64, arrow.FLOAT64, arrow.TIMESTAMP, arrow.DURATION:
			hashIntegers[int64](hashes, a, from)
		case arrow.DECIMAL128:
			valid := validityOf(a)
			for i, v := range Fixed[decimal128.Num](a)[from:][:len(hashes)] {
				mask := -uint64(valid.bit(from + i))
				hashes[i] = mix(mix(hashes[i], v.LowBits()&mask), uint64(v.HighBits())&mask)
			}
		case arrow.STRING, arrow.BINARY:
			hashBytes(hashes, a, from)
		default:
			panic(notCanonical(a.DataType()))
		}
	}
}

// hashIntegers takes a null for a zero, whatever lies beneath it.
func hashIntegers[T int8 | int16 | int32 | int64](hashes []uint64, a arrow.Array, from int) {
	valid := validityOf(a)
	for i, v := range Fixed[T](a)[from:][:len(hashes)] {
		hashes[i] = mix(hashes[i], uint64(v)&-uint64(valid.bit(from+i)))
	}
}

func hashBytes(hashes []uint64, a arrow.Array, from int) {
	valid, offsets, content := validityOf(a), Offsets(a)[from:], Content(a)
	for i := range hashes {
		start, size := int(offsets[i]), int(offsets[i+1]-offsets[i])&-int(valid.bit(from+i))
		var word uint64
		switch {
		case size > 8:
			word = maphash.Bytes(bytesSeed, content[start:start+size])
		case start+8 <= len(content):
			word = binary.LittleEndian.Uint64(content[start:]) & (1<<(8*uint(size)) - 1)
		default:
			var padded [8]byte
			copy(padded[:size], content[start:])
			word = binary.LittleEndian.Uint64(padded[:])
		}
		hashes[i] = mix(hashes[i]+uint64(size), word)
	}
}

// Hashable returns a column whose rows a RowIndex can take, and are identical where those of a compare as equal.
func Hashable(a arrow.Array) arrow.Array {
	if id := a.DataType().ID(); !arrow.IsNested(id) && !arrow.IsFloating(id) {
		return a
	}
	offsets := make([]int32, a.Len()+1)
	var keys []byte
	for row := range a.Len() {
		keys = AppendKey(keys, a, row)
		if offsets[row+1] = int32(len(keys)); int(offsets[row+1]) != len(keys) {
			panic(errTooLarge)
		}
	}
	return array.MakeFromData(array.NewData(arrow.BinaryTypes.Binary, a.Len(), []*memory.Buffer{nil, bufferOf(offsets), bufferOf(keys)}, nil, 0, 0))
}
