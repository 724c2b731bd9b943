package values

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
)

// CutKey undoes AppendKey for a number, a time or text. It returns the value that some keys start with, and the others.
func CutKey(t schema.Type, keys string) (value any, rest string) {
	if keys[0] == 0 {
		return nil, keys[1:]
	}
	rest = keys[1:]
	if t.Kind == schema.String || t.Kind == schema.Binary {
		text, rest, _ := strings.Cut(rest, "\x00\x00")
		return strings.ReplaceAll(text, "\x00\xff", "\x00"), rest
	}
	word := func() uint64 {
		first := binary.BigEndian.Uint64([]byte(rest[:8]))
		rest = rest[8:]
		return first
	}
	switch first := word(); {
	case t.Kind == schema.Decimal:
		value = decimal128.New(int64(first^signBit), word())
	case t.Kind != schema.Float && t.Kind != schema.Double:
		value = int64(first ^ signBit)
	case first&signBit != 0:
		value = math.Float64frombits(first ^ signBit)
	default:
		value = math.Float64frombits(^first)
	}
	return value, rest
}
