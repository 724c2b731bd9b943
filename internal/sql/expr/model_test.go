package expr

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

// model evaluates a tree for one row of boxed values, in the plainest way.
type model struct{ row []any }

// errModel is the panic of a row that fails.
var errModel = errors.New("the row fails")

func orFail[T any](v T, err error) T {
	if err != nil {
		panic(errModel)
	}
	return v
}

func (m model) result(n *node) (v any, failed bool) {
	defer func() {
		if cause := recover(); cause != nil {
			if failed = cause == any(errModel); !failed {
				panic(cause)
			}
		}
	}()
	return m.value(n), false
}

func (m model) value(n *node) any {
	switch n.op {
	case constantOp:
		return n.value
	case columnOp:
		v := m.row[n.ref.column]
		for i := 0; v != nil && i < len(n.ref.fields); i++ {
			v = v.([]any)[n.ref.fields[i]]
		}
		return v
	case andOp, orOp:
		var result any = n.op == andOp
		for _, arg := range n.args {
			if v := m.value(arg); v == nil {
				result = nil
			} else if v == (n.op == orOp) {
				return v
			}
		}
		return result
	case caseOp:
		for i := 0; i < len(n.args); i += 2 {
			if i+1 == len(n.args) || m.value(n.args[i]) == true {
				return m.value(n.args[min(i+1, len(n.args)-1)])
			}
		}
		return nil
	case coalesceOp:
		for _, arg := range n.args {
			if v := m.value(arg); v != nil {
				return v
			}
		}
		return nil
	}
	args := make([]any, len(n.args))
	for i, arg := range n.args {
		args[i] = m.value(arg)
	}
	return modelOperation(n, args)
}

func modelOperation(n *node, args []any) any {
	hasNull := slices.Contains(args, nil)
	switch {
	case n.op == isNullOp:
		return hasNull
	case n.op == nullSafeOp && hasNull:
		return args[0] == args[1]
	case n.op == callOp && slices.Contains([]string{"least", "greatest", "concat_ws"}, n.function.name):
		return modelOverNulls(n.function.name, args)
	case hasNull:
		return nil
	}
	switch n.op {
	case notOp:
		return !args[0].(bool)
	case nullSafeOp:
		return modelOrder(n, args) == 0
	case compareOp:
		return n.want.admits(modelOrder(n, args))
	case inOp:
		if found := slices.ContainsFunc(n.set.members, func(v any) bool { return areEqual(v, args[0]) }); found || !n.set.hasNull {
			return found
		}
		return nil
	case matchOp:
		return modelMatch(n.operator, args[0].(string), args[1].(string))
	case castOp:
		v, err := castValue(args[0], n.args[0].typ, n.typ)
		if err != nil && n.mode == tryCast {
			return nil
		}
		return orFail(v, err)
	case arithmeticOp:
		return modelArithmetic(n, args)
	}
	return modelCall(n, args)
}

func rational(t schema.Type, v any) *big.Rat {
	return new(big.Rat).SetFrac(values.BigInt(digitsOf(v)), values.BigInt(decimal.PowerOfTen(t.Scale)))
}

// exactly rounds half up.
func exactly(t schema.Type, x *big.Rat) any {
	if isDatetime(t) {
		t = map[int]schema.Type{4: intType, 8: longType}[widths[t.Kind]]
	}
	return orFail(values.Parse(t, x.FloatString(int(t.Scale))))
}

func modelOrder(n *node, args []any) int {
	if n.args[0].typ.Kind == schema.Decimal {
		return rational(n.args[0].typ, args[0]).Cmp(rational(n.args[1].typ, args[1]))
	}
	return values.Compare(args[0], args[1])
}

