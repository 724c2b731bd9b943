package alter_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func restoreTo(t *testing.T, table *deltalog.Table, version int64) error {
	_, err := alter.Restore(t.Context(), table, tt.Must(table.AtVersion(t.Context(), version))(t), nil)
	return err
}

func deleteRowsWhere(t *testing.T, table *deltalog.Table, where string) {
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL(where), nil))(t)
}

func filesAtHead(t *testing.T, table *deltalog.Table) []*actions.Add {
	return tt.Must(parallel.Collect(tt.Latest(t, table).Files(t.Context(), deltalog.Expr{})))(t)
}

// emptiedTable has the row 1 at version 1, and none at version 2.
func emptiedTable(t *testing.T, store logstore.Store, settings ...string) *deltalog.Table {
	table := tt.Create(t, store, "id BIGINT", settings...)
	tt.Append(t, table, "1")
	deleteRowsWhere(t, table, "true")
	return table
}

func TestRestoreUndoesAVectorDeleteAndTheFeedAddsUp(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id BIGINT", "delta.enableDeletionVectors=true", "delta.enableChangeDataFeed=true", "delta.enableRowTracking=true")
	tt.Append(t, table, tt.Numbers(0, 10)...)
	firstRowID := *filesAtHead(t, table)[0].BaseRowID
	deleteRowsWhere(t, table, "id = 3")
	tt.Append(t, table, "77")
	tt.OK(t, restoreTo(t, table, 1))
	tt.Holds(t, table, tt.Numbers(0, 10)...)
	if got := *filesAtHead(t, table)[0].BaseRowID; got != firstRowID {
		t.Errorf("the base row id went from %d to %d", firstRowID, got)
	}
	var feed []string
	for _, row := range tt.Must(tt.Drain(tt.Must(changes.Read(t.Context(), table, changes.Range{From: changes.Version(4)}, nil))(t)))(t) {
		feed = append(feed, strings.Join(strings.Split(row, ",")[:2], ","))
	}
	tt.Same(t, feed, `3,"insert"`, `77,"delete"`)
}

func TestRestoreNeedsEveryDataAndVectorFile(t *testing.T) {
	for _, gone := range []string{"part-", "deletion_vector"} {
		store := logstore.Memory()
		table := tt.Create(t, store, "id BIGINT", "delta.enableDeletionVectors=true")
		tt.Append(t, table, tt.Numbers(0, 10)...)
		deleteRowsWhere(t, table, "id = 3")
		deleteRowsWhere(t, table, "true")
		tt.OK(t, store.Delete(t.Context(), tt.Names(t, store, gone)...))
		if err := restoreTo(t, table, 2); !errors.Is(err, fs.ErrNotExist) || tt.Latest(t, table).Version() != 3 {
			t.Errorf("without %s: %v", gone, err)
		}
	}
}

func TestRestoreRefusesAnAppendOnlyTableAndAnotherTablesSnapshot(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id BIGINT", "delta.appendOnly=true")
	tt.Append(t, table, "1")
	tt.Fails(t, restoreTo(t, table, 0), "delta.appendOnly")
	_, err := alter.Restore(t.Context(), emptiedTable(t, logstore.Memory()), tt.Latest(t, table), nil)
	tt.Fails(t, err, "another table")
}

func TestRestoreLowersNoCounterOrProtocol(t *testing.T) {
	store := logstore.Memory()
	define := func(version int64, writer, mark int, more string, properties map[string]string) {
		columns := fmt.Sprintf(`{"type":"struct","fields":[{"name":"id","type":"long","nullable":true,"metadata":
			{"delta.identity.start":0,"delta.identity.step":-1,"delta.identity.highWaterMark":%d}}%s]}`, mark, more)
		tt.Put(t, store, logfile.CommitName(version), string(tt.Must(actions.Encode([]actions.Action{
			{Protocol: &actions.Protocol{MinReaderVersion: 1, MinWriterVersion: writer, WriterFeatures: []string{"identityColumns"}}},
			{Metadata: &actions.Metadata{ID: "t", SchemaString: columns, Configuration: properties}},
		}))(t)))
	}
	define(0, 6, -2, "", map[string]string{"owner": "a", "delta.columnMapping.maxColumnId": "1"})
	define(1, 7, -9, `,{"name":"b","type":"long","nullable":true,"metadata":{}}`, map[string]string{"owner": "b", "delta.columnMapping.maxColumnId": "2"})
	table := tt.Open(t, store)
	tt.OK(t, restoreTo(t, table, 0))
	latest := tt.Latest(t, table)
	columns, properties := latest.Schema(), latest.Metadata().Configuration
	got := fmt.Sprintf("%d %v %s %v", latest.Protocol().MinWriterVersion, columns.Names(), columns[0].Metadata["delta.identity.highWaterMark"], properties)
	tt.Same(t, []string{got}, "7 [id] -9 map[delta.columnMapping.maxColumnId:2 owner:a]")
}

func vacuumCommit(operation, parameter string, value int64) string {
	return fmt.Sprintf(`{"commitInfo":{"operation":"VACUUM %s","operationParameters":{%q:"%d"}}}`, operation, parameter, value)
}

