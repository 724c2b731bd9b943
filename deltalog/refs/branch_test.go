package refs_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/doctor"
	"github.com/delta/delta/deltalog/refs"
	"github.com/delta/delta/internal/testkit/dynamotest"
	"github.com/delta/delta/internal/testkit/s3test"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
)

func onDisk(t *testing.T, dir string) logstore.Store { return tt.Must(logstore.Local(dir))(t) }

func TestWriteAuditPublishInEachStore(t *testing.T) {
	server, items := s3test.Start(t), dynamotest.NewTable()
	for name, store := range map[string]logstore.Store{
		"disk":     onDisk(t, filepath.Join(t.TempDir(), "a 100% table")),
		"S3":       server.Store(t, "plain"),
		"DynamoDB": tt.Must(dynamo.Wrap(server.Store(t, "claimed"), items.Client(nil), "delta_log", nil))(t),
	} {
		t.Run(name, func(t *testing.T) {
			ctx, table := t.Context(), seeded(t, store, withVectors, noRetention, "v")
			tt.Must(refs.CreateTag(ctx, table, "start", nil))(t)
			// A name can be used again, and starts afresh.
			for _, id := range []string{"3", "4"} {
				files := len(tt.Names(t, store, "part-"))
				branch := fork(t, table)
				if len(tt.Names(t, store, "part-")) != files {
					t.Fatal("data was copied")
				}
				tt.Append(t, branch, id+`,"a/b %"`)
				remove(t, branch, "id = 1")
				tt.Same(t, tt.Read(t, tt.Latest(t, table), "id = "+id))
				tt.OK(t, branch.Close())
				if name == "DynamoDB" && len(items.Items(branch.URL())) == 0 {
					t.Fatal("the branch's commits passed DynamoDB by")
				}
				if report := tt.Must(doctor.Check(ctx, branch, nil))(t); len(report.Findings) > 0 && report.Findings[0].Command[0] != "optimize" {
					t.Fatalf("%+v", report.Findings)
				}
				publish(t, table)
				sweep(t, table)
			}
			tt.Holds(t, tt.Open(t, store), `2,"b"`, `3,"a/b %"`, `4,"a/b %"`, `11,"k"`, `12,"l"`)
			tt.Same(t, tt.Read(t, tt.Must(refs.AtTag(ctx, table, "start"))(t), "id < 9"), `1,"a"`, `2,"b"`)
			tt.Same(t, tt.Names(t, store, "_branches"))
		})
	}
}

func TestABranchKeepsItsFilesFromVacuum(t *testing.T) {
	table := seeded(t, logstore.Memory(), noRetention)
	branch := fork(t, table)
	tt.Append(t, branch, `3,"c"`)
	overwrite(t, table, `5,"e"`)
	sweep(t, table)
	remove(t, branch, "id > 10")
	sweep(t, branch)
	tt.Holds(t, branch, `1,"a"`, `2,"b"`, `3,"c"`)
	tt.Holds(t, table, `5,"e"`)
}

func TestABranchOfAShallowCloneUsesTheClonesPin(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	source := seeded(t, onDisk(t, dir+"/source"))
	tt.Must(alter.Clone(ctx, tt.Latest(t, source), dir+"/clone", nil))(t)
	clone := tt.Open(t, onDisk(t, dir+"/clone"))
	update(t, fork(t, clone), "z", "id = 1")
	tt.Must(refs.Publish(ctx, clone, "work", nil))(t)
	tt.Holds(t, clone, `1,"z"`, `2,"b"`, `11,"k"`, `12,"l"`)
	tt.Same(t, tt.Names(t, onDisk(t, dir+"/source"), "work"))
}

func TestABranchWithACloneIsNotDropped(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	table := seeded(t, onDisk(t, dir+"/table"))
	branch := fork(t, table)
	tt.Append(t, branch, `3,"c"`)
	tt.Must(alter.Clone(ctx, tt.Latest(t, branch), dir+"/clone", nil))(t)
	_, err := refs.DropBranch(ctx, table, "work", nil)
	tt.Fails(t, err, "has the pin clone-")
	tt.Holds(t, tt.Open(t, onDisk(t, dir+"/clone")), `1,"a"`, `2,"b"`, `3,"c"`, `11,"k"`, `12,"l"`)
}

func TestABranchFollowsALinkToItsTableButNotAMove(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	table := seeded(t, onDisk(t, dir+"/table"), withVectors)
	branch := fork(t, table)
	remove(t, branch, "id = 1")
	tt.Must(refs.CreateTag(ctx, table, "q4", nil))(t)
	if err := os.Symlink(dir+"/table", dir+"/link"); err != nil {
		t.Skip(err)
	}
	linked := tt.Open(t, onDisk(t, dir+"/link"))
	if result := tt.Must(refs.Publish(ctx, linked, "work", nil))(t); result.FilesRemoved != 1 || result.BytesCopied != 0 {
		t.Fatalf("%+v", result)
	}
	tt.OK(t, errors.Join(table.Close(), branch.Close(), linked.Close(), os.Rename(dir+"/table", dir+"/moved")))
	moved := tt.Open(t, onDisk(t, dir+"/moved"))
	tt.Holds(t, moved, `2,"b"`, `11,"k"`, `12,"l"`)
	tt.Same(t, tt.Read(t, tt.Must(refs.AtTag(ctx, moved, "q4"))(t), "id = 1"), `1,"a"`)
	_, err := refs.OpenBranch(ctx, moved, "work")
	tt.Fails(t, err, "moved or copied")
}

func TestABranchNeedsAStoreThatReachesItsFolder(t *testing.T) {
	store := struct{ logstore.Store }{logstore.Memory()}
	_, err := refs.CreateBranch(t.Context(), seeded(t, store), "work", nil)
	is(t, err, deltalog.ErrUnsupported)
	tt.Same(t, tt.Names(t, store, "work"))
}
