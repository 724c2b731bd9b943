package expr

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"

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

func spelled(t schema.Type, v any) string { return string(values.AppendText(nil, t, v)) }

// checkAgainstModel holds the rewritten tree and its kernels equal to the model of the tree as it was bound.
func checkAgainstModel(t *testing.T, g generator, b *Bound, rows [][]any) {
	t.Helper()
	plain := must((&binder{relations: []Relation{varied}}).bind(b.source))
	var passing [][]any
	var want []any
	for _, row := range rows {
		v, failed := model{row}.result(plain)
		if !failed {
			passing, want = append(passing, row), append(want, v)
		} else if len(passing) == 0 || g.IntN(40) == 0 {
			// One failing row must fail a batch.
			if _, err := b.Eval(g.columnsOf(append(slices.Clip(passing), row), b.columns), len(passing)+1); err == nil || !b.CanFail() {
				t.Fatalf("%s as %s should fail for %v: got %v, CanFail %v", b.source, b.root, row, err, b.CanFail())
			}
		}
	}
	columns := g.columnsOf(passing, b.columns)
	got, err := b.Eval(columns, len(passing))
	if err != nil {
		t.Fatalf("as %s: %v", b.root, err)
	}
	marks := slices.Repeat(bitmap{math.MaxUint64}, wordsFor(len(passing)))
	wantMarks := make(bitmap, len(marks))
	for i, v := range want {
		if found := spelled(b.Type(), values.At(got, i)); found != spelled(b.Type(), v) {
			t.Fatalf("%s as %s for %v: got %s, want %s", b.source, b.root, passing[i], found, spelled(b.Type(), v))
		}
		wantMarks.put(i, v == true)
	}
	if b.Type().Kind == schema.Boolean {
		if err := b.Mark(columns, len(passing), marks); err != nil || !slices.Equal(marks, wantMarks) {
			t.Fatalf("%s marks %x, %v; want %x", b.source, marks, err, wantMarks)
		}
	}
}

func TestKernelsAgreeWithTheModel(t *testing.T) {
	const expressions = 2500
	g, checked := newGenerator(7), 0
	var batches [][][]any
	for range 30 {
		batches = append(batches, g.rows(pick(g, 1, 63, 64, 130, 200)))
	}
	for range expressions {
		if b, err := Bind(must(Parse(g.expression(pick(g, []byte("PPPNNSD")...), 1+g.IntN(3)))), varied); err == nil {
			checkAgainstModel(t, g, b, pick(g, batches...))
			checked++
		}
	}
	if checked < expressions*8/10 {
		t.Errorf("only %d expressions were bound", checked)
	}
}

func TestSearchesAgreeWithTheModel(t *testing.T) {
	g := newGenerator(8)
	rows := g.rows(400)
	for range 300 {
		text := pick(g, "", "", "k < 30 AND ") + pick(g, "s", "z") + " LIKE " + g.pattern()
		checkAgainstModel(t, g, must(Bind(must(Parse(text)), varied)), rows)
	}
	for _, name := range append([]string{"s", "z", "y", "d", "ts", "k"}, numberColumns...) {
		items := []string{g.list(name)}
		for _, row := range rows[:200] {
			if v := row[varied.Schema.Index(name)]; v != nil {
				items = append(items, Literal(variedType(name), v))
			}
		}
		checkAgainstModel(t, g, must(Bind(must(Parse(name+" IN ("+strings.Join(items, ", ")+")")), varied)), rows)
	}
}

func TestConvertAgreesWithSingleValues(t *testing.T) {
	g := newGenerator(9)
	for _, from := range varied.Schema {
		for _, to := range varied.Schema {
			if !isScalar(from.Type) || identical(from.Type, to.Type) || !Convertible(from.Type, to.Type) {
				continue
			}
			for range 60 {
				v := g.draw(from.Type, from.Name)
				want, wantErr := convertValue(v, from.Type, to.Type)
				got, err := Convert(sliced(from.Type, []any{v}), from.Type, to.Type)
				if (err == nil) != (wantErr == nil) || err == nil && show(to.Type, got) != spelled(to.Type, want) {
					t.Fatalf("%s to %s: got %v, %v; want %v, %v", Literal(from.Type, v), to.Type, got, err, want, wantErr)
				}
			}
		}
	}
}

func TestDatePartsAgreeWithPackageTime(t *testing.T) {
	g := newGenerator(10)
	var rows [][]any
	for _, first := range []int64{math.MinInt32, -719_600, -25_700, 10_900, 47_400, math.MaxInt32 - 499} {
		for day := range int64(500) {
			row := make([]any, len(varied.Schema))
			row[varied.Schema.Index("d")], row[varied.Schema.Index("ts")] = first+day, pick(g, math.MinInt64, -1, int64(g.Uint64()))
			rows = append(rows, row)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(modelDateParts)) {
		for _, column := range []string{"d", "ts"} {
			checkAgainstModel(t, g, must(Bind(must(Parse(name+"("+column+")")), varied)), rows)
		}
	}
}

func TestMarkDoesNotAllocate(t *testing.T) {
	relation, columns := orders()
	marks := make([]uint64, orderRows/64)
	for _, c := range everydayExpressions {
		b := must(Bind(must(Parse(c.text, c.args...)), relation))
		if b.Type().Kind != schema.Boolean {
			b = must(Bind(must(Parse("("+c.text+") IS NULL")), relation))
		}
		// The race detector makes a pool forget at random, so one clean run is enough.
		least := math.Inf(1)
		for i := 0; i < 30 && least > 0; i++ {
			least = min(least, testing.AllocsPerRun(1, func() { must(0, b.Mark(columns, orderRows, marks)) }))
		}
		if least > 0 {
			t.Errorf("%s: %v allocations", c.text, least)
		}
	}
}

func TestResultsOutliveLaterEvaluations(t *testing.T) {
	for text, want := range map[string]string{"end + 1": "6|7|8|9", "upper(s)": "APPLE|12||NULL", "i > 0": "true|false|NULL|false"} {
		b := must(bindSample(text))
		result := must(b.Eval(sampleColumns, sampleRows))
		must(must(bindSample("concat(i * 3, lower(s), b OR i < 0, end - 1)")).Eval(sampleColumns, sampleRows))
		if got := show(b.Type(), result); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestScratchGrowsWithDepthAndNotSize(t *testing.T) {
	relation, columns := orders()
	terms := make([]string, 300)
	for i := range terms {
		terms[i] = fmt.Sprintf("WHEN quantity %% 300 = %d THEN id + %d", i, i)
	}
	b := must(Bind(must(Parse("CASE "+strings.Join(terms, " ")+" END")), relation))
	e := &evaluation{columns: columns}
	compile(b.root)(batch{evaluation: e, rows: orderRows})
	e.release(0)
	held := 0
	for class, buffers := range e.spare {
		held += len(buffers) << class
	}
	if held > 8*8*orderRows {
		t.Errorf("%d bytes for %d rows", held, orderRows)
	}
}
