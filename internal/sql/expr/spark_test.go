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

// differences has our answer where it is not Spark's. The docs list each kind.
var differences = map[string]string{}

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
	if e.CheckGenerating(sample.Schema) == nil && !strings.Contains(bound.Type().String(), schema.Variant.String()) {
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
