package keyindex

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/cespare/xxhash/v2"

	"github.com/delta/delta/internal/values"
)

var le = binary.LittleEndian

// eachHash passes on the hash of every value but null. The hashes are stored, so they must never change.
func eachHash(column arrow.Array, use func(row int, hash uint64)) {
	hash := hasherOf(column)
	for row := range column.Len() {
		if column.IsValid(row) {
			use(row, hash(row))
		}
	}
}

func hasherOf(column arrow.Array) func(row int) uint64 {
	switch a := column.(type) {
	case *array.Int8:
		return integerHasher(a.Int8Values())
	case *array.Int16:
		return integerHasher(a.Int16Values())
	case *array.Int32:
		return integerHasher(a.Int32Values())
	case *array.Int64:
		return integerHasher(a.Int64Values())
	case *array.Date32:
		return integerHasher(a.Date32Values())
	case *array.Timestamp:
		return integerHasher(a.TimestampValues())
	case *array.Decimal128:
		return func(row int) uint64 {
			var key [16]byte
			le.PutUint64(key[:], a.Value(row).LowBits())
			le.PutUint64(key[8:], uint64(a.Value(row).HighBits()))
			return xxhash.Sum64(key[:])
		}
	case *array.String, *array.Binary:
		return bytesHasher(values.Offsets(column), values.Content(column))
	}
	panic(fmt.Sprintf("a key of type %s", column.DataType()))
}

func integerHasher[T ~int8 | ~int16 | ~int32 | ~int64](numbers []T) func(int) uint64 {
	return func(row int) uint64 {
		var key [8]byte
		le.PutUint64(key[:], uint64(numbers[row]))
		return xxhash.Sum64(key[:])
	}
}

// bytesHasher leaves out final spaces, which a CHAR(n) may or may not be stored with.
func bytesHasher(offsets []int32, content []byte) func(int) uint64 {
	return func(row int) uint64 {
		start, end := offsets[row], offsets[row+1]
		for end > start && content[end-1] == ' ' {
			end--
		}
		return xxhash.Sum64(content[start:end])
	}
}
