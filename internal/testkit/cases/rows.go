package cases

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// rowSet is rows in a spelling that keeps only the differences that count.
type rowSet struct {
	columns string
	rows    []string
}

// CheckRows reads a stream to its end, and compares it as a multiset with the
// expected data. The stream's own error is returned as it is.
func (c Case) CheckRows(ctx context.Context, stream array.RecordReader) error {
	got, err := c.spell(stream)
	if err != nil {
		return err
	}
	want, err := c.expectedRows(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("reading the expected rows: %w", err)
	case got.columns != want.columns:
		return fmt.Errorf("the columns are (%s), want (%s)", got.columns, want.columns)
	case len(got.rows) != len(want.rows):
		return fmt.Errorf("there are %d rows, want %d", len(got.rows), len(want.rows))
	case c.Expect.Rows != nil && int64(len(got.rows)) != *c.Expect.Rows:
		return fmt.Errorf("there are %d rows, want %d", len(got.rows), *c.Expect.Rows)
	}
	slices.Sort(got.rows)
	slices.Sort(want.rows)
	for i, row := range got.rows {
		if row != want.rows[i] {
			return fmt.Errorf("sorted row %d is (%.500s), want (%.500s)", i+1, row, want.rows[i])
		}
	}
	return nil
}

func (c Case) spell(stream array.RecordReader) (set rowSet, err error) {
	var compared []int
	var columns []string
	for i, field := range stream.Schema().Fields() {
		// The time of a commit may be that of its file, which copying changes.
		if c.Changes == nil || field.Name != "_commit_timestamp" {
			compared, columns = append(compared, i), append(columns, spellField(field))
		}
	}
	set.columns = strings.Join(columns, ", ")
	cells := make([]string, len(compared))
	for stream.Next() {
		batch := stream.RecordBatch()
		for row := range int(batch.NumRows()) {
			for i, column := range compared {
				cells[i] = spellValue(batch.Column(column), row)
			}
			set.rows = append(set.rows, strings.Join(cells, ", "))
		}
	}
	return set, stream.Err()
}

func (c Case) expectedRows(ctx context.Context) (all rowSet, err error) {
	paths, err := parquetFiles(c.Expect.Data)
	if err != nil {
		return rowSet{}, err
	}
	for i, path := range paths {
		part, err := c.readParquet(ctx, path)
		if err != nil {
			return rowSet{}, fmt.Errorf("%s: %w", path, err)
		}
		if i > 0 && part.columns != all.columns {
			return rowSet{}, fmt.Errorf("%s has other columns than %s", path, paths[0])
		}
		all = rowSet{part.columns, append(all.rows, part.rows...)}
	}
	return all, nil
}

func parquetFiles(path string) (paths []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".parquet") && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(path, name))
		}
	}
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s holds no Parquet file", path)
	}
	return paths, err
}

func (c Case) readParquet(ctx context.Context, path string) (rowSet, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return rowSet{}, err
	}
	table, err := pqarrow.ReadTable(ctx, bytes.NewReader(content), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return rowSet{}, err
	}
	return c.spell(array.NewTableReader(table, 0))
}
