package expr

import (
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/values"
)

// edges lists awkward values of sample columns. The others keep their sample values.
var edges = map[string]string{
	"i":  `[0, 1, 2, -1, 2147483647, -2147483648, null]`,
	"l":  `[0, 1, 2, 9007199254740993, 9223372036854775807, -9223372036854775808, null]`,
	"f":  `[0, -0.0, 0.1, 1, "NaN", "Infinity", null]`,
	"x":  `[0, -0.0, 0.1, 1.5, 9007199254740992, "NaN", "-Infinity", null]`,
	"s":  `["", "a", "ab", "b", "é", "a😀", "1", null]`,
	"d":  `["1969-12-31", "1970-01-01", "2024-01-31", "9999-12-31", null]`,
	"ts": `["1969-12-31T23:59:59.999999", "1970-01-01", "2024-01-31", "2024-01-31T10:20:30.5", null]`,
}

var families = [][]string{{"i", "l", "f", "x", "m", "w"}, {"s"}, {"y"}, {"b"}, {"d", "ts", "n"}}

type generator struct {
	*rand.Rand
	pools []arrow.Array
}

func newGenerator(seed uint64) generator {
	g := generator{rand.New(rand.NewPCG(seed, 0)), slices.Clone(sampleColumns)}
	for name, list := range edges {
		i := sample.Schema.Index(name)
		g.pools[i] = arrayOf(sample.Schema[i].Type, list)
	}
	return g
}

