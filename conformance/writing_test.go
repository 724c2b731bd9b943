package conformance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/table/meta"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/values"
)

// refusals holds the tables that must not take their own rows, each with the words that say why.
var refusals = map[string]struct {
	reason string
	// filled is a column without which the rows are taken.
	filled string
}{
	// The protocol forbids writing to a table with a writer feature that is not implemented.
	"delta-rs/table_with_liquid_clustering": {reason: `feature "liquid"`},
	// These identity columns do not allow explicit values.
	"delta-rs/issue-2152":          {"GENERATED ALWAYS AS IDENTITY", "ID_D_DATE"},
	"delta-rs/checkpoint-v2-table": {"GENERATED ALWAYS AS IDENTITY", "id"},
	// The column must equal the day of the write.
	"dat/generated_columns": {"generated column creation", "creation"},
}

func TestPublicTablesTakeWrites(t *testing.T) {
	eachReadableCopy(t, func(t *testing.T, name, dir string) {
		table := openCopy(t, dir)
		columns := tt.Latest(t, table).Schema().Names()
		if refusal, refused := refusals[name]; refused {
			version := tt.Latest(t, table).Version()
			tt.Fails(t, appendOwnRows(t, table, columns), refusal.reason)
			if tt.Latest(t, table).Version() != version {
				t.Fatal("a refused append made a version")
			}
			if refusal.filled == "" {
				return
			}
			columns = slices.DeleteFunc(columns, func(name string) bool { return name == refusal.filled })
		}
		tt.OK(t, appendOwnRows(t, table, columns))

		all := int(tt.Must(tt.Latest(t, table).Count(t.Context(), deltalog.Expr{}))(t))
		where, want := someRows(t, tt.Latest(t, table))
		deleted := tt.Must(dml.Delete(t.Context(), table, deltalog.SQL(where), nil))(t)
		if gone := all - len(want); deleted.RowsDeleted != int64(gone) || gone == 0 && all > 0 {
			t.Fatalf("%s deleted %d rows of %d, want %d", where, deleted.RowsDeleted, all, gone)
		}

		version := tt.Must(table.Checkpoint(t.Context()))(t)
		tt.OK(t, table.Close())
		keepOnlyCheckpoint(t, dir, version)
		tt.Holds(t, openCopy(t, dir), want...)
	})
}

// appendOwnRows appends some columns of the first rows and, unless that is refused, checks the result.
func appendOwnRows(t *testing.T, table *deltalog.Table, columns []string) error {
	scan := func(snapshot *deltalog.Snapshot, limit int64) *deltalog.Scanner {
		return tt.Must(snapshot.Scan(t.Context(), &deltalog.ScanOptions{Columns: columns, Limit: limit}))(t)
	}
	const some = 3
	before := tt.Latest(t, table)
	own := scan(before, some)
	defer own.Release()
	if _, err := table.Append(t.Context(), own, nil); err != nil {
		return err
	}
	want := tt.Must(tt.Drain(scan(before, 0)))(t)
	want = append(want, tt.Must(tt.Drain(scan(before, some)))(t)...)
	tt.Same(t, tt.Must(tt.Drain(scan(tt.Latest(t, table), 0)))(t), want...)
	return nil
}

// someRows returns a predicate that matches the first row by one of its values,
// and the rows that it leaves, worked out without it. It prefers one that leaves some.
func someRows(t *testing.T, snapshot *deltalog.Snapshot) (where string, left []string) {
	rows := tt.Must(tt.Drain(tt.Must(snapshot.Scan(t.Context(), nil))(t)))(t)
	for path := range meta.Paths(snapshot.Schema()) {
		name, leaf := meta.PathName(schema.Schema(path).Names()), path[len(path)-1]
		cells := leafValues(t, snapshot, path)
		if len(cells) == 0 {
			break
		}
		matches := func(cell any) bool { return (cell == nil) == (cells[0] == nil) }
		switch kind := leaf.Type.Kind; {
		case cells[0] == nil:
			where = name + " IS NULL"
		case kind >= schema.Byte && kind <= schema.Long || kind == schema.String || kind == schema.Boolean:
			where = deltalog.SQL(name+" = ?", cells[0]).String()
			matches = func(cell any) bool { return cell == cells[0] }
		default:
			where = name + " IS NOT NULL"
		}
		for i, cell := range cells {
			if !matches(cell) {
				left = append(left, rows[i])
			}
		}
		if len(left) > 0 {
			return where, left
		}
	}
	return "true", nil
}

func leafValues(t *testing.T, snapshot *deltalog.Snapshot, path []schema.Field) (cells []any) {
	scanner := tt.Must(snapshot.Scan(t.Context(), &deltalog.ScanOptions{Columns: []string{path[0].Name}}))(t)
	defer scanner.Release()
	for scanner.Next() {
		column := scanner.RecordBatch().Column(0)
		for row := range column.Len() {
			cell := values.At(column, row)
			for i := 1; i < len(path) && cell != nil; i++ {
				cell = cell.([]any)[path[i-1].Type.Fields.Index(path[i].Name)]
			}
			cells = append(cells, cell)
		}
	}
	tt.OK(t, scanner.Err())
	return cells
}

// keepOnlyCheckpoint removes all else from the log that could give a version's state.
func keepOnlyCheckpoint(t *testing.T, dir string, version int64) {
	log := filepath.Join(dir, "_delta_log")
	kept := func(entry os.DirEntry) bool {
		return entry.IsDir() || strings.HasPrefix(entry.Name(), fmt.Sprintf("%020d.checkpoint.", version))
	}
	for _, entry := range slices.DeleteFunc(tt.Must(os.ReadDir(log))(t), kept) {
		tt.OK(t, os.Remove(filepath.Join(log, entry.Name())))
	}
}
