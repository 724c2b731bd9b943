// Package tabletest helps tests to make tables, and to write and read rows as JSON.
package tabletest

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
)

// OK ends the test if there is an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must returns a function that gives the value, or ends the test: Must(f())(t).
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		OK(t, err)
		return value
	}
}

// Fails ends the test unless there is an error that says each of the words.
func Fails(t testing.TB, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one that says %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("error %q does not say %q", err, word)
		}
	}
}

// Schema parses columns such as "id BIGINT, name STRING".
func Schema(t testing.TB, ddl string) schema.Schema {
	t.Helper()
	return Must(schema.Parse(ddl))(t)
}

// Open opens the table in a store, and closes it when the test ends.
func Open(t testing.TB, store logstore.Store) *deltalog.Table {
	t.Helper()
	return closing(t, Must(deltalog.Open(t.Context(), "", options(t, store)))(t))
}

// Create makes a table in a store. A setting is a property as "key=value", or
// else the name of a partition column.
func Create(t testing.TB, store logstore.Store, ddl string, settings ...string) *deltalog.Table {
	t.Helper()
	definition := deltalog.Definition{Schema: Schema(t, ddl), Properties: map[string]string{}}
	for _, setting := range settings {
		if key, value, isProperty := strings.Cut(setting, "="); isProperty {
			definition.Properties[key] = value
		} else {
			definition.PartitionBy = append(definition.PartitionBy, setting)
		}
	}
	return closing(t, Must(deltalog.Create(t.Context(), "", definition, options(t, store)))(t))
}

func options(t testing.TB, store logstore.Store) *deltalog.Options {
	return &deltalog.Options{Store: store, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
}

func closing(t testing.TB, table *deltalog.Table) *deltalog.Table {
	t.Cleanup(func() { OK(t, table.Close()) })
	return table
}

// Rows returns one batch. Each row is its values in JSON with commas between,
// such as `1,"a",null`.
func Rows(t testing.TB, ddl string, rows ...string) array.RecordReader {
	t.Helper()
	return RowsOf(t, Schema(t, ddl), rows...)
}

// RowsOf is Rows for a parsed schema.
func RowsOf(t testing.TB, columns schema.Schema, rows ...string) array.RecordReader {
	t.Helper()
	cells := make([][]any, len(columns))
	for _, row := range rows {
		texts := splitRow(t, row)
		if len(texts) != len(columns) {
			t.Fatalf("row %s does not have %d values", row, len(columns))
		}
		for i, text := range texts {
			cells[i] = append(cells[i], Must(values.ParseJSON(columns[i].Type, text))(t))
		}
	}
	arrays := make([]arrow.Array, len(columns))
	for i, column := range columns {
		arrays[i] = values.Array(column.Type, cells[i]...)
	}
	batch := array.NewRecordBatch(columns.Arrow(), arrays, int64(len(rows)))
	return Must(array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch}))(t)
}

// Append commits rows that have all of the table's columns.
func Append(t testing.TB, table *deltalog.Table, rows ...string) deltalog.Commit {
	t.Helper()
	return Must(table.Append(t.Context(), RowsOf(t, Latest(t, table).Schema(), rows...), nil))(t)
}

// Latest returns the table's newest snapshot.
func Latest(t testing.TB, table *deltalog.Table) *deltalog.Snapshot {
	t.Helper()
	return Must(table.Latest(t.Context()))(t)
}

// Drain returns the rows of a scanner in its order, spelt as Rows takes them.
func Drain(scanner *deltalog.Scanner) (rows []string, err error) {
	defer scanner.Release()
	for scanner.Next() {
		rows = append(rows, Spell(scanner.Columns(), scanner.RecordBatch())...)
	}
	return rows, scanner.Err()
}

// Spell returns the rows of a batch as Rows takes them.
func Spell(columns schema.Schema, batch arrow.RecordBatch) (rows []string) {
	for row := range int(batch.NumRows()) {
		cells := make([][]byte, len(columns))
		for i, column := range columns {
			cells[i] = values.AppendJSON(nil, column.Type, values.At(batch.Column(i), row))
		}
		rows = append(rows, string(bytes.Join(cells, []byte{','})))
	}
	return rows
}

// Read returns the rows of a snapshot that match a predicate, sorted as text.
func Read(t testing.TB, snapshot *deltalog.Snapshot, where string) []string {
	t.Helper()
	rows := Must(Drain(Must(snapshot.Scan(t.Context(), &deltalog.ScanOptions{Where: deltalog.SQL(where)}))(t)))(t)
	slices.Sort(rows)
	return rows
}

// Same ends the test unless the rows are those wanted, in any order.
func Same(t testing.TB, got []string, want ...string) {
	t.Helper()
	if got, want := slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Fatalf("got %d rows: %.2000s\nwant %d rows: %.2000s", len(got), strings.Join(got, " | "), len(want), strings.Join(want, " | "))
	}
}

// Holds ends the test unless the table's newest version has exactly these rows.
func Holds(t testing.TB, table *deltalog.Table, want ...string) {
	t.Helper()
	Same(t, Read(t, Latest(t, table), ""), want...)
}

// Numbers returns the rows "from" to "to", without the last.
func Numbers(from, to int) (rows []string) {
	for n := from; n < to; n++ {
		rows = append(rows, fmt.Sprint(n))
	}
	return rows
}

// Names returns the sorted names of a store's files that contain a text.
func Names(t testing.TB, store logstore.Store, containing string) (names []string) {
	t.Helper()
	for object, err := range store.List(t.Context(), logstore.ListOptions{Recursive: true}) {
		if OK(t, err); strings.Contains(object.Name, containing) {
			names = append(names, object.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Actions returns what a version's commit holds.
func Actions(t testing.TB, store logstore.Store, version int64) []actions.Action {
	t.Helper()
	return Must(actions.Decode(Must(logstore.ReadAll(t.Context(), store, logfile.CommitName(version)))(t)))(t)
}

// Put writes a file, as another engine or an accident might.
func Put(t testing.TB, store logstore.Store, name string, lines ...string) {
	t.Helper()
	OK(t, store.Put(t.Context(), name, strings.NewReader(strings.Join(lines, "\n"))))
}
