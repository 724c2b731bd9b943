package alter_test

import (
	"errors"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
)

// backUp checks that the clone then has the source's rows, and that so many files were stored for that.
func backUp(t *testing.T, source *deltalog.Table, target logstore.Store, wantVersion int64, wantStored int) {
	t.Helper()
	stored := func() int { return len(tt.Names(t, target, "part-")) + len(tt.Names(t, target, "deletion_vector")) }
	before := stored()
	result := tt.Must(alter.Clone(t.Context(), tt.Latest(t, source), "", &alter.CloneOptions{Deep: true, Table: &deltalog.Options{Store: target}}))(t)
	tt.Holds(t, tt.Open(t, target), tt.Read(t, tt.Latest(t, source), "")...)
	if result.Version != wantVersion || stored()-before != wantStored {
		t.Fatalf("got %+v with %d new files, want version %d with %d", result, stored()-before, wantVersion, wantStored)
	}
}

func TestADeepCloneAgainCopiesOnlyWhatIsNew(t *testing.T) {
	source := tt.Create(t, tt.Must(logstore.Local(t.TempDir()))(t), "id BIGINT", "delta.enableDeletionVectors=true", "delta.enableRowTracking=true")
	target := logstore.Memory()
	tt.Append(t, source, "1", "2", "3")
	backUp(t, source, target, 0, 1)
	backUp(t, source, target, 0, 0)
	id := tt.Latest(t, tt.Open(t, target)).Metadata().ID

	tt.Append(t, source, "4")
	deleteRowsWhere(t, source, "id = 1")
	tt.Must(alter.Apply(t.Context(), source, []alter.Change{alter.SetProperties(map[string]string{"delta.enableInCommitTimestamps": "true"})}, nil))(t)
	backUp(t, source, target, 1, 2)
	backUp(t, source, target, 1, 0)
	tt.Must(source.Append(t.Context(), tt.Rows(t, "id BIGINT, name STRING", `5,"x"`), &deltalog.WriteOptions{MergeSchema: true}))(t)
	backUp(t, source, target, 2, 1)

	clone := tt.Open(t, target)
	tracked := tt.Must(tt.Drain(tt.Must(tt.Latest(t, clone).Scan(t.Context(), &deltalog.ScanOptions{RowTracking: true}))(t)))(t)
	tt.Same(t, tracked, "2,null,1,0", "3,null,2,0", "4,null,3,1", `5,"x",4,2`)
	tt.Same(t, tt.Read(t, tt.Must(clone.AtVersion(t.Context(), 0))(t), ""), "1", "2", "3")
	if tt.Latest(t, clone).Metadata().ID != id {
		t.Error("the clone has another id")
	}

	options := &alter.CloneOptions{Deep: true, Table: &deltalog.Options{Store: target}}
	_, err := alter.Clone(t.Context(), tt.Must(source.AtVersion(t.Context(), 1))(t), "", options)
	tt.Fails(t, err, "later than 1")
	stranger := tt.Create(t, tt.Must(logstore.Local(t.TempDir()))(t), "id BIGINT")
	if _, err = alter.Clone(t.Context(), tt.Latest(t, stranger), "", options); !errors.Is(err, deltalog.ErrTableExists) {
		t.Error(err)
	}
	tt.Append(t, clone, `6,"own"`)
	_, err = alter.Clone(t.Context(), tt.Latest(t, source), "", options)
	tt.Fails(t, err, "its version 3 changed rows")
}

func TestADeepCloneFollowsTheCompactionOfAnAppendOnlyTable(t *testing.T) {
	source, target := tt.Create(t, tt.Must(logstore.Local(t.TempDir()))(t), "id BIGINT", "delta.appendOnly=true"), logstore.Memory()
	tt.Append(t, source, "1")
	backUp(t, source, target, 0, 1)
	tt.Append(t, source, "2")
	tt.Must(tt.Must(optimize.Compact(t.Context(), source, nil))(t).Run(t.Context()))(t)
	backUp(t, source, target, 2, 1)
	if properties := tt.Latest(t, tt.Open(t, target)).Metadata().Configuration; properties["delta.appendOnly"] != "true" {
		t.Error(properties)
	}
}

func TestADeepCloneAgainReplacesTheFilesThatItHasLost(t *testing.T) {
	source, target := tt.Create(t, logstore.Memory(), "id BIGINT"), tt.Must(logstore.Local(t.TempDir()))(t)
	tt.Append(t, source, "1")
	tt.Append(t, source, "2")
	backUp(t, source, target, 0, 2)
	tt.OK(t, target.Delete(t.Context(), tt.Names(t, target, ".parquet")[0]))
	backUp(t, source, target, 1, 1)
	tt.Holds(t, tt.Open(t, target), "1", "2")
}
