package conformance_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const compactionName = "_delta_log/00000000000000000001.00000000000000000002.compacted.json"

func TestUnreconciledCompactionGivesWayToItsCommits(t *testing.T) {
	const (
		add    = `{"add":{"path":"a","partitionValues":{},"size":1,"modificationTime":1,"dataChange":true}}`
		remove = `{"remove":{"path":"a","dataChange":true}}`
		first  = `{"txn":{"appId":"app","version":1}}`
		second = `{"txn":{"appId":"app","version":2}}`
	)
	for _, compaction := range [][]string{{remove, add, second}, {add, remove, second}, {remove, second, first}} {
		store := local(t, t.TempDir())
		tt.OK(t, tt.Create(t, store, columns).Close())
		tt.Put(t, store, logfile.CommitName(1), add, first)
		tt.Put(t, store, logfile.CommitName(2), remove, second)
		tt.Put(t, store, logfile.CommitName(3), `{"commitInfo":{}}`)
		tt.Put(t, store, compactionName, compaction...)
		snapshot := tt.Latest(t, tt.Open(t, store))
		for file, err := range snapshot.Files(t.Context(), deltalog.Expr{}) {
			t.Errorf("%v: got %v, %v", compaction, file, err)
		}
		if batch, _ := snapshot.LastBatch("app"); batch != 2 {
			t.Errorf("%v: the last batch is %d", compaction, batch)
		}
	}
}

func TestIntegerWidenedToAnyDecimalThatHoldsIt(t *testing.T) {
	for _, to := range []string{"decimal(4,1)", "decimal(3,1)"} {
		store := local(t, t.TempDir())
		table := tt.Create(t, store, "n TINYINT")
		tt.Append(t, table, "-128", "127")
		tt.OK(t, table.Close())
		features := `["typeWidening-preview"]`
		tt.Put(t, store, logfile.CommitName(2),
			`{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":`+features+`,"writerFeatures":`+features+`}}`,
			`{"metaData":{"id":"`+tt.Latest(t, table).Metadata().ID+`","format":{"provider":"parquet"},"partitionColumns":[],"schemaString":`+
				strconv.Quote(`{"type":"struct","fields":[{"name":"n","type":"`+to+`","nullable":true,`+
					`"metadata":{"delta.typeChanges":[{"fromType":"byte","toType":"`+to+`"}]}}]}`)+`}}`)
		if to == "decimal(4,1)" {
			tt.Holds(t, tt.Open(t, store), "-128.0", "127.0")
		} else if _, err := table.Latest(t.Context()); !errors.Is(err, deltalog.ErrUnsupported) {
			t.Errorf("%s: got %v", to, err)
		}
	}
}

func TestReconciledCompactionStandsForItsCommits(t *testing.T) {
	store := local(t, t.TempDir())
	table := tt.Create(t, store, "n INT")
	tt.Append(t, table, "1")
	tt.Append(t, table, "2")
	tt.OK(t, table.Close())
	var lines []string
	for _, name := range []string{logfile.CommitName(1), logfile.CommitName(2)} {
		lines = append(lines, strings.TrimSpace(string(tt.Must(logstore.ReadAll(t.Context(), store, name))(t))))
		tt.Put(t, store, name, `{"torn`)
	}
	tt.Put(t, store, compactionName, lines...)
	tt.Put(t, store, logfile.CommitName(3), `{"commitInfo":{}}`)
	tt.Holds(t, tt.Open(t, store), "1", "2")
}
