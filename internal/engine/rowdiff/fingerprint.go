package rowdiff

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/collation"
)

// fingerprint has 128 bits under secret seeds, so that two rows share one neither by chance nor by design.
type fingerprint [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// printed is some rows of one file.
type printed struct {
	// file is its index among those that were read.
	file      int
	positions []int64
	prints    []fingerprint
}

func (r Reader) fingerprints(ctx context.Context, files []scan.File) iter.Seq2[printed, error] {
	numbered := slices.Clone(files)
	for i := range numbered {
		numbered[i].Tag = i
	}
	return parallel.Map(ctx, runtime.GOMAXPROCS(0), r.Read(ctx, numbered), func(_ context.Context, batch scan.Batch) (printed, error) {
		columns := slices.Clone(batch.Columns)
		for i := 0; r.Collated && i < len(r.Columns); i++ {
			if err := collation.CheckType(r.Columns[i].Type); err != nil {
				return printed{}, err
			}
			columns[i] = values.Collated(r.Columns[i].Type, columns[i])
		}
		return printed{batch.File.Tag.(int), batch.Positions, fingerprintsOf(columns, batch.Rows)}, nil
	})
}

func fingerprintsOf(columns []arrow.Array, rows int) []fingerprint {
	prints, encode := make([]fingerprint, rows), joined(columns)
	var encoded []byte
	for row := range prints {
		encoded = encode(encoded[:0], row)
		prints[row] = fingerprint{maphash.Bytes(seeds[0], encoded), maphash.Bytes(seeds[1], encoded)}
	}
	return prints
}

// encoder appends a row's value. No encoding is a prefix of another. Unlike in a sort
// key, the two zeros differ. All NaNs are one, as other engines do not keep their bits.
type encoder func(dst []byte, row int) []byte

func joined(columns []arrow.Array) encoder {
	parts := make([]encoder, len(columns))
	for i, column := range columns {
		parts[i] = encoderOf(column)
	}
	return func(dst []byte, row int) []byte {
		for _, encode := range parts {
			dst = encode(dst, row)
		}
		return dst
	}
}

func encoderOf(column arrow.Array) encoder {
	var present encoder
	switch column := column.(type) {
	case *array.Float32:
		present = func(dst []byte, row int) []byte { return appendFloat(dst, float64(column.Value(row))) }
	case *array.Float64:
		present = func(dst []byte, row int) []byte { return appendFloat(dst, column.Value(row)) }
	case *array.Struct:
		members := make([]arrow.Array, column.NumField())
		for i := range members {
			members[i] = column.Field(i)
		}
		present = joined(members)
	case array.ListLike:
		element := encoderOf(column.ListValues())
		present = func(dst []byte, row int) []byte {
			start, end := column.ValueOffsets(row)
			for dst = binary.AppendUvarint(dst, uint64(end-start)); start < end; start++ {
				dst = element(dst, int(start))
			}
			return dst
		}
	default:
		return func(dst []byte, row int) []byte { return values.AppendKey(dst, column, row) }
	}
	return func(dst []byte, row int) []byte {
		if column.IsNull(row) {
			return append(dst, 0)
		}
		return present(append(dst, 1), row)
	}
}

func appendFloat(dst []byte, v float64) []byte {
	if math.IsNaN(v) {
		v = math.NaN()
	}
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v))
}
