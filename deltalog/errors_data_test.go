package deltalog_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// isOnly checks that an error is of one kind, or if that is nil of none.
func isOnly(t *testing.T, what string, err, kind error) {
	t.Helper()
	tt.Fails(t, err)
	for _, other := range []error{deltalog.ErrSchemaMismatch, deltalog.ErrDamagedFile, deltalog.ErrCorrupt, deltalog.ErrConstraint, fs.ErrNotExist} {
		if is := errors.Is(err, other); is != errors.Is(kind, other) {
			t.Errorf("%s: errors.Is(%q, %q) is %t", what, err, other, is)
		}
	}
}

func TestRowsThatDoNotFitAreASchemaMismatchInEveryWrite(t *testing.T) {
	ctx, table := t.Context(), tt.Create(t, logstore.Memory(), "id INT, n INT NOT NULL")
	tt.Append(t, table, "1,1")
	appender := ingest.New(table, nil)
	defer func() { tt.OK(t, appender.Close(ctx)) }()
	for name, write := range map[string]func(array.RecordReader) error{
		"append":    func(r array.RecordReader) error { _, err := table.Append(ctx, r, nil); return err },
		"overwrite": func(r array.RecordReader) error { _, err := table.Overwrite(ctx, r, nil); return err },
		"upsert":    func(r array.RecordReader) error { _, err := dml.Upsert(ctx, table, r, []string{"id"}, nil); return err },
		"ingest": func(r array.RecordReader) error {
			r.Next()
			_, err := appender.Append(ctx, r.RecordBatch(), nil)
			return err
		},
	} {
		isOnly(t, name, write(tt.Rows(t, "id INT, n INT, more INT", "1,2,3")), deltalog.ErrSchemaMismatch)
		isOnly(t, name, write(tt.Rows(t, "id INT, n ARRAY<INT>", "1,[2]")), deltalog.ErrSchemaMismatch)
		isOnly(t, name, write(tt.Rows(t, "id INT, n BIGINT", "1,3000000000")), deltalog.ErrSchemaMismatch)
		isOnly(t, name, write(tt.Rows(t, "id INT, n INT", "1,null")), deltalog.ErrConstraint)
	}
	tt.Holds(t, table, "1,1")
}

func scanInto[T any](t *testing.T, table *deltalog.Table) error {
	_, err := parallel.Collect(rows.Scan[T](t.Context(), tt.Latest(t, table), nil))
	return err
}

func TestAStructThatDoesNotFitIsASchemaMismatch(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "n BIGINT")
	tt.Append(t, table, "300", "null")
	_, err := rows.Append(t.Context(), table, []struct{ N uint64 }{{1 << 63}}, nil)
	isOnly(t, "too large to store", err, deltalog.ErrSchemaMismatch)
	isOnly(t, "no such column", scanInto[struct{ Other int }](t, table), deltalog.ErrSchemaMismatch)
	isOnly(t, "another type", scanInto[struct{ N *string }](t, table), deltalog.ErrSchemaMismatch)
	isOnly(t, "too narrow", scanInto[struct{ N *int8 }](t, table), deltalog.ErrSchemaMismatch)
	isOnly(t, "no room for null", scanInto[struct{ N int64 }](t, table), deltalog.ErrSchemaMismatch)
	isOnly(t, "no row type at all", scanInto[struct{ N chan int }](t, table), nil)
}

func scanAll(t *testing.T, table *deltalog.Table) error {
	_, err := tt.Drain(tt.Must(tt.Latest(t, table).Scan(t.Context(), nil))(t))
	return err
}

func TestADamagedFileIsToldFromAMissingOne(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT", "delta.enableDeletionVectors=true", "delta.enableChangeDataFeed=true")
	tt.Append(t, table, tt.Numbers(0, 100)...)
	deleted := tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 7"), nil))(t)
	readRows := func() error { return scanAll(t, table) }
	readChanges := func() error {
		_, err := tt.Drain(tt.Must(changes.Read(t.Context(), table, changes.Range{From: changes.Version(deleted.Version)}, nil))(t))
		return err
	}
	for name, read := range map[string]func() error{
		tt.Files(t, store)[0].Path:                readRows,
		tt.Names(t, store, "deletion_vector_")[0]: readRows,
		tt.Names(t, store, "_change_data/")[0]:    readChanges,
	} {
		whole := string(tt.Must(logstore.ReadAll(t.Context(), store, name))(t))
		for _, content := range []string{"", whole[:len(whole)-1], whole[:5] + strings.Repeat("\xff", 20) + whole[25:]} {
			tt.Put(t, store, name, content)
			isOnly(t, name, read(), deltalog.ErrDamagedFile)
			tt.Fails(t, read(), name)
		}
		tt.OK(t, store.Delete(t.Context(), name))
		isOnly(t, name, read(), fs.ErrNotExist)
		tt.Put(t, store, name, whole)
	}
}

func TestAFailureOfTheStoreIsNoDamage(t *testing.T) {
	inner := logstore.Memory()
	table := tt.Create(t, inner, "id BIGINT", "delta.enableDeletionVectors=true", "delta.parquet.compression.codec=uncompressed")
	// The file is too large to be read whole, so its footer and its pages take a request each.
	items := make([]struct{ ID int64 }, 150_000)
	for i := range items {
		items[i].ID = int64(i)
	}
	tt.Must(rows.Append(t.Context(), table, items, nil))(t)
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 7"), nil))(t)
	refused := errors.New("the request was refused")
	for part, isHit := range map[string]func(name string, offset int64) bool{
		"footer": func(name string, _ int64) bool { return strings.HasPrefix(name, "part-") },
		"pages":  func(name string, offset int64) bool { return strings.HasPrefix(name, "part-") && offset < 100 },
		"vector": func(name string, _ int64) bool { return strings.HasSuffix(name, ".bin") },
	} {
		for fault, answer := range map[string]func() (io.ReadCloser, error){
			"hangs up":   func() (io.ReadCloser, error) { return nil, fmt.Errorf("%w: %w", refused, io.EOF) },
			"breaks off": func() (io.ReadCloser, error) { return io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF)), nil },
			"panics":     func() (io.ReadCloser, error) { panic("a bug in the store") },
		} {
			store := &tt.Hooked{Store: inner, OnGet: func(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
				if isHit(name, offset) {
					return answer()
				}
				return inner.Get(ctx, name, offset, length)
			}}
			err := scanAll(t, tt.Open(t, store))
			if isOnly(t, "at the "+part+" it "+fault, err, nil); fault == "hangs up" && !errors.Is(err, refused) {
				t.Errorf("%q has lost its cause", err)
			}
		}
	}
}

func TestADamagedCheckpointIsNoDamagedDataFile(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT")
	tt.Append(t, table, "1")
	tt.Must(table.Checkpoint(t.Context()))(t)
	tt.OK(t, table.Close())
	tt.Put(t, store, tt.Names(t, store, ".checkpoint.")[0], "this is not a Parquet file")
	tt.OK(t, store.Delete(t.Context(), append(tt.Names(t, store, ".crc"), tt.Names(t, store, "0.json")...)...))
	_, err := tt.Open(t, store).Latest(t.Context())
	isOnly(t, "checkpoint", err, deltalog.ErrCorrupt)
}