func modelMatch(operator, s, pattern string) bool {
	switch operator {
	case "startswith":
		return strings.HasPrefix(s, pattern)
	case "endswith":
		return strings.HasSuffix(s, pattern)
	case "contains":
		return strings.Contains(s, pattern)
	case "ILIKE":
		s, pattern = strings.ToLower(s), strings.ToLower(pattern)
	}
	return must(compileLike(pattern, `\`)).matches(s)
}

func inPrecisionOf(t schema.Type, x float64) float64 {
	if t.Kind == schema.Float {
		return float64(float32(x))
	}
	return x
}

func modelArithmetic(n *node, args []any) any {
	if divides(n.operator) && signOf(args[1]) == 0 {
		panic(errModel)
	}
	if x, ok := args[0].(float64); ok {
		y := args[1].(float64)
		return inPrecisionOf(n.typ, map[string]float64{"+": x + y, "-": x - y, "*": x * y, "/": x / y, "%": math.Mod(x, y)}[n.operator])
	}
	if isBitwise(n.operator) {
		x, y := args[0].(int64), args[1].(int64)
		return map[string]int64{"&": x & y, "|": x | y, "^": x ^ y}[n.operator]
	}
	x, y, z := rational(n.args[0].typ, args[0]), rational(n.args[1].typ, args[1]), new(big.Rat)
	switch n.operator {
	case "+":
		z.Add(x, y)
	case "-":
		z.Sub(x, y)
	case "*":
		z.Mul(x, y)
	case "/":
		z.Quo(x, y)
	default:
		z.Quo(x, y)
		if z.SetInt(new(big.Int).Quo(z.Num(), z.Denom())); n.operator == "%" {
			z.Sub(x, z.Mul(z, y))
		}
	}
	return exactly(n.typ, z)
}

func modelOverNulls(name string, args []any) any {
	present := slices.DeleteFunc(slices.Clone(args), func(v any) bool { return v == nil })
	switch {
	case len(present) == 0, name == "concat_ws" && args[0] == nil:
		return nil
	case name == "least":
		return slices.MinFunc(present, values.Compare)
	case name == "greatest":
		return slices.MaxFunc(present, values.Compare)
	}
	return strings.Join(unboxAll[string](present[1:]), args[0].(string))
}

var modelDateParts = map[string]func(time.Time) int{
	"year": time.Time.Year, "quarter": quarter, "day": time.Time.Day, "dayofyear": time.Time.YearDay, "weekday": weekday,
	"month":      func(t time.Time) int { return int(t.Month()) },
	"dayofweek":  func(t time.Time) int { return int(t.Weekday()) + 1 },
	"weekofyear": func(t time.Time) int { _, week := t.ISOWeek(); return week },
	"hour":       time.Time.Hour, "minute": time.Time.Minute, "second": time.Time.Second,
}

func modelCall(n *node, args []any) any {
	name, from := n.function.name, n.args[0].typ
	switch {
	case from.Kind == schema.Date:
		return int64(modelDateParts[name](values.Midnight(args[0].(int64))))
	case isTimestamp(from):
		return int64(modelDateParts[name](timeOf(args[0].(int64))))
	case isText(from):
		return modelTextCall(name, args)
	}
	mode := map[string]decimal.Rounding{"bround": decimal.HalfEven, "floor": decimal.Floor, "ceil": decimal.Ceiling}[name]
	digits := int64(0)
	if len(args) == 2 {
		digits = args[1].(int64)
	}
	if x, ok := args[0].(float64); ok {
		if f := map[string]func(float64) float64{"abs": math.Abs, "floor": math.Floor, "ceil": math.Ceil}[name]; f != nil {
			return f(x)
		}
		return roundFloat(x, int32(digits), mode, n.typ)
	}
	switch x := rational(from, args[0]); name {
	case "abs":
		return exactly(n.typ, x.Abs(x))
	case "negative":
		return exactly(n.typ, x.Neg(x))
	}
	rounded := decimal.RescaleBig(values.BigInt(digitsOf(args[0])), from.Scale, int32(digits), mode)
	x, _ := new(big.Rat).SetString(fmt.Sprintf("%ve%d", rounded, -digits))
	return exactly(n.typ, x)
}

func modelTextCall(name string, args []any) any {
	s := args[0].(string)
	switch letters := []rune(s); name {
	case "length":
		return int64(len(letters))
	case "octet_length":
		return int64(len(s))
	case "concat":
		return strings.Join(unboxAll[string](args), "")
	case "substring":
		start, size := args[1].(int64), int64(len(letters))
		if start < 0 {
			start += size + 1
		} else if start == 0 {
			start++
		}
		var kept []rune
		for i, letter := range letters {
			if position := int64(i + 1); position >= start && position < start+args[2].(int64) {
				kept = append(kept, letter)
			}
		}
		return string(kept)
	}
	return map[string]string{
		"upper": strings.ToUpper(s), "lower": strings.ToLower(s), "reverse": reverse(s),
		"trim": strings.Trim(s, " "), "ltrim": strings.TrimLeft(s, " "), "rtrim": strings.TrimRight(s, " "),
	}[name]
}
