package dml_test

import (
	"context"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestAReaderThatAFailedWriteHasReadIsRefusedByEveryWrite(t *testing.T) {
	ctx, store := t.Context(), logstore.Memory()
	table := tt.Create(t, store, pairs)
	tt.Append(t, table, "1,0")
	denied := tt.Open(t, &tt.Hooked{Store: store, OnCreate: func(context.Context, string, []byte) error { return logstore.ErrRejected }})
	for name, write := range map[string]func(*deltalog.Table, array.RecordReader) error{
		"append": func(to *deltalog.Table, rows array.RecordReader) error {
			_, err := to.Append(ctx, rows, &deltalog.WriteOptions{Once: deltalog.Batch("app", 1)})
			return err
		},
		"overwrite": func(to *deltalog.Table, rows array.RecordReader) error {
			_, err := to.Overwrite(ctx, rows, nil)
			return err
		},
		"upsert": func(to *deltalog.Table, rows array.RecordReader) error {
			_, err := dml.Upsert(ctx, to, rows, []string{"id"}, nil)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, rows := range []array.RecordReader{tt.Rows(t, pairs, "1,1"), tt.Must(tt.Latest(t, table).Scan(ctx, nil))(t)} {
				tt.Fails(t, write(denied, rows), "rejected")
				tt.Fails(t, write(table, rows), "make a new one")
			}
		})
	}
	tt.Holds(t, table, "1,0")
}

func TestAReaderThatAFailedWriteHasNotReadCanBeUsedAgain(t *testing.T) {
	table, rows := tt.Create(t, logstore.Memory(), "id BIGINT"), tt.Rows(t, pairs, "1,2")
	if _, err := table.Append(t.Context(), rows, nil); !errors.Is(err, deltalog.ErrSchemaMismatch) {
		t.Fatal(err)
	}
	tt.Must(table.Append(t.Context(), rows, &deltalog.WriteOptions{MergeSchema: true}))(t)
	tt.Holds(t, table, "1,2")
}
