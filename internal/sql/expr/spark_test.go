package expr

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// sparkCases returns the expressions that Spark has answered, each with its answer.
func sparkCases() (all [][2]string) {
	for line := range strings.Lines(string(must(os.ReadFile("testdata/spark.txt")))) {
		if text, answer, found := strings.Cut(strings.TrimSpace(line), " => "); found {
			all = append(all, [2]string{text, answer})
		}
	}
	return all
}

// differences has our answer where it is not Spark's.
var differences = map[string]string{
	`array_distinct(array(x, double('NaN'), 1.5D))`: `[g] array<double> [1.5, NaN]|[NaN, 1.5]|[-0.0, NaN, 1.5]|[null, NaN, 1.5]`,
	`array_position(ar, 2.0)`:                       `[g] bigint 2|0|NULL|0`,
	`array_append(ar, 1.5)`:                         `array<decimal(11,1)> [1.0, 2.0, 1.5]|[1.5]|NULL|[null, 4.0, 1.5]`,
	`slice(ar, 2, 2147483647)`:                      `[g] array<int> [2]|[]|NULL|[4]`,
	`sequence(-9223372036854775808, 9223372036854775807, 9223372036854775807)`: `[g] array<bigint> [-9223372036854775808, -1, 9223372036854775806]`,
	`format_number(1e23, 1)`:   `[g] string 100,000,000,000,000,000,000,000.0`,
	`s LIKE SOME ('a%', NULL)`: `boolean true|NULL|NULL|NULL`,
	`from_json('{"a": 200, "b": 128, "c": 256}', 'a TINYINT, b TINYINT, c TINYINT')`: `[g] struct<a:tinyint,b:tinyint,c:tinyint> {null, null, null}`,
	`from_json('{"a": 1}', 'a INT', map('mode', 'FAILFAST'))`:                        `error`,
	`to_json(map(DATE '2024-01-31', 1))`:                                             `[g] string {"2024-01-31":1}`,
	`get_json_object('{"a": "\\ud83d"}', '$.a')`:                                     `[g] string ?`,
	`get_json_object('{"a": {"b": 1}}', '$.a. b')`:                                   `[g] string NULL`,
	`coalesce(try_parse_json(s), 'x')`:                                               `error`,
	`transform(NULL, e -> e)`:                                                        `array<void> NULL`,
	`array_union(NULL, ar)`:                                                          `[g] array<int> NULL`,
	`array_append(NULL, 1)`:                                                          `array<int> NULL`,
	`sort_array(ar, NULL)`:                                                           `error`,
	`sequence(DATE '2024-01-01', DATE '2024-03-01', INTERVAL 1 MONTH)`:               `error`,
	`map_concat(mp, NULL)`:                                                           `[g] map<string,int> NULL`,
	`map_contains_key(mp, NULL)`:                                                     `boolean NULL`,
	`levenshtein('a', 'b', NULL)`:                                                    `[g] int NULL`,
	`regexp_count(s, NULL)`:                                                          `error`,
	`regexp_count('apple', s)`:                                                       `error`,
	`str_to_map('a:1', NULL)`:                                                        `error`,
	`format_number(1234.5, '#,###.00')`:                                              `error`,
	`format_number('1234.5', 1)`:                                                     `[g] string 1,234.5`,
	`floor('1.25', 1)`:                                                               `decimal(17,1) 1.2`,
	`floor(x)`:                                                                       `error`,
	`try_add(NULL, NULL)`:                                                            `bigint NULL`,
	`try_add('a', 1)`:                                                                `error`,
	`unix_date(ts)`:                                                                  `int 19753|-1|19753|NULL`,
	`CAST('2024-01-01 12:00:00 Nope' AS DATE)`:                                       `error`,
}

// answerOf has the form of testdata/spark.txt.
func answerOf(e *Expr) (string, error) {
	bound, err := Bind(e, sample)
	if err != nil {
		return "error", err
	}
	a, err := must(Bind(e.As(bound.Type(), stringType), sample)).Eval(sampleColumns, sampleRows)
	if err != nil {
		return "error", err
	}
	cells := make([]string, sampleRows)
	for row := range cells {
		cells[row] = string(values.AppendText(nil, stringType, values.At(a, row)))
	}
	if len(slices.Compact(slices.Clone(cells))) == 1 {
		cells = cells[:1]
	}
	answer := strings.TrimSpace(typeName(bound.Type()) + " " + strings.Join(cells, "|"))
	if e.CheckGenerating(sample.Schema) == nil && bound.Type().Kind != schema.Variant {
		answer = "[g] " + answer
	}
	return answer, nil
}

func TestAnswersAreThoseOfSpark(t *testing.T) {
	for _, c := range sparkCases() {
		text, want := c[0], c[1]
		if ours, differs := differences[text]; differs && ours != want {
			want = ours
		} else if differs {
			t.Errorf("%s does not differ", text)
		}
		e, err := Parse(text)
		if err != nil {
			if want != "error" {
				t.Errorf("%s: %v", text, err)
			}
			continue
		}
		for _, form := range []*Expr{e, must(Parse(e.String()))} {
			if got, err := answerOf(form); got != want || err != nil && strings.Contains(err.Error(), "cannot process") {
				t.Errorf("%s\n got %s, %v\nwant %s", text, got, err, want)
				break
			}
		}
	}
}
