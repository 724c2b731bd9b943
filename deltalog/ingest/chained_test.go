package ingest_test

import (
	"errors"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestAChainedBatchLandsOnlyAfterTheOneBeforeIt(t *testing.T) {
	run(t, &ingest.Options{Chained: true}, nil, func(f *fixture) {
		send := func(id deltalog.BatchID, row string) error {
			_, err := f.appender.Append(f.Context(), f.batch(ids, row), &ingest.BatchOptions{Once: id})
			return err
		}
		if err := send(deltalog.Batch("app", 2).After(1), "2"); !errors.Is(err, ingest.ErrStreamBroken) {
			f.Fatalf("a second batch that comes first gives %v", err)
		}
		tt.Fails(f, send(deltalog.Batch("app", 1), "1"), "comes after")
		tt.OK(f, send(deltalog.Batch("app", 1).After(0), "1"))
		tt.OK(f, send(deltalog.Batch("app", 9).After(1), "9"))
		tt.Holds(f, f.table, "1", "9")
	})
}

func TestRowsThatWereTypedForAnotherSchemaAreRefused(t *testing.T) {
	run(t, nil, nil, func(f *fixture) {
		_, err := f.appender.Append(f.Context(), f.batch(ids, "1"), &ingest.BatchOptions{TypedFor: tt.Schema(f, "id INT")})
		if !errors.Is(err, deltalog.ErrSchemaMismatch) {
			f.Fatalf("got %v", err)
		}
		tt.Must(f.appender.Append(f.Context(), f.batch(ids, "2"), &ingest.BatchOptions{TypedFor: tt.Schema(f, ids)}))(f)
		tt.Holds(f, f.table, "2")
	})
}