func pick[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

func (g generator) value(column int) any {
	return values.At(g.pools[column], g.IntN(g.pools[column].Len()))
}

func (g generator) columns(rows int) (columns []arrow.Array) {
	for i, f := range sample.Schema {
		data := make([]any, rows)
		for row := range data {
			data[row] = g.value(i)
		}
		columns = append(columns, sliced(f.Type, data))
	}
	return columns
}

func (g generator) operand(family []string, constantsInTen int) string {
	name := pick(g, family...)
	i := sample.Schema.Index(name)
	switch {
	case g.IntN(10) < constantsInTen:
		return Literal(sample.Schema[i].Type, g.value(i))
	case g.IntN(5) == 0:
		target := sample.Schema[sample.Schema.Index(pick(g, family...))].Type
		return fmt.Sprintf("%s(%s AS %s)", pick(g, "CAST", "TRY_CAST"), name, target)
	case g.IntN(8) == 0 && family[0] == "i":
		return fmt.Sprintf("-(%s %s %s)", name, pick(g, "+", "-", "*", "/", "%"), g.operand(family, 5))
	}
	return name
}

func (g generator) predicate(depth int) string {
	if depth > 0 && g.IntN(3) > 0 {
		return fmt.Sprintf(pick(g, "(%s) AND (%s)", "(%s) OR (%s)", "NOT ((%s) AND (%s))", "NOT (%s) OR (%s) IS TRUE"),
			g.predicate(depth-1), g.predicate(depth-1))
	}
	family, not := pick(g, append(families, families[0], families[0])...), pick(g, "", "NOT ")
	left, a, b := g.operand(family, 1), g.operand(family, 7), g.operand(family, 9)
	switch g.IntN(8) {
	case 0:
		return left + " IS " + not + "NULL"
	case 1, 2:
		return fmt.Sprintf("%s %sIN (%s, %s)", left, not, a, b)
	case 3:
		return fmt.Sprintf("%s %sBETWEEN %s AND %s", left, not, a, b)
	case 4:
		return "s " + not + "LIKE " + pick(g, "'a%'", "'a_'", "'%'", "'ab'", "'%b'", "'é%'", "'a%b'", "'a_%'")
	}
	return left + " " + pick(g, "=", "!=", "<", "<=", ">", ">=", "<=>") + " " + a
}

func TestSkipperNeverContradictsEval(t *testing.T) {
	const predicates, files = 2000, 6
	g, skipped := newGenerator(1), 0
	var batches [][]arrow.Array
	for range 300 {
		batches = append(batches, g.columns(1+g.IntN(3)))
	}
	for range predicates {
		b := must(bindSample(g.predicate(g.IntN(3))))
		for range files {
			if checkSkipper(t, b, pick(g, batches...), g.Rand) {
				skipped++
			}
		}
	}
	if skipped < predicates*files/10 {
		t.Errorf("only %d files were skipped", skipped)
	}
}

func TestStringParsesBackToTheSameTree(t *testing.T) {
	g := newGenerator(2)
	forms := []string{
		"@ + @", "@ - @", "@ * @", "@ DIV @", "@ || @", "@ & @", "@ = @", "@ <=> @", "@ AND @", "@ OR @", "NOT @", "-@", "~@",
		"@ IS NOT NULL", "@ NOT IN (@, @)", "@ BETWEEN @ AND @", "@ NOT LIKE @ ESCAPE @", "@ IS DISTINCT FROM @",
		"@[@]", "@.`not`", "@::ARRAY<DECIMAL(5,2)>", "f(@, @)", "CASE @ WHEN @ THEN @ END", "CASE WHEN @ THEN @ ELSE @ END",
		"f(@, x -> @ + x.a)", "f((a, `in`) -> @)", "@ NOT LIKE ANY (@, @)", "NOT @ ILIKE ALL (@)", "TRIM(LEADING @ FROM @)", "position(@ IN @)",
	}
	var build func(depth int) string
	build = func(depth int) string {
		if depth == 0 {
			return pick(g, "a", "`in`.`x y`", "`interval`", "x", "date", "-1", "1.50", "2e0", "3BD", `'\'\\\n'`, "NULL", "X''", "INTERVAL 90 MINUTES")
		}
		text := pick(g, forms...)
		for range strings.Count(text, "@") {
			text = strings.Replace(text, "@", "("+build(g.IntN(depth))+")", 1)
		}
		return text
	}
	for range 3000 {
		text := build(4)
		e := must(Parse(text))
		if again, err := Parse(e.String()); err != nil || !reflect.DeepEqual(e, again) {
			t.Fatalf("%s is printed as %s, which gives %s, %v", text, e, again, err)
		}
	}
}

func TestBatchAgreesWithSingleRows(t *testing.T) {
	const rows = 19
	g := newGenerator(3)
	for range 300 {
		b, columns := must(bindSample(g.predicate(2))), g.columns(rows)
		var singles []string
		var failure error
		for row := range int32(rows) {
			a, err := b.Eval(values.TakeAll(columns, []int32{row}), 1)
			if failure = err; err != nil {
				break
			}
			singles = append(singles, show(booleanType, a))
		}
		a, err := b.Eval(columns, rows)
		if (err == nil) != (failure == nil) || err == nil && show(booleanType, a) != strings.Join(singles, "|") {
			t.Fatalf("%s: the batch gives %v, %v; its rows give %v, %v", b.source, a, err, singles, failure)
		}
	}
}

func TestLikeAgreesWithRegexp(t *testing.T) {
	g := newGenerator(4)
	word := func(letters ...string) (s string) {
		for range g.IntN(7) {
			s += pick(g, letters...)
		}
		return s
	}
	for range 5000 {
		pattern, s := word("a", "é", "%", "_"), word("a", "é")
		want := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(pattern) + "$").MatchString(s)
		if must(compileLike(pattern, `\`)).matches(s) != want {
			t.Fatalf("%q LIKE %q should be %v", s, pattern, want)
		}
	}
}

func TestDecimalArithmeticAgreesWithRationals(t *testing.T) {
	g := newGenerator(5)
	number := func() (string, *big.Rat) {
		digits := make([]byte, 1+g.IntN(38))
		for i := range digits {
			digits[i] = pick(g, []byte("1234599")...)
		}
		point := g.IntN(len(digits) + 1)
		text := pick(g, "", "-") + string(digits[:point]) + "." + string(digits[point:])
		exact, _ := new(big.Rat).SetString(text)
		return text, exact
	}
	operations := map[string]func(z, x, y *big.Rat) *big.Rat{"+": (*big.Rat).Add, "-": (*big.Rat).Sub, "*": (*big.Rat).Mul, "/": (*big.Rat).Quo}
	for range 3000 {
		left, x := number()
		right, y := number()
		operator := pick(g, "+", "-", "*", "/")
		b := must(bindSample(left + " " + operator + " " + right))
		want, wantErr := values.Parse(b.Type(), operations[operator](x, x, y).FloatString(int(b.Type().Scale)))
		if a, err := b.Eval(nil, 1); (err == nil) != (wantErr == nil) || err == nil && values.At(a, 0) != want {
			t.Fatalf("%s: got %v, %v; want %v, %v", b.source, a, err, want, wantErr)
		}
	}
}

func TestNoArgumentTypeBreaksAFunction(t *testing.T) {
	g := newGenerator(6)
	arguments := []string{"NULL", "'yyyy'", "2", "-1", "array()", "map()", "struct()", "parse_json('1')", "e -> e", "(p, q) -> p < q", "array(ar)", "'$'", "rand()"}
	for _, f := range sample.Schema {
		arguments = append(arguments, quotePath([]string{f.Name}))
	}
	var forms []string
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		for count := max(functions[name].least, 1); count <= min(functions[name].most, 3); count++ {
			forms = append(forms, name+"(@"+strings.Repeat(", @", count-1)+")")
		}
	}
	for _, f := range sample.Schema {
		forms = append(forms, "CAST(@ AS "+f.Type.String()+")")
	}
	for _, operator := range slices.Sorted(maps.Keys(binaryLevels)) {
		forms = append(forms, "@ "+operator+" @")
	}
	for _, form := range append(forms, "@ IN (@, @)", "@[@]", "-@", "@ LIKE @", "@ + INTERVAL 1 DAY") {
		for range 40 * strings.Count(form, "@") {
			text := form
			for range strings.Count(form, "@") {
				text = strings.Replace(text, "@", pick(g, pick(g, arguments...), pick(g, arguments...), "ar", "mp", "i"), 1)
			}
			if got := outcome(t, text); strings.Contains(got, "cannot process") {
				t.Error(got)
			}
		}
	}
}
