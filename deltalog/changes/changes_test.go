package changes_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/dv"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const feedOn = "delta.enableChangeDataFeed=true"

func withoutTimes(rows []string) []string {
	for i, row := range rows {
		rows[i] = row[:strings.LastIndexByte(row, ',')]
	}
	return rows
}

func read(t *testing.T, table *deltalog.Table, from, to changes.Bound) ([]string, error) {
	scanner, err := changes.Read(t.Context(), table, changes.Range{From: from, To: to}, nil)
	if err != nil {
		return nil, err
	}
	rows, err := tt.Drain(scanner)
	return withoutTimes(rows), err
}

func wantFrom(t *testing.T, table *deltalog.Table, from int64, want ...string) {
	t.Helper()
	if got := tt.Must(read(t, table, changes.Version(from), changes.Bound{}))(t); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func commit(t *testing.T, store logstore.Store, version int64, list ...actions.Action) {
	tt.Put(t, store, logfile.CommitName(version), string(tt.Must(actions.Encode(list))(t)))
}

func TestAddsAreInsertsAndRemovesAreDeletes(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT, day INT", "day", feedOn)
	tt.Append(t, table, "1,7")
	tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "id INT, day INT", "2,8"), nil))(t)
	file := tt.Actions(t, store, 2)[2].Add
	rearranged := *file
	rearranged.DataChange = false
	commit(t, store, 3, actions.Action{Add: &rearranged})
	// The oldest writers said nothing of a removed file but its path.
	commit(t, store, 4, actions.Action{Remove: &actions.Remove{Path: file.Path, DataChange: true}})
	wantFrom(t, table, 0, `1,7,"insert",1`, `1,7,"delete",2`, `2,8,"insert",2`, `2,8,"delete",4`)
}

func TestACommitWithChangeFilesIsReadFromThoseAlone(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT", feedOn)
	tt.Append(t, table, "1", "2")
	donor := logstore.Memory()
	tt.Append(t, tt.Create(t, donor, "id INT, _change_type STRING"), `2,"update_preimage"`)
	content := tt.Must(logstore.ReadAll(t.Context(), donor, tt.Names(t, donor, "part-")[0]))(t)
	tt.Put(t, store, "_change_data/c.parquet", string(content))
	commit(t, store, 2, actions.Action{Remove: tt.Actions(t, store, 1)[1].Add.Remove(time.Now(), true)},
		actions.Action{CDC: &actions.CDC{Path: "_change_data/c.parquet", Size: int64(len(content))}})
	wantFrom(t, table, 2, `2,"update_preimage",2`)
}

func TestASwapOfVectorsYieldsTheirDifference(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT", feedOn, "delta.enableDeletionVectors=true")
	tt.Append(t, table, "0", "1", "2", "3")
	file := tt.Actions(t, store, 1)[1].Add
	for i, positions := range [][]uint64{{1}, {1, 3}, {0, 3}} {
		next := *file
		next.DeletionVector = tt.Must(dv.Inline(roaring64.BitmapOf(positions...)))(t)
		commit(t, store, int64(i+2), actions.Action{Add: &next}, actions.Action{Remove: file.Remove(time.Now(), true)})
		file = &next
	}
	commit(t, store, 5, actions.Action{Remove: file.Remove(time.Now(), true)})
	wantFrom(t, table, 2, `1,"delete",2`, `3,"delete",3`, `0,"delete",4`, `1,"insert",4`, `1,"delete",5`, `2,"delete",5`)
}

func TestRangesByTime(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT", feedOn)
	for _, row := range tt.Numbers(1, 4) {
		tt.Append(t, table, row)
	}
	second := tt.Must(parallel.Collect(table.History(t.Context())))(t)[1].Timestamp
	at := changes.Time
	tt.Same(t, tt.Must(read(t, table, at(second), at(second)))(t), `2,"insert",2`)
	tt.Same(t, tt.Must(read(t, table, at(second.Add(time.Microsecond)), changes.Version(99)))(t), `3,"insert",3`)
	tt.Same(t, tt.Must(read(t, table, at(second.Add(-time.Hour)), changes.Version(1)))(t), `1,"insert",1`)
	tt.Same(t, tt.Must(read(t, table, at(second.Add(time.Hour)), changes.Bound{}))(t))
}

