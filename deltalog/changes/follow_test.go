package changes_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/changes"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func follow(t *testing.T, table *deltalog.Table, from int64, opts *changes.FollowOptions) (rows []string, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	for commit, err := range changes.Follow(ctx, table, changes.Version(from), opts) {
		if err != nil {
			return rows, err
		}
		rows = append(rows, withoutTimes(tt.Must(tt.Drain(commit.Rows))(t))...)
	}
	return rows, nil
}

func TestFollowingNeedsNoFeedUntilDataIsRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := logstore.Memory()
		writer := tt.Create(t, store, "id INT", "delta.checkpointInterval=2")
		tt.Append(t, writer, "1")
		go func() {
			time.Sleep(time.Minute)
			tt.Append(t, writer, "2")
			compaction := tt.Must(writer.Begin(t.Context()))(t)
			for file, err := range compaction.Files(t.Context(), deltalog.SQL("id = 1")) {
				tt.OK(t, err)
				tt.Put(t, store, "copy.parquet", string(tt.Must(logstore.ReadAll(t.Context(), store, file.Path))(t)))
				compaction.Remove(file)
				file.Path = "copy.parquet"
				compaction.Add(file)
			}
			tt.Must(compaction.Commit(t.Context(), &deltalog.CommitOptions{Rearranges: true}))(t)
			time.Sleep(time.Minute)
			tt.Must(writer.Overwrite(t.Context(), tt.Rows(t, "id INT", "4"), nil))(t)
			tt.Must(writer.Append(t.Context(), tt.Rows(t, "id INT, name STRING", `5,"x"`), &deltalog.WriteOptions{MergeSchema: true}))(t)
		}()
		rows, err := follow(t, tt.Open(t, store), 2, nil)
		if !errors.Is(err, changes.ErrRemoval) || !slices.Equal(rows, []string{`2,"insert",2`}) {
			t.Fatalf("%q, %v", rows, err)
		}
		rows, err = follow(t, tt.Open(t, store), 0, &changes.FollowOptions{SkipRemovals: true})
		if !errors.Is(err, context.DeadlineExceeded) || !slices.Equal(rows, []string{`1,"insert",1`, `2,"insert",2`, `5,"x","insert",5`}) {
			t.Fatalf("%q, %v", rows, err)
		}
	})
}

func TestFollowingAFeedYieldsDeletes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := tt.Create(t, logstore.Memory(), "id INT", feedOn)
		tt.Append(t, table, "1")
		tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "id INT", "2"), nil))(t)
		if rows, _ := follow(t, table, 2, nil); !slices.Equal(rows, []string{`1,"delete",2`, `2,"insert",2`}) {
			t.Fatalf("%q", rows)
		}
		if _, err := follow(t, table, 4, nil); !errors.Is(err, deltalog.ErrNoVersion) {
			t.Fatal(err)
		}
	})
}

func TestAFollowerNeverYieldsTheTableThatReplacedItsOwn(t *testing.T) {
	store := logstore.Memory()
	fill := func() *deltalog.Table {
		tt.OK(t, store.Delete(t.Context(), tt.Names(t, store, "")...))
		table := tt.Create(t, store, "id INT")
		tt.Append(t, table, "1")
		tt.Append(t, table, "2")
		tt.OK(t, table.Close())
		return table
	}
	var saved string
	for commit, err := range changes.Follow(t.Context(), fill(), changes.Version(1), nil) {
		if saved != "" {
			tt.Fails(t, err, "replaced")
			break
		}
		saved = commit.TableID
		fill()
	}
	_, err := follow(t, tt.Open(t, store), 2, &changes.FollowOptions{TableID: saved})
	tt.Fails(t, err, "replaced")
}
