// Conformance runs a directory of cases and prints how many pass, by feature.
// It exits with 1 if any fails.
package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/delta/delta/conformance"
)

func main() { os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) != 1 || strings.HasPrefix(args[0], "-") {
		_, _ = fmt.Fprintln(stderr, "usage: conformance DIRECTORY\n\nDIRECTORY holds a cases.jsonl, or an unpacked release of Delta Acceptance Testing.")
		return 2
	}
	results, err := conformance.Run(ctx, args[0])
	if err == nil {
		_, err = io.WriteString(stdout, report(results))
	}
	if err != nil {
		_, _ = fmt.Fprintln(stderr, "conformance:", err)
		return 1
	}
	if slices.ContainsFunc(results, func(r conformance.Result) bool { return r.Err != nil }) {
		return 1
	}
	return 0
}

type tally struct{ passed, cases int }

func (t tally) with(result conformance.Result) tally {
	if t.cases++; result.Err == nil {
		t.passed++
	}
	return t
}

func report(results []conformance.Result) string {
	var text strings.Builder
	var total tally
	features, width := map[string]tally{}, len("feature")
	for _, result := range results {
		if result.Err != nil {
			fmt.Fprintf(&text, "FAIL %s: %v\n", result.Name, result.Err)
		}
		total = total.with(result)
		for _, feature := range result.Features {
			features[feature], width = features[feature].with(result), max(width, len(feature))
		}
	}
	line := func(name string, passed, cases any) {
		fmt.Fprintf(&text, "%-*s  %6v  %5v\n", width, name, passed, cases)
	}
	line("feature", "passed", "cases")
	for _, feature := range slices.Sorted(maps.Keys(features)) {
		line(feature, features[feature].passed, features[feature].cases)
	}
	line("total", total.passed, total.cases)
	return text.String()
}