func TestAnIncompleteFeedIsAnError(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT", feedOn)
	tt.Append(t, table, "1")
	on, off := tt.Latest(t, table).Metadata(), tt.Latest(t, table).Metadata()
	off.Configuration = nil
	commit(t, store, 2, actions.Action{Metadata: &off})
	commit(t, store, 3, actions.Action{Metadata: &on})
	if _, err := read(t, table, changes.Version(1), changes.Bound{}); !errors.Is(err, changes.ErrNoFeed) {
		t.Fatal(err)
	}
	if _, err := read(t, table, changes.Version(4), changes.Bound{}); !errors.Is(err, deltalog.ErrNoVersion) {
		t.Fatal(err)
	}

	tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "name STRING", `"a"`), &deltalog.OverwriteOptions{OverwriteSchema: true}))(t)
	_, err := read(t, table, changes.Version(3), changes.Bound{})
	tt.Fails(t, err, "replaced between versions 3 and 4")

	vacuumed := tt.Actions(t, store, 1)[1].Add.Path
	tt.OK(t, store.Delete(t.Context(), vacuumed))
	_, err = read(t, table, changes.Version(0), changes.Version(1))
	tt.Fails(t, err, vacuumed+" of version 1", "vacuumed")
}

func TestChangesAreNotShownUnderASchemaThatHidesThem(t *testing.T) {
	for _, mode := range []string{"none", "name"} {
		table := tt.Create(t, logstore.Memory(), "s STRUCT<a: INT>", feedOn, "delta.columnMapping.mode="+mode)
		tt.Append(t, table, `{"a":1}`)
		tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "s STRUCT<b: INT>", `{"b":1}`), &deltalog.OverwriteOptions{OverwriteSchema: true}))(t)
		_, err := read(t, table, changes.Version(1), changes.Bound{})
		tt.Fails(t, err, "replaced between versions 1 and 2")
	}
}

func TestTheCommitThatReplacedTheSchemaHasChanges(t *testing.T) {
	for _, mapping := range []string{"none", "name"} {
		table := tt.Create(t, logstore.Memory(), "id INT NOT NULL, gone STRING, code INT", feedOn, "delta.columnMapping.mode="+mapping)
		tt.Append(t, table, `1,"a",5`, `2,"b",6`)
		tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "code STRING, id BIGINT, fresh INT NOT NULL", `"x",2,7`), &deltalog.OverwriteOptions{OverwriteSchema: true}))(t)
		tt.Append(t, table, `"y",3,8`)
		wantFrom(t, table, 2, `null,1,null,"a",5,"delete",2`, `null,2,null,"b",6,"delete",2`, `"x",2,7,null,null,"insert",2`, `"y",3,8,null,null,"insert",3`)
		one := changes.Range{From: changes.Version(2), To: changes.Version(2)}
		scanner := tt.Must(changes.Read(t.Context(), table, one, &changes.Options{Where: deltalog.SQL("id = 2")}))(t)
		tt.Same(t, scanner.Columns().Names()[3:5], "gone", "_old_code")
		tt.Same(t, withoutTimes(tt.Must(tt.Drain(scanner))(t)), `null,2,null,"b",6,"delete",2`, `"x",2,7,null,null,"insert",2`)
		_, err := read(t, table, changes.Version(1), changes.Bound{})
		tt.Fails(t, err, "start the next with it")
	}
}

func TestFollowRefusesABadPredicateBeforeItWaits(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT")
	for where, cause := range map[string]string{"((": "invalid expression", "nope = 1": "unknown column"} {
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		_, err := parallel.Collect(changes.Follow(ctx, table, changes.Version(1), &changes.FollowOptions{Options: changes.Options{Where: deltalog.SQL(where)}}))
		stop()
		tt.Fails(t, err, cause)
	}
}
