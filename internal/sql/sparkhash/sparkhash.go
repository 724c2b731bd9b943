// Package sparkhash hashes values as Spark's functions hash and xxhash64 do.
package sparkhash

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/cespare/xxhash/v2"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// Seed is where the hash of a row starts.
const Seed = 42

// Algorithm is a hash of bytes.
type Algorithm uint8

// Murmur3 has 32 bits, and XXHash64 has 64.
const (
	Murmur3 Algorithm = iota
	XXHash64
)

// Add returns the hash after one more value, which must have no map or VARIANT in it.
func (a Algorithm) Add(hash int64, t schema.Type, v any) int64 {
	const longDigits = 18
	switch v := v.(type) {
	case bool:
		if v {
			return a.word(hash, 1, 4)
		}
		return a.word(hash, 0, 4)
	case int64:
		if _, greatest := values.IntegerRange(t.Kind); greatest <= math.MaxInt32 {
			return a.word(hash, uint64(v), 4)
		}
		return a.word(hash, uint64(v), 8)
	case float64:
		return a.float(hash, v, t.Kind == schema.Float)
	case decimal128.Num:
		if t.Precision <= longDigits {
			return a.word(hash, v.LowBits(), 8)
		}
		data := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(v.HighBits())), v.LowBits())
		for len(data) > 1 && int8(data[0]) == int8(data[1])>>7 { // Java keeps no byte that only repeats the sign
			data = data[1:]
		}
		return a.Bytes(hash, data)
	case string:
		return a.Bytes(hash, []byte(v))
	case []any:
		for i, member := range v {
			if t.Kind == schema.Array {
				hash = a.Add(hash, *t.Elem, member)
			} else {
				hash = a.Add(hash, t.Fields[i].Type, member)
			}
		}
	}
	return hash
}

// float has one zero and one NaN.
func (a Algorithm) float(hash int64, v float64, single bool) int64 {
	if v == 0 {
		v = 0
	} else if math.IsNaN(v) {
		v = math.Float64frombits(0x7ff8 << 48)
	}
	if single {
		return a.word(hash, uint64(math.Float32bits(float32(v))), 4)
	}
	return a.word(hash, math.Float64bits(v), 8)
}

func (a Algorithm) word(hash int64, word uint64, size int) int64 {
	var data [8]byte
	binary.LittleEndian.PutUint64(data[:], word)
	return a.Bytes(hash, data[:size])
}

// Bytes is Add for a string or binary.
func (a Algorithm) Bytes(hash int64, data []byte) int64 {
	if a == Murmur3 {
		return int64(int32(murmur3(uint32(hash), data)))
	}
	var digest xxhash.Digest
	digest.ResetWithSeed(uint64(hash))
	_, _ = digest.Write(data) // it never fails
	return int64(digest.Sum64())
}

// murmur3 differs from the published one, and so from every library's: each byte past the last block is a signed block of its own.
func murmur3(hash uint32, data []byte) uint32 {
	size := uint32(len(data))
	for len(data) > 0 {
		block, used := uint32(int8(data[0])), 1
		if len(data) >= 4 {
			block, used = binary.LittleEndian.Uint32(data), 4
		}
		hash ^= bits.RotateLeft32(block*0xcc9e2d51, 15) * 0x1b873593
		hash, data = bits.RotateLeft32(hash, 13)*5+0xe6546b64, data[used:]
	}
	hash ^= size
	hash = (hash ^ hash>>16) * 0x85ebca6b
	hash = (hash ^ hash>>13) * 0xc2b2ae35
	return hash ^ hash>>16
}
