package deltalog_test

import (
	"path"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/testkit/s3test"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/s3"
)

func TestOnlyACommitThatJustMovesIdentityMarksIsTagged(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT GENERATED ALWAYS AS IDENTITY, n INT", "delta.enableRowTracking=true")
	tt.Must(table.Append(t.Context(), tt.Rows(t, "n INT", "1"), nil))(t)
	tt.Must(table.Append(t.Context(), tt.Rows(t, "m INT", "1"), &deltalog.WriteOptions{MergeSchema: true}))(t)
	for version, want := range []bool{false, true, false} {
		commit := string(tt.Must(logstore.ReadAll(t.Context(), store, logfile.CommitName(int64(version))))(t))
		if strings.Contains(commit, `"delta.identity.schemaUpdate":"true"`) != want || !strings.Contains(commit, "delta.rowTracking.preserved") {
			t.Errorf("version %d: %s", version, commit)
		}
	}
}

func TestANewFileLosesTheHadoopChecksumOfAnEarlierOne(t *testing.T) {
	store := tt.Must(logstore.Local(t.TempDir()))(t)
	table := tt.Create(t, store, ids)
	tt.Append(t, table, "1")
	for _, name := range []string{logfile.Pointer, logfile.CheckpointName(1)} {
		tt.Put(t, store, logfile.Dir+"/."+path.Base(name)+".crc", "stale")
	}
	tt.Must(table.Checkpoint(t.Context()))(t)
	tt.Same(t, tt.Names(t, store, logfile.Dir+"/."))
}

func TestAShallowCloneKeepsTheSchemeOfItsSource(t *testing.T) {
	config := s3test.Start(t).Config()
	open := func(url string) logstore.Store {
		return tt.Must(s3.New(t.Context(), url, &s3.Options{Config: &config}))(t)
	}
	source := tt.Create(t, open("s3a://lake/source"), ids)
	tt.Append(t, source, "1")
	for _, url := range []string{"s3a://lake/clone", "s3://lake/second"} {
		store := open(url)
		tt.Must(alter.Clone(t.Context(), tt.Latest(t, source), "", &alter.CloneOptions{Table: &deltalog.Options{Store: store}}))(t)
		if name := tt.Files(t, store)[0].Path; !strings.HasPrefix(name, "s3a://lake/source/") {
			t.Error(name)
		}
		source = tt.Open(t, store)
		tt.Holds(t, source, "1")
	}
}
