package meta

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/sql/syntax"
)

// TransformKey marks a generated column that exists only to partition by. It holds the transform, as in day(ts).
const TransformKey = "delta-go.partitionTransform"

// maxTransformNumber keeps the sum of two remainders within an INT.
const maxTransformNumber = 1 << 30

// transformFunctions has the function for each of its spellings.
var transformFunctions = map[string]string{
	"year": "year", "years": "year", "month": "month", "months": "month", "day": "day", "days": "day", "hour": "hour", "hours": "hour",
	"bucket": "bucket", "truncate": "truncate",
}

// transform is a function of one column to partition by.
type transform struct {
	function string
	// number counts the buckets, or is the width to truncate to.
	number int64
	source []string
}

// transformEnd returns where the transform ends that a text starts with, or 0 if it starts with none.
func transformEnd(text string) int {
	name := syntax.Next(text, 0)
	t := syntax.Next(text, name.End)
	if name.Kind != syntax.Word || transformFunctions[strings.ToLower(name.Text)] == "" || !t.Is("(") {
		return 0
	}
	for t.Kind != syntax.End && !t.Is(")") {
		t = syntax.Next(text, t.End)
	}
	return t.End
}

func parseTransform(text string) (t transform, _ error) {
	call, err := expr.ParseStrictly(text)
	if err != nil {
		return t, err
	}
	t.function = transformFunctions[call.Function()]
	wanted, numbers := 0, 0
	if t.function == "bucket" || t.function == "truncate" {
		wanted = 1
	}
	for _, arg := range call.Args() {
		if n, isNumber := arg.Integer(); isNumber {
			t.number, numbers = n, numbers+1
		} else {
			t.source = arg.Name()
		}
	}
	switch {
	case t.function == "" || t.source == nil || numbers != wanted || len(call.Args()) != wanted+1:
		return t, errors.New("write year(c), month(c), day(c), hour(c), bucket(n, c) or truncate(n, c), for a column c and a whole number n")
	case wanted > 0 && (t.number < 1 || t.number > maxTransformNumber):
		return t, fmt.Errorf("its number must be from 1 to %d", maxTransformNumber)
	}
	return t, nil
}

func (t transform) String() string {
	if t.number > 0 {
		return fmt.Sprintf("%s(%d, %s)", t.function, t.number, PathName(t.source))
	}
	return fmt.Sprintf("%s(%s)", t.function, PathName(t.source))
}

// column returns the generated column that a transform of one of some columns stands for.
func (t transform) column(columns schema.Schema) (schema.Field, error) {
	path, err := Resolve(columns, t.source)
	if err != nil {
		return schema.Field{}, err
	}
	t.source = schema.Schema(path).Names()
	text, err := t.expression(path[len(path)-1].Type)
	if err != nil {
		return schema.Field{}, err
	}
	parsed, err := expr.Parse(text)
	if err != nil {
		return schema.Field{}, err
	}
	bound, err := expr.Bind(parsed, expr.Relation{Schema: columns})
	if err != nil {
		return schema.Field{}, err
	}
	name := strings.Join(t.source, "_") + "_" + strings.Replace(t.function, "truncate", "trunc", 1)
	if t.number > 0 {
		name += "_" + strconv.FormatInt(t.number, 10)
	}
	return schema.Field{Name: name, Type: bound.Type(), Nullable: true}.With(GenerationKey, text).With(TransformKey, t.String()), nil
}

// expression is spelt so that delta-rs gets the same values as Spark, wherever it has the functions for that.
func (t transform) expression(source schema.Type) (string, error) {
	column, kind := QuotedPath(t.source), source.Kind
	isInteger := kind == schema.Byte || kind == schema.Short || kind == schema.Integer || kind == schema.Long
	isTime, isText := kind == schema.Timestamp || kind == schema.TimestampNTZ, kind == schema.String && source.Collation == ""
	takes := "a TIMESTAMP, a TIMESTAMP_NTZ or a DATE"
	switch t.function {
	case "bucket":
		switch takes = "a top-level column of integers, decimals, dates, bytes or strings without a collation"; {
		case len(t.source) > 1:
		case isInteger:
			// A multiplicative hash modulo a prime, which cannot overflow.
			return fmt.Sprintf("CAST(abs(CAST(%s AS BIGINT) %% 2147483647) * 1583458089 %% 2147483647 %% %d AS INT)", column, t.number), nil
		case isText, kind == schema.Binary, kind == schema.Decimal, kind == schema.Date:
			return fmt.Sprintf("pmod(hash(%s), %d)", column, t.number), nil
		}
	case "truncate":
		if takes = "an integer, or a string without a collation"; isInteger {
			return fmt.Sprintf("%[1]s - (%[1]s %% %[2]d + %[2]d) %% %[2]d", column, t.number), nil
		} else if isText {
			return fmt.Sprintf("substring(%s, 1, %d)", column, t.number), nil
		}
	// The casts also keep Spark from pruning by the column, which it would do in the
	// reader's time zone, and so miss rows that were written in another.
	case "hour":
		if takes = "a TIMESTAMP or a TIMESTAMP_NTZ"; isTime {
			return fmt.Sprintf("CAST(date_trunc('HOUR', %s) AS %s)", column, source), nil
		}
	default:
		if isTime || kind == schema.Date {
			return fmt.Sprintf("CAST(date_trunc('%s', %s) AS DATE)", strings.ToUpper(t.function), column), nil
		}
	}
	return "", fmt.Errorf("%s is %s, and %s takes %s", PathName(t.source), source, t.function, takes)
}
