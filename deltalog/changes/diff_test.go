package changes_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func wantDiff(t *testing.T, table *deltalog.Table, from int64, opts *changes.DiffOptions, want ...string) {
	t.Helper()
	scanner := tt.Must(changes.Diff(t.Context(), tt.Must(table.AtVersion(t.Context(), from))(t), tt.Latest(t, table), opts))(t)
	if got := tt.Must(tt.Drain(scanner))(t); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func rename(t *testing.T, table *deltalog.Table, id int, name string) {
	tt.Must(dml.Update(t.Context(), table, dml.Assignments{"name": deltalog.SQL("?", name)}, deltalog.SQL("id = ?", id), nil))(t)
}

func TestDiffReadsOnlyTheFilesThatDiffer(t *testing.T) {
	store := logstore.Memory()
	writer := tt.Create(t, store, "id INT, name STRING")
	tt.Append(t, writer, `9,"same"`)
	shared := tt.Names(t, store, ".parquet")[0]
	tt.Append(t, writer, `1,"a"`, `2,"b"`, `3,"c"`, `3,"d"`)
	rename(t, writer, 2, "x")
	rename(t, writer, 3, "y")
	table := tt.Open(t, &tt.Hooked{Store: store, OnGet: func(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
		if name == shared {
			return nil, errors.New("a shared file is read")
		}
		return store.Get(ctx, name, offset, length)
	}})
	on := func(where string) *changes.DiffOptions {
		return &changes.DiffOptions{On: []string{"id"}, Options: changes.Options{Where: deltalog.SQL(where)}}
	}
	wantDiff(t, table, 2, on(""), `2,"b","update_preimage"`, `2,"x","update_postimage"`, `3,"c","delete"`, `3,"d","delete"`, `3,"y","insert"`, `3,"y","insert"`)
	wantDiff(t, table, 2, on("name = 'b'"), `2,"b","update_preimage"`)
	wantDiff(t, table, 2, on("id = 2 AND _change_type <> 'update_preimage'"), `2,"x","update_postimage"`)
	wantDiff(t, table, 2, &changes.DiffOptions{Options: on("id < 3").Options}, `2,"b","delete"`, `2,"x","insert"`)
}

func TestDiffCrossesChangesOfTheColumns(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT, name STRING, _change_type STRING", "delta.columnMapping.mode=name")
	tt.Append(t, table, `1,"a","own"`, `2,"b","own"`)
	rename(t, table, 2, "x")
	wantDiff(t, table, 1, nil, `2,"b","own","delete"`, `2,"x","own","insert"`)
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.DropColumns("_change_type")}, nil))(t)
	wantDiff(t, table, 1, nil, `2,"b","delete"`, `2,"x","insert"`)
	tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "id INT, size INT", "1,5"), &deltalog.OverwriteOptions{OverwriteSchema: true}))(t)
	wantDiff(t, table, 3, nil, `1,null,"a","delete"`, `2,null,"x","delete"`, `1,5,null,"insert"`)
}

// firstCommits follows a table for some commits, and calls next after each.
func firstCommits(t *testing.T, table *deltalog.Table, from changes.Bound, opts *changes.FollowOptions, next ...func()) (commits []string) {
	for commit, err := range changes.Follow(t.Context(), table, from, opts) {
		tt.OK(t, err)
		if commit.CurrentRows != (opts.CurrentRows && commits == nil) {
			t.Fatalf("version %d has CurrentRows %v", commit.Version, commit.CurrentRows)
		}
		if commits = append(commits, strings.Join(withoutTimes(tt.Must(tt.Drain(commit.Rows))(t)), " ")); len(next) == 0 {
			break
		}
		next[0]()
		next = next[1:]
	}
	return commits
}

func TestAFollowerStartsWithTheCurrentRowsAndFindsDeletesWithoutAFeed(t *testing.T) {
	for _, vectors := range []string{"false", "true"} {
		store := logstore.Memory()
		table := tt.Create(t, store, "id INT, name STRING", "delta.enableDeletionVectors="+vectors)
		tt.Append(t, table, `0,"vacuumed"`)
		early := tt.Names(t, store, ".parquet")
		tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "id INT, name STRING", `1,"a"`, `2,"b"`, `3,"c"`), nil))(t)
		tt.OK(t, store.Delete(t.Context(), early...))
		got := firstCommits(t, table, changes.Bound{}, &changes.FollowOptions{CurrentRows: true, Diff: true, On: []string{"id"}},
			func() { tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 1"), nil))(t) },
			func() { rename(t, table, 2, "x") },
			func() {
				tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "size INT", "5"), &deltalog.OverwriteOptions{OverwriteSchema: true}))(t)
			})
		want := []string{`1,"a","insert",2 2,"b","insert",2 3,"c","insert",2`, `1,"a","delete",3`, `2,"b","update_preimage",4 2,"x","update_postimage",4`}
		if !slices.Equal(got[:3], want) {
			t.Errorf("got %q, want %q", got, want)
		}
		tt.Same(t, strings.Fields(got[3]), `null,2,"x","delete",5`, `null,3,"c","delete",5`, `5,null,null,"insert",5`)
	}
}

func TestAFollowerFromLatestSeesOnlyNewChangesOfTheTypeItWants(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := tt.Create(t, logstore.Memory(), "id INT, name STRING", feedOn)
		tt.Append(t, table, `1,"a"`)
		rename(t, table, 1, "old")
		go func() {
			time.Sleep(time.Minute + time.Millisecond)
			rename(t, table, 1, "new")
		}()
		options := &changes.FollowOptions{Options: changes.Options{Where: deltalog.SQL("_change_type = 'update_postimage' AND id = 1")}}
		if got := firstCommits(t, table, changes.Latest(), options); !slices.Equal(got, []string{`1,"new","update_postimage",3`}) {
			t.Errorf("got %q", got)
		}
	})
}
