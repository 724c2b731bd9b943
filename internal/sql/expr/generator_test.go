package expr

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

var varied = Relation{Schema: must(schema.Parse(`t TINYINT, h SMALLINT, i INT, l BIGINT, f FLOAT, x DOUBLE,
	m DECIMAL(5,2), p DECIMAL(18,4), w DECIMAL(38,0), u DECIMAL(38,18), s STRING, z STRING, y BINARY, b BOOLEAN,
	d DATE, ts TIMESTAMP, n TIMESTAMP_NTZ, st STRUCT<a: INT, c: STRING>, k INT`))}

var (
	numberColumns = []string{"t", "h", "i", "l", "f", "x", "m", "p", "w", "u"}
	timeColumns   = []string{"d", "ts", "n"}
)

func variedType(name string) schema.Type { return varied.Schema[varied.Schema.Index(name)].Type }

func (g generator) text(ascii bool) (s string) {
	pieces := []string{"a", "a", "b", "ab", " ", "Z", "{", "@", "7", "-", "\x00", "prefix--", "q", "é", "😀"}
	if ascii {
		pieces = pieces[:len(pieces)-2]
	}
	for range g.IntN(pick(g, 3, 3, 6, 40)) {
		s += pick(g, pieces...)
	}
	return s
}

// draw returns an edge value or a small one, and never null.
func (g generator) draw(t schema.Type, name string) any {
	small, wide := g.Int64N(9)-4, int64(g.Uint64())>>g.IntN(64)
	switch {
	case name == "k":
		return g.Int64N(100)
	case t.Kind == schema.Struct:
		return []any{pick[any](g, nil, small, small), g.text(false)}
	case t.Kind == schema.Boolean:
		return small > 0
	case isText(t):
		return g.text(name == "z")
	case isFloat(t):
		edge := pick(g, math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 1e300, -1e-300, 1<<63, 0.1)
		return inPrecisionOf(t, pick(g, edge, float64(small), float64(small)/2, float64(wide), float64(wide%100_000)/1000))
	case t.Kind == schema.Decimal:
		largest := values.BigInt(decimal.Largest(t.Precision))
		x := pick(g, largest, big.NewInt(wide), new(big.Int).Lsh(big.NewInt(wide), g.UintN(65)), big.NewInt(5*small),
			new(big.Int).Mul(big.NewInt(small), values.BigInt(decimal.PowerOfTen(t.Scale))))
		x = new(big.Int).Mul(x, big.NewInt(pick[int64](g, 1, -1)))
		return decimal128.FromBigInt(x.Rem(x, largest.Add(largest, big.NewInt(1))))
	case t.Kind == schema.Date:
		return pick(g, small, wide%1_000_000)
	case isTimestamp(t):
		return pick(g, small, small*values.MicrosPerDay, wide%(1<<57))
	}
	least, greatest := values.IntegerRange(t.Kind)
	return pick(g, small, small, small, wide>>(64-8*widths[t.Kind]), wide%greatest, pick(g, least, least+1, greatest-1, greatest))
}

// messy is a slice of a longer array, with values under its nulls.
func (g generator) messy(f schema.Field, rows []any) arrow.Array {
	offset := g.IntN(70)
	filled, valid := make([]any, offset+len(rows)+g.IntN(2)), make(bitmap, wordsFor(offset+len(rows)+1))
	for i := range filled {
		if filled[i] = g.draw(f.Type, f.Name); i >= offset && i-offset < len(rows) && rows[i-offset] != nil {
			filled[i] = rows[i-offset]
			valid.put(i, true)
		}
	}
	data := values.Array(f.Type, filled...).Data()
	buffers := append([]*memory.Buffer{memory.NewBufferBytes(view[byte](valid))}, data.Buffers()[1:]...)
	whole := array.MakeFromData(array.NewData(data.DataType(), len(filled), buffers, data.Children(), len(filled)-valid.count(), 0))
	a := array.NewSlice(whole, int64(offset), int64(offset+len(rows)))
	if g.IntN(2) == 0 {
		a.NullN() // it is unknown until asked for
	}
	return a
}

func (g generator) rows(count int) [][]any {
	rows, nulls := make([][]any, count), pick(g, 0, 1, 1, 5)
	for i := range rows {
		rows[i] = make([]any, len(varied.Schema))
		for j, f := range varied.Schema {
			if g.IntN(10) >= nulls {
				rows[i][j] = g.draw(f.Type, f.Name)
			}
		}
	}
	return rows
}

func (g generator) columnsOf(rows [][]any, wanted []int) []arrow.Array {
	columns := make([]arrow.Array, len(varied.Schema))
	for _, j := range wanted {
		column := make([]any, len(rows))
		for i, row := range rows {
			column[i] = row[j]
		}
		columns[j] = g.messy(varied.Schema[j], column)
	}
	return columns
}

func (g generator) literal(names ...string) string {
	if g.IntN(30) == 0 {
		return "NULL"
	}
	name := pick(g, names...)
	return Literal(variedType(name), g.draw(variedType(name), name))
}

func (g generator) list(names ...string) string {
	items := make([]string, 1+g.IntN(pick(g, 3, 12)))
	for i := range items {
		items[i] = g.literal(names...)
	}
	return strings.Join(items, ", ")
}

