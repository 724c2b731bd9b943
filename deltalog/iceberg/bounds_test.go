package iceberg

import (
	"encoding/hex"
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestBoundsAreInIcebergsFormOrAbsent(t *testing.T) {
	for _, c := range []struct {
		typ   string
		value any
		at    side
		want  string
	}{
		{"TINYINT", int64(-2), lower, "feffffff"},
		{"INT", int64(1) << 40, upper, "none"},
		{"DATE", int64(1), lower, "01000000"},
		{"TIMESTAMP", int64(1), lower, "0100000000000000"},
		{"FLOAT", 0.0, lower, "00000080"},
		{"DOUBLE", math.Copysign(0, -1), upper, "0000000000000000"},
		{"DECIMAL(9,2)", decimal128.FromI64(128), lower, "0080"},
		{"DECIMAL(9,2)", decimal128.FromI64(-128), lower, "80"},
		{"DECIMAL(2,0)", decimal128.FromI64(100), upper, "none"},
		{"STRING", "", lower, ""},
		{"STRING", "ab\xff", upper, "6163"},
		{"STRING", "a\x7f\xff", upper, "61c280"},
		{"STRING", "a\uD7FF\U0010FFFF\xff", upper, "62"},
		{"STRING", "\xff", upper, "none"},
		{"STRING", "a\xc3", lower, "none"},
		{"BINARY", "a\xff", upper, "61ff"},
	} {
		got := "none"
		if bound := encodeBound(tt.Must(schema.ParseType(c.typ))(t), c.value, c.at); bound != nil {
			got = hex.EncodeToString(bound)
		}
		if got != c.want {
			t.Errorf("%s %#v: got %s, want %s", c.typ, c.value, got, c.want)
		}
	}
}

func TestPartitionSummariesKeepNullAndNaNOutOfTheBounds(t *testing.T) {
	var r partitionRange
	for _, value := range []any{math.NaN(), 2.0, nil, 1.0, 4.0} {
		r.add(value)
	}
	s := r.summary(schema.Type{Kind: schema.Float})
	if got := hex.EncodeToString(append(*s.Lower, *s.Upper...)); got != "0000803f00008040" || !s.ContainsNull || !*s.ContainsNaN {
		t.Errorf("got the bounds %s, null %v, NaN %v", got, s.ContainsNull, *s.ContainsNaN)
	}
}
