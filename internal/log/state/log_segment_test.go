package state_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const definition = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"t","format":{"provider":"parquet"},"partitionColumns":[],"configuration":{},` +
	`"schemaString":"{\"type\":\"struct\",\"fields\":[{\"name\":\"id\",\"type\":\"long\",\"nullable\":true,\"metadata\":{}}]}"}}`

func add(path string) string {
	return fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{},"size":10,"modificationTime":1,"dataChange":true}}`, path)
}

func remove(path string) string {
	return fmt.Sprintf(`{"remove":{"path":%q,"deletionTimestamp":9000000000000,"dataChange":true}}`, path)
}

// logOf returns a store whose version 0 defines a table, and which has the commits after it.
func logOf(t *testing.T, commits ...string) logstore.Store {
	store := logstore.Memory()
	for version, content := range slices.Concat([]string{definition}, commits) {
		tt.Put(t, store, logfile.CommitName(int64(version)), content)
	}
	return store
}

// open returns a log that has read no version.
func open(t *testing.T, store logstore.Store) *state.Log {
	return (*engine.Table)(tt.Open(t, store)).Log()
}

func at(t *testing.T, store logstore.Store, version int64) *state.Snapshot {
	t.Helper()
	return tt.Must(open(t, store).AtVersion(t.Context(), version))(t)
}

func lists(t *testing.T, snapshot *state.Snapshot, want ...string) {
	t.Helper()
	var paths []string
	for file, err := range snapshot.Files(t.Context(), state.Query{}) {
		paths = append(paths, tt.Must(file, err)(t).Path)
	}
	if !slices.Equal(paths, want) {
		t.Fatalf("version %d lists %q, want %q", snapshot.Version, paths, want)
	}
}

func dropCommits(t *testing.T, store logstore.Store, versions ...int64) {
	for _, version := range versions {
		tt.OK(t, store.Delete(t.Context(), logfile.CommitName(version)))
	}
}

func failsAs(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if tt.Fails(t, err, words...); !errors.Is(err, kind) {
		t.Fatalf("%q is not %q", err, kind)
	}
}

func TestASegmentStartsAtTheNewestCheckpointUpToItsVersion(t *testing.T) {
	store := logOf(t, add("a"), add("b"), remove("a"), add("c"), add("d"))
	for _, version := range []int64{2, 4} {
		tt.OK(t, at(t, store, version).WriteCheckpoint(t.Context()))
	}
	dropCommits(t, store, 0, 1)
	lists(t, at(t, store, 2), "a", "b")
	lists(t, at(t, store, 3), "b")
	_, err := open(t, store).AtVersion(t.Context(), 1)
	failsAs(t, err, errs.ErrNoVersion, "the earliest that can be read is 2")
	_, err = open(t, store).AtVersion(t.Context(), 6)
	failsAs(t, err, errs.ErrNoVersion, "the latest is 5")

	dropCommits(t, store, 2, 3)
	lists(t, tt.Must(open(t, store).Latest(t.Context()))(t), "b", "c", "d")
}

func TestAGapInTheLogIsNeverSkipped(t *testing.T) {
	store := logOf(t, add("a"))
	warm := open(t, store)
	lists(t, tt.Must(warm.Latest(t.Context()))(t), "a")
	tt.Put(t, store, logfile.CommitName(3), add("c"))
	for _, log := range []*state.Log{warm, open(t, store)} {
		_, err := log.Latest(t.Context())
		failsAs(t, err, errs.ErrCorrupt, "version 2, is missing")
	}
	lists(t, at(t, store, 1), "a")
}

func TestATornOrEmptyCommitIsDamage(t *testing.T) {
	for _, content := range []string{"", add("a")[:30]} {
		_, err := open(t, logOf(t, content, add("b"))).Latest(t.Context())
		failsAs(t, err, errs.ErrCorrupt, logfile.CommitName(1))
	}
}

func TestATraceOfALaterVersionShowsThatTheHeadIsLost(t *testing.T) {
	store := logOf(t, add("a"))
	tt.Put(t, store, logfile.ChecksumName(3), "{}")
	_, err := open(t, store).Latest(t.Context())
	if lost, ok := errors.AsType[*state.LostHeadError](err); !ok || lost.Latest != 1 || lost.Lost != 3 {
		t.Errorf("got %v", err)
	}
}

func TestADamagedCheckpointIsBypassedOnlyWhileItsCommitsRemain(t *testing.T) {
	store := logOf(t, add("a"), add("b"), add("c"))
	tt.OK(t, at(t, store, 2).WriteCheckpoint(t.Context()))
	tt.Put(t, store, logfile.CheckpointName(2), "this is not a Parquet file")
	lists(t, at(t, store, 3), "a", "b", "c")

	dropCommits(t, store, 0)
	_, err := open(t, store).Latest(t.Context())
	failsAs(t, err, errs.ErrCorrupt, logfile.CheckpointName(2))
}

func TestACheckpointThatLacksAPartIsNotUsed(t *testing.T) {
	store := logOf(t, add("a"), add("b"))
	tt.OK(t, at(t, store, 1).WriteCheckpoint(t.Context()))
	// Were it taken for whole, version 2 would lack b.
	part := tt.Must(logstore.ReadAll(t.Context(), store, logfile.CheckpointName(1)))(t)
	tt.Put(t, store, logfile.Dir+"/00000000000000000002.checkpoint.0000000001.0000000002.parquet", string(part))
	lists(t, at(t, store, 2), "a", "b")
}