func TestRestoreRefusesWhatAnUnfinishedVacuumMayTake(t *testing.T) {
	start := vacuumCommit("START", "cutoffTimestamp", time.Now().Add(time.Hour).UnixMilli())
	sparks, sparksEnd := vacuumCommit("START", "specifiedRetentionMillis", -time.Hour.Milliseconds()), vacuumCommit("END", "other", 0)
	failed := `{"commitInfo":{"operation":"VACUUM END","operationParameters":{"startVersion":"3","status":"FAILED"}}}`
	for name, c := range map[string]struct {
		commits []string
		age     time.Duration
		refused bool
	}{
		"running":       {commits: []string{start}, refused: true},
		"early cutoff":  {commits: []string{vacuumCommit("START", "cutoffTimestamp", 5)}},
		"ended":         {commits: []string{start, vacuumCommit("END", "startVersion", 3)}},
		"another ended": {commits: []string{start, start, vacuumCommit("END", "startVersion", 4)}, refused: true},
		"Spark's":       {commits: []string{sparks}, refused: true},
		"Spark's ended": {commits: []string{sparks, sparksEnd}},
		"Spark's end":   {commits: []string{start, sparksEnd}, refused: true},
		"just failed":   {commits: []string{start, failed}, refused: true},
		"long failed":   {commits: []string{start, failed}, age: 2 * time.Hour},
		"dead":          {commits: []string{start}, age: 25 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			store, then := tt.Must(logstore.Local(dir))(t), time.Now().Add(-c.age)
			tt.OK(t, emptiedTable(t, store).Close())
			for i, line := range c.commits {
				tt.Put(t, store, logfile.CommitName(int64(3+i)), line)
			}
			for _, name := range tt.Names(t, store, ".json") {
				tt.OK(t, os.Chtimes(filepath.Join(dir, name), then, then))
			}
			if err := restoreTo(t, tt.Open(t, store), 1); c.refused {
				tt.Fails(t, err, "vacuum that started at version 3")
			} else {
				tt.OK(t, err)
			}
		})
	}
}

func TestRestoreTakesFilesThatAreNewerThanARunningVacuum(t *testing.T) {
	store := logstore.Memory()
	tt.OK(t, emptiedTable(t, store).Close())
	tt.Put(t, store, logfile.CommitName(3), vacuumCommit("START", "cutoffTimestamp", 5))
	table := tt.Open(t, store)
	tt.Append(t, table, "2")
	deleteRowsWhere(t, table, "true")
	tt.OK(t, restoreTo(t, table, 4))
	tt.Holds(t, table, "2")
}

func TestRestoreChecksWhatLandsJustBeforeItsCommit(t *testing.T) {
	race := func(rival string) (*deltalog.Table, error) {
		store := logstore.Memory()
		hooked := &tt.Hooked{Store: store, OnCreate: func(ctx context.Context, name string, data []byte) error {
			if name == logfile.CommitName(3) {
				tt.Put(t, store, name, rival)
			}
			return store.Create(ctx, name, data)
		}}
		table := emptiedTable(t, hooked, "delta.isolationLevel=WriteSerializable")
		return table, restoreTo(t, table, 1)
	}
	table, err := race(vacuumCommit("START", "cutoffTimestamp", time.Now().Add(time.Hour).UnixMilli()))
	tt.Fails(t, err, "vacuum that started at version 3")
	tt.Holds(t, table)

	table, err = race(vacuumCommit("START", "cutoffTimestamp", 5))
	tt.OK(t, err)
	tt.Holds(t, table, "1")

	_, err = race(`{"commitInfo":{"isBlindAppend":true}}` + "\n" + `{"add":{"path":"x","size":1,"dataChange":true}}`)
	if _, lost := errors.AsType[*conflict.Error](err); !lost {
		t.Errorf("after a blind append: %v", err)
	}
}

func TestInCommitTimestampsOutliveARestoreAndStartAfreshInAClone(t *testing.T) {
	store := logstore.Memory()
	table := emptiedTable(t, store)
	metadata, enabled := tt.Latest(t, table).Metadata(), time.Now().Add(time.Minute).UnixMilli()
	metadata.Configuration = map[string]string{
		"delta.enableInCommitTimestamps": "true", "delta.inCommitTimestampEnablementVersion": "3",
		"delta.inCommitTimestampEnablementTimestamp": fmt.Sprint(enabled),
	}
	info := actions.CommitInfo{}
	tt.OK(t, info.Set("inCommitTimestamp", enabled))
	tt.Put(t, store, logfile.CommitName(3), string(tt.Must(actions.Encode([]actions.Action{
		{CommitInfo: info}, {Metadata: &metadata},
		{Protocol: &actions.Protocol{MinReaderVersion: 1, MinWriterVersion: 7, WriterFeatures: []string{"inCommitTimestamp"}}},
	}))(t)))
	tt.OK(t, restoreTo(t, table, 1))
	tt.Same(t, []string{fmt.Sprint(tt.Latest(t, table).Metadata().Configuration)}, fmt.Sprint(metadata.Configuration))

	options := &deltalog.Options{Store: tt.Must(logstore.Local(t.TempDir()))(t)}
	tt.Must(alter.Clone(t.Context(), tt.Latest(t, table), "", &alter.CloneOptions{Deep: true, Table: options}))(t)
	tt.Same(t, []string{fmt.Sprint(tt.Latest(t, tt.Open(t, options.Store)).Metadata().Configuration)}, "map[delta.enableInCommitTimestamps:true]")
}
