package iceberg

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

type side bool

const lower, upper side = false, true

// encodeBound returns a bound in Iceberg's single-value form, or nil if it has none.
func encodeBound(t schema.Type, value any, at side) []byte {
	switch v := value.(type) {
	case bool:
		if v {
			return []byte{1}
		}
		return []byte{0}
	case int64:
		if !isNarrow(t) {
			return binary.LittleEndian.AppendUint64(nil, uint64(v))
		}
		if v == int64(int32(v)) {
			return binary.LittleEndian.AppendUint32(nil, uint32(v))
		}
	case float64:
		// Iceberg orders -0 before 0, and statistics do not tell them apart.
		if v == 0 && at == lower {
			v = math.Copysign(0, -1)
		} else if v == 0 {
			v = 0
		}
		if t.Kind == schema.Float {
			return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(v)))
		}
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v))
	case decimal128.Num:
		if v.FitsInPrecision(t.Precision) {
			return shortestDecimal(v)
		}
	case string:
		// Statistics end an upper bound in 0xff, to cover whatever was cut off.
		if prefix, open := strings.CutSuffix(v, "\xff"); open && at == upper && t.Kind == schema.String {
			return successor(prefix)
		}
		if t.Kind == schema.Binary || utf8.ValidString(v) {
			return append([]byte{}, v...)
		}
	}
	return nil
}

// isNarrow reports whether Iceberg holds a type's integers in 32 bits.
func isNarrow(t schema.Type) bool { return primitives[t.Kind] == "int" || t.Kind == schema.Date }

// successor returns UTF-8 that sorts after all that starts with prefix, or nil.
func successor(prefix string) []byte {
	if !utf8.ValidString(prefix) {
		return nil
	}
	for i, c := range slices.Backward([]rune(prefix)) {
		if utf8.ValidRune(c + 1) {
			return utf8.AppendRune([]byte(string([]rune(prefix)[:i])), c+1)
		}
	}
	return nil
}

func decimalBytes(v decimal128.Num) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(v.HighBits())), v.LowBits())
}

func shortestDecimal(v decimal128.Num) []byte {
	b := decimalBytes(v)
	for len(b) > 1 && (b[0] == 0 && b[1] < 0x80 || b[0] == 0xff && b[1] >= 0x80) {
		b = b[1:]
	}
	return b
}

// decimalSize is the number of bytes that hold any decimal of a type.
func decimalSize(t schema.Type) int {
	return len(shortestDecimal(decimal128.GetMaxValue(t.Precision)))
}

// partitionRange gathers the values of one partition column in a manifest.
type partitionRange struct {
	least, greatest any
	null, nan       bool
}

func (r *partitionRange) add(value any) {
	switch number, _ := value.(float64); {
	case value == nil:
		r.null = true
	case math.IsNaN(number):
		r.nan = true
	case r.least == nil:
		r.least, r.greatest = value, value
	case values.Compare(value, r.least) < 0:
		r.least = value
	case values.Compare(value, r.greatest) > 0:
		r.greatest = value
	}
}

func (r *partitionRange) summary(t schema.Type) fieldSummary {
	summary := fieldSummary{ContainsNull: r.null, ContainsNaN: &r.nan}
	if t.Kind == schema.String {
		// Partition values are whole, so they are their own bounds.
		t.Kind = schema.Binary
	}
	if r.least != nil {
		summary.Lower, summary.Upper = new(encodeBound(t, r.least, lower)), new(encodeBound(t, r.greatest, upper))
	}
	return summary
}
