package expr

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

func literal(t schema.Type, v any) *Expr { return &Expr{syntax: literalSyntax, typ: t, value: v} }

func integerLiteral(n int64) *Expr {
	if n == int64(int32(n)) {
		return literal(intType, n)
	}
	return literal(longType, n)
}

var (
	suffixesOfKinds = map[schema.Kind]string{
		schema.Byte: "Y", schema.Short: "S", schema.Long: "L", schema.Float: "F", schema.Double: "D",
	}
	quoteEscaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "\t", `\t`, "\x00", `\u0000`)
)

func numberLiteral(text, suffix string) (*Expr, error) {
	if suffix == "" {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return integerLiteral(n), nil
		}
		if suffix = "BD"; strings.ContainsAny(text, "eE") {
			suffix = "D"
		}
	}
	if suffix == "BD" {
		return decimalLiteral(text)
	}
	for kind, known := range suffixesOfKinds {
		if suffix == known {
			t := schema.Type{Kind: kind}
			v, err := values.Parse(t, text)
			return literal(t, v), err
		}
	}
	return nil, fmt.Errorf("%.24q is not a number's suffix; a name that starts with a digit needs backticks", suffix)
}

// decimalLiteral gives the number the narrowest type that keeps its digits.
func decimalLiteral(text string) (*Expr, error) {
	n, ok := values.ParseNumeral(text)
	if !ok {
		return nil, fmt.Errorf("%.64q is not a valid DECIMAL", text)
	}
	scale := max(n.Scale, 0)
	precision := max(len(n.Digits)+scale-n.Scale, scale, 1)
	if precision > values.MaxPrecision {
		return nil, fmt.Errorf("a decimal has at most %d digits", values.MaxPrecision)
	}
	t := decimalType(int32(precision), int32(scale))
	v, _, _ := n.Decimal(t.Precision, t.Scale)
	return literal(t, v), nil
}

// Literal returns SQL text that has the type t and the value v.
func Literal(t schema.Type, v any) string {
	switch {
	case t.Kind == schema.Void:
		return "NULL"
	case v == nil:
		return castText("NULL", t)
	case !t.Kind.IsScalar():
		return nestedLiteral(t, v)
	case t.Collation != "":
		return castText(Literal(stringType, v), t)
	case t.Kind == schema.String:
		return "'" + quoteEscaper.Replace(v.(string)) + "'"
	case t.Kind == schema.Binary:
		return fmt.Sprintf("X'%X'", v)
	case isDatetime(t):
		return t.String() + " '" + sqlText(t, v) + "'"
	}
	text := string(values.AppendText(nil, t, v))
	if f, ok := v.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return castText("'"+text+"'", t)
	}
	if t.Kind == schema.Decimal {
		natural, err := decimalLiteral(text)
		if t.Scale == 0 {
			text += "BD"
		}
		if err != nil || !natural.typ.Equal(t) {
			return castText(text, t)
		}
	}
	return strings.ToUpper(text) + suffixesOfKinds[t.Kind]
}

func castText(operand string, t schema.Type) string {
	return "CAST(" + operand + " AS " + t.String() + ")"
}

func nestedLiteral(t schema.Type, v any) string {
	var parts []string
	function := strings.ToLower(t.Kind.String())
	switch t.Kind {
	case schema.Variant:
		return "parse_json(" + Literal(stringType, string(values.AppendText(nil, t, v))) + ")"
	case schema.Array:
		for _, element := range v.([]any) {
			parts = append(parts, Literal(*t.Elem, element))
		}
	case schema.Map:
		for _, entry := range v.([]values.Entry) {
			parts = append(parts, Literal(*t.Key, entry.Key), Literal(*t.Elem, entry.Value))
		}
	default:
		function = "named_struct"
		for i, field := range v.([]any) {
			parts = append(parts, Literal(stringType, t.Fields[i].Name), Literal(t.Fields[i].Type, field))
		}
	}
	if len(parts) == 0 {
		return castText(function+"()", t)
	}
	return function + "(" + strings.Join(parts, ", ") + ")"
}
