package check

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/statement"
	"github.com/delta/delta/internal/values"
)

const (
	maxSamples = 5
	// shownCharacters bounds a sample in text for people.
	shownCharacters = 300
)

// Report says how a version fared.
type Report struct {
	Version int64     `json:"version"`
	Passed  bool      `json:"passed"`
	Rules   []Outcome `json:"rules"`
}

// Outcome is that of one rule.
type Outcome struct {
	Name string `json:"name"`
	// Text is what follows the name.
	Text   string `json:"text"`
	Passed bool   `json:"passed"`
	// Violations counts the rows or keys that break it. A rule on the whole table has at most one.
	Violations int64 `json:"numViolations"`
	// Samples holds up to five of them as JSON objects. For a rule on the whole table, that has its figures.
	Samples []json.RawMessage `json:"samples"`
}

func judge(ctx context.Context, audit *statement.Audit, rule parse.Rule) (Outcome, error) {
	columns, violations, err := audit.Violations(ctx, rule)
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Name: rule.Name, Text: rule.Text, Samples: []json.RawMessage{}}
	for rows, err := range violations {
		if err != nil {
			return Outcome{}, err
		}
		for row := 0; row < rows.Len && len(outcome.Samples) < maxSamples; row++ {
			cells := make([]any, len(columns))
			for i, column := range rows.Columns {
				cells[i] = values.At(column, row)
			}
			outcome.Samples = append(outcome.Samples, values.AppendJSON(nil, schema.Type{Kind: schema.Struct, Fields: columns}, cells))
		}
		outcome.Violations += int64(rows.Len)
		rows.Lease.End()
	}
	outcome.Passed = outcome.Violations == 0
	return outcome, nil
}

// String lists the rules that fail, with their samples, for people.
func (r Report) String() string {
	var details strings.Builder
	failed := 0
	for _, rule := range r.Rules {
		if rule.Passed {
			continue
		}
		failed++
		fmt.Fprintf(&details, "\n%s: %s", rule.Name, strings.Join(strings.Fields(rule.Text), " "))
		for _, sample := range rule.Samples {
			fmt.Fprintf(&details, "\n  %.*s", shownCharacters, string(sample))
		}
		if more := rule.Violations - int64(len(rule.Samples)); more > 0 {
			fmt.Fprintf(&details, "\n  and %d more", more)
		}
	}
	if failed == 0 {
		return fmt.Sprintf("Rules that version %d passes: all %d.", r.Version, len(r.Rules))
	}
	return fmt.Sprintf("Rules that version %d fails: %d of %d.%s", r.Version, failed, len(r.Rules), details.String())
}

// Error is that of a write which a gate has refused. It is a deltalog.ErrConstraint.
type Error struct{ Report Report }

func (e *Error) Error() string {
	_, details, _ := strings.Cut(e.Report.String(), "\n")
	return "nothing is committed, as the table would then fail these rules:\n" + details
}

// Unwrap returns deltalog.ErrConstraint.
func (e *Error) Unwrap() error { return errs.ErrConstraint }
