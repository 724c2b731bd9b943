package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/statement"
	"github.com/delta/delta/internal/values"
)

// script is the statements of one command, and where their results go.
type script struct {
	*app
	out        *printer
	statements []parse.Statement
	options    *statement.Options
	// printsChanges is false if the output is for a query alone, so that changes are reported on standard error.
	printsChanges bool
	printed       bool
}

func isChange(s parse.Statement) bool {
	_, is := s.(parse.Change)
	return is
}

// newScript refuses statements whose results the output could not keep apart.
func newScript(a *app, out *printer, statements []parse.Statement, options *statement.Options) (*script, error) {
	queries := len(slices.DeleteFunc(slices.Clone(statements), isChange))
	holdsSeveral := !a.writesFile() && (out.Format == output.Table || out.Format == output.JSONL && queries == 0)
	switch {
	case len(statements) == 0:
		return nil, usagef("there is no statement")
	case options.DryRun && slices.ContainsFunc(statements[:len(statements)-1], isChange):
		return nil, usagef("in a dry run, a statement would not see what those before it change: give --dry-run one change at a time")
	case holdsSeveral || len(statements) == 1 || queries == 1:
		return &script{app: a, out: out, statements: statements, options: options, printsChanges: holdsSeveral || queries == 0}, nil
	case queries > 1:
		return nil, usagef("%d statements give rows, and only the table format on standard output keeps those apart: run them one by one, or join them with UNION ALL", queries)
	}
	return nil, usagef("the results of %d changes can only be printed as table or jsonl, and without --output", len(statements))
}

func (s *script) run(ctx context.Context) error {
	for i, current := range s.statements {
		err := s.runOne(ctx, current)
		if s.stdout.closed && slices.ContainsFunc(s.statements[i+1:], isChange) {
			// A reader that has had enough must not keep the other changes from being made, or hide their failure.
			err, s.out.W, s.stdout.closed = nil, io.Discard, false
		}
		if err == nil {
			continue
		}
		if len(s.statements) == 1 || s.stdout.closed {
			return err
		}
		place := fmt.Sprintf("statement %d of %d (%s)", i+1, len(s.statements), statement.Verb(current))
		if slices.ContainsFunc(s.statements[:i], isChange) {
			s.report("the changes before %s have been made", place)
		}
		return fmt.Errorf("%s: %w", place, err)
	}
	return nil
}

func (s *script) runOne(ctx context.Context, current parse.Statement) error {
	result, err := statement.Run(ctx, current, s.options)
	if err != nil {
		return err
	}
	defer result.Close()
	defer result.Rows.Release()
	for _, note := range result.Notes {
		s.report("%s", note)
	}
	switch {
	case !isChange(current):
		return s.print(ctx, current, result)
	case !s.printsChanges:
		s.reportChange(current, result.Rows)
	default:
		// A script that saw a failure would repeat a change that has been made.
		s.out.effect = changesTable
		if err := s.print(context.WithoutCancel(ctx), current, result); err != nil {
			s.out.lost = err
		}
	}
	return nil
}

func (s *script) reportChange(change parse.Statement, rows *deltalog.Scanner) {
	for rows.Next() {
		batch := rows.RecordBatch()
		spell := values.ObjectSpeller(rows.Columns(), batch.Columns())
		for row := range int(batch.NumRows()) {
			s.report("%s: %s", statement.Verb(change), spell(nil, row))
		}
	}
}

func (s *script) print(ctx context.Context, current parse.Statement, result *statement.Result) error {
	if err := checkDistinctNames(s.out.Format, result.Rows.Columns()); err != nil {
		return err
	}
	if s.outputFile != nil {
		limit, err := result.Limit(ctx)
		if err == nil {
			err = s.outputFile.Restrict(limit)
		}
		if err != nil {
			return err
		}
	}
	if s.printed && s.out.Format == output.Table {
		if _, err := fmt.Fprintln(s.out.W); err != nil {
			return err
		}
	}
	s.printed = true
	if _, isPlan := current.(*parse.Explain); isPlan && s.out.Format == output.Table {
		return printLines(s.out.W, result.Rows)
	}
	result.Rows.Retain()
	return printScanner(s.out, result.Rows)
}

// printLines prints a column of text without the layout of a table, which would cut it.
func printLines(w io.Writer, lines *deltalog.Scanner) error {
	for lines.Next() {
		column := lines.RecordBatch().Column(0)
		for row := range column.Len() {
			if _, err := fmt.Fprintln(w, output.Printable(column.ValueStr(row))); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

// checkDistinctNames refuses columns of which a reader of the format would keep only one.
func checkDistinctNames(format output.Format, columns schema.Schema) error {
	if !format.IsJSON() && format != output.Parquet {
		return nil
	}
	seen := map[string]bool{}
	for _, name := range columns.Names() {
		key := name
		if format == output.Parquet {
			key = strings.ToLower(name)
		}
		if seen[key] {
			return fmt.Errorf("two columns are called %s, which %s cannot keep apart: rename one with AS", schema.QuoteName(name), format)
		}
		seen[key] = true
	}
	return nil
}
