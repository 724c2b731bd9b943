// Package conformance runs a directory of tables with known answers through the
// public library. The directory lists its cases in cases.jsonl, or has the
// layout of Delta Acceptance Testing; docs/reference/conformance.md describes both.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/testkit/cases"
)

// Result is the outcome of one case.
type Result struct {
	// Name is the table and what was asked of it.
	Name     string
	Features []string
	// Err says why the case failed, and is nil if it passed.
	Err error
}

// Run runs every case in a directory, and writes nothing to it. A case that
// fails is a Result; an error means that the cases could not be run. The tables
// are trusted to name files anywhere on the local disk.
func Run(ctx context.Context, dir string) ([]Result, error) {
	all, err := cases.Load(dir)
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(all))
	for i, c := range all {
		results[i] = Result{Name: c.Name, Features: c.Features, Err: judge(ctx, c)}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func judge(ctx context.Context, c cases.Case) (err error) {
	defer errs.Recover(&err)
	err = ask(ctx, c)
	switch want := c.Expect.Error; {
	case want == "":
		return err
	case err == nil:
		return fmt.Errorf("the table was read, want the refusal %s", want)
	case refusal(err) != want:
		return fmt.Errorf("want the refusal %s, got: %w", want, err)
	}
	return nil
}

// dataError is a failure to read rows after the log was read.
type dataError struct{ error }

func (e dataError) Unwrap() error { return e.error }

func refusal(err error) string {
	switch {
	case errors.As(err, new(dataError)) && errors.Is(err, fs.ErrNotExist):
		return cases.MissingData
	case errors.Is(err, deltalog.ErrNoTable):
		return cases.NoTable
	case errors.Is(err, deltalog.ErrNoVersion):
		return cases.MissingVersion
	case errors.Is(err, deltalog.ErrCorrupt):
		return cases.CorruptLog
	case errors.Is(err, deltalog.ErrUnsupported):
		return cases.UnsupportedFeature
	}
	return ""
}

func ask(ctx context.Context, c cases.Case) (err error) {
	table, err := deltalog.Open(ctx, c.Table, &deltalog.Options{Logger: slog.New(slog.DiscardHandler), AllowedLocations: []string{"/"}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, table.Close()) }()
	if c.Changes != nil {
		rows, err := changes.Read(ctx, table, changes.Range{From: changes.Version(c.Changes.From), To: changes.Version(c.Changes.To)}, nil)
		if err != nil {
			return err
		}
		return checkRows(ctx, c, rows)
	}
	var snapshot *deltalog.Snapshot
	if c.Version == nil {
		snapshot, err = table.Latest(ctx)
	} else {
		snapshot, err = table.AtVersion(ctx, *c.Version)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(checkDefinition(c.Expect, snapshot), checkFiles(ctx, c.Expect, snapshot)); err != nil {
		return err
	}
	if c.Expect.Data == "" && c.Expect.Error != cases.MissingData {
		return nil
	}
	rows, err := snapshot.Scan(ctx, nil)
	if err != nil {
		return err
	}
	if err := checkRows(ctx, c, rows); err != nil || c.Expect.Rows == nil {
		return err
	}
	count, err := snapshot.Count(ctx, deltalog.Expr{})
	if err == nil && count != *c.Expect.Rows {
		err = fmt.Errorf("%d rows are counted, want %d", count, *c.Expect.Rows)
	}
	return err
}

func checkDefinition(want cases.Expect, snapshot *deltalog.Snapshot) error {
	protocol, properties := snapshot.Protocol(), snapshot.Metadata().Configuration
	switch {
	case want.MinReaderVersion != 0 && protocol.MinReaderVersion != want.MinReaderVersion:
		return fmt.Errorf("the reader version is %d, want %d", protocol.MinReaderVersion, want.MinReaderVersion)
	case want.MinWriterVersion != 0 && protocol.MinWriterVersion != want.MinWriterVersion:
		return fmt.Errorf("the writer version is %d, want %d", protocol.MinWriterVersion, want.MinWriterVersion)
	case want.Properties != nil && !maps.Equal(properties, want.Properties):
		return fmt.Errorf("the properties are %v, want %v", properties, want.Properties)
	}
	return nil
}

func checkFiles(ctx context.Context, want cases.Expect, snapshot *deltalog.Snapshot) error {
	totals, err := snapshot.Totals(ctx)
	if err != nil {
		return err
	}
	var paths []string
	for add, err := range snapshot.Files(ctx, deltalog.Expr{}) {
		if err != nil {
			return err
		}
		paths = append(paths, add.Path)
	}
	return want.CheckFiles(snapshot.Version(), totals.Files, paths)
}

func checkRows(ctx context.Context, c cases.Case, rows *deltalog.Scanner) error {
	defer rows.Release()
	if c.Expect.Error == "" {
		return c.CheckRows(ctx, rows)
	}
	for rows.Next() {
	}
	if err := rows.Err(); err != nil {
		return dataError{err}
	}
	return nil
}