func (g generator) pattern() (s string) {
	for range 1 + g.IntN(3) {
		s += pick(g, "%", "%", "%", "%", "_", "") + pick(g, "a", "b", "ab", "q7", "é", "prefix--", "prefix--a", "aab ", "Z{@", "")
	}
	return Literal(stringType, s+pick(g, "%", "%", ""))
}

// grammar has the forms of each kind of expression: predicate, number, string and date. The first ones are leaves.
var grammar = map[byte][]string{
	'P': {"k < $k", "k < 1", "k < 8", "k > 2", "b", "$c $o $n", "$c $o $v", "$n $o $c", "$c IN ($l)", "$c IN ($m)", "z LIKE $p", "$e $o $d",
		"$c $o $v AND $c $o $n AND $c $o $v", "$c = $v OR $c = $n OR $c IN ($m)", "$c $o $v AND $P AND $c $o $v", "$c = $v OR $P OR $c = $v",
		"$P AND $P", "$P AND $P AND $P", "$P OR $P", "NOT $P", "$N $o $N", "$N <=> $N", "$c <=> $n", "$N BETWEEN $n AND $n", "$N IN ($l)",
		"$S $o $S", "$S $o $s", "$S <=> $s", "$S IN ($t)", "$S LIKE $p", "$S ILIKE $p", "$S LIKE $S || '%'", "startswith($S, $s)", "endswith($S, $s)",
		"contains($S, $s)", "y = CAST($S AS BINARY)", "$D $o $D", "$D BETWEEN $d AND $d", "$D IN ($d, $d, $d, $d, $d, $d)", "$P $o $P", "$P IN (true)",
		"$N IS NULL", "$S IS NULL", "$P IS FALSE", "if($P, $P, $P)", "CAST($N AS BOOLEAN)", "st IS NULL"},
	'N': {"$c", "$c", "$c", "$c", "$c", "$c", "$c", "$c", "st.a", "$n", "$v", "k",
		"$N + $N", "$N - $N", "$N * $N", "$N / $N", "$N % $N", "$i $a $i", "$i $a $j", "$N $a $n", "-$N", "abs($N)", "floor($N)", "ceil($N)",
		"round($N, $r)", "bround($N, $r)", "CAST($N AS $T)", "TRY_CAST($N AS $T)", "TRY_CAST($S AS $T)", "CAST($P AS $T)", "TRY_CAST(ts AS $T)",
		"if($P, $N, $N)", "CASE WHEN $P THEN $N WHEN $P THEN $N END", "coalesce($N, $N)", "least($N, $N, $N)", "greatest($N, $n)",
		"length($S)", "octet_length($S)", "$f($D)"},
	'S': {"s", "s", "s", "s", "z", "z", "z", "z", "z", "z", "st.c", "$s",
		"upper($S)", "lower($S)", "trim($S)", "ltrim($S)", "rtrim($S)", "reverse($S)", "$S || $S", "concat_ws($S, $S, $S)", "substring($S, t, $r)",
		"substring($S, $r)", "left($S, i)", "if($P, $S, $S)", "CASE WHEN $P THEN $s WHEN $P THEN $S END", "coalesce($S, $S)", "least($S, $S)", "CAST($N AS STRING)"},
	'D': {"d", "d", "d", "d", "ts", "ts", "ts", "ts", "n", "n", "n", "$d",
		"date_add($D, t)", "CAST($D AS DATE)", "CAST($D AS TIMESTAMP)", "$D + INTERVAL 5 HOURS", "if($P, $D, $D)", "TRY_CAST(h AS TIMESTAMP)"},
}

func (g generator) expression(kind byte, depth int) string {
	const leaves = 12
	forms, column := grammar[kind], pick(g, numberColumns...)
	if depth == 0 {
		forms = forms[:leaves]
	}
	var text strings.Builder
	for rest := pick(g, forms...); ; {
		before, after, found := strings.Cut(rest, "$")
		if text.WriteString(before); !found {
			return "(" + text.String() + ")"
		}
		if rest = after[1:]; grammar[after[0]] != nil {
			text.WriteString(g.expression(after[0], depth-1))
		} else {
			text.WriteString(g.word(after[0], column))
		}
	}
}

func (g generator) word(kind byte, column string) string {
	switch kind {
	case 'c':
		return column
	case 'v':
		return g.literal(column)
	case 'm':
		return g.list(column)
	case 'n':
		return g.literal(numberColumns...)
	case 'l':
		return g.list(pick(g, numberColumns...), pick(g, numberColumns...))
	case 'i':
		return pick(g, numberColumns[:4]...)
	case 'j':
		return g.literal(numberColumns[:4]...)
	case 'k':
		return g.literal("k")
	case 's':
		return g.literal("s", "z")
	case 't':
		return g.list("s", "z")
	case 'p':
		return g.pattern()
	case 'e':
		return pick(g, timeColumns...)
	case 'd':
		return g.literal(timeColumns...)
	case 'o':
		return pick(g, "=", "!=", "<", "<=", ">", ">=")
	case 'a':
		return pick(g, "+", "-", "*", "%", "%", "DIV", "DIV", "&", "|", "^")
	case 'r':
		return strconv.Itoa(g.IntN(8) - 3)
	case 'f':
		return pick(g, slices.Sorted(maps.Keys(modelDateParts))...)
	}
	return variedType(pick(g, numberColumns...)).String()
}
