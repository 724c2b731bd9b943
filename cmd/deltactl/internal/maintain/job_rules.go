package maintain

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/check"
	"github.com/delta/delta/internal/table/property"
)

// noOtherTable also keeps rules from the rest of the lake, which whoever wrote them may not be allowed to read.
func noOtherTable(context.Context, string) (*deltalog.Options, error) {
	return nil, errors.New("the rules of a policy may read only current and previous")
}

func (e *exam) needsRules(context.Context) (*need, error) {
	text := e.asked.Text(property.PolicyRules)
	if text == "" {
		return nil, nil
	}
	rules, err := check.Parse(text, &check.Options{TableOptions: noOtherTable, MemoryBytes: e.memoryPerJob()})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", property.PolicyRules, err)
	}
	reason := e.timeFor(rulesJob, digest(text), e.interval(property.PolicyRulesEvery))
	if reason == "" {
		return nil, nil
	}
	return &need{reason: reason, gain: 1, setting: digest(text), run: func(ctx context.Context) (string, error) {
		report, err := rules.Check(ctx, e.snapshot())
		if err == nil && !report.Passed {
			err = brokenRules(report)
		}
		return fmt.Sprintf("version %d passes %s", report.Version, output.Count(int64(len(report.Rules)), "rule")), err
	}}, nil
}

// brokenRules leaves out the samples, so that no row gets into a log.
func brokenRules(report check.Report) error {
	var broken []string
	for _, rule := range report.Rules {
		if !rule.Passed {
			broken = append(broken, fmt.Sprintf("%s (%s)", rule.Name, output.Count(rule.Violations, "violation")))
		}
	}
	return fmt.Errorf("version %d fails %s", report.Version, strings.Join(broken, ", "))
}
