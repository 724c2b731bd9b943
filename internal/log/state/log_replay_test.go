package state_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestTheNewestActionOnAFileCountsWhereverTheCheckpointIs(t *testing.T) {
	commits := []string{add("a") + "\n" + add("b c"), remove("a"), add("d"), remove("b%20c"), add("a")}
	want := [][]string{nil, {"a", "b c"}, {"b c"}, {"b c", "d"}, {"d"}, {"d", "a"}}
	for checkpoint := range want {
		store := logOf(t, commits...)
		tt.OK(t, at(t, store, int64(checkpoint)).WriteCheckpoint(t.Context()))
		for version, paths := range want {
			snapshot := at(t, store, int64(version))
			lists(t, snapshot, paths...)
			if totals := tt.Must(snapshot.Totals(t.Context()))(t); totals != (state.Totals{Files: int64(len(paths)), Bytes: int64(10 * len(paths))}) {
				t.Errorf("version %d counts %+v", version, totals)
			}
		}
	}
}

func TestAFileWithAnotherVectorIsAnotherFile(t *testing.T) {
	const vector = `"deletionVector":{"storageType":"i","pathOrInlineDv":"x","sizeInBytes":1,"cardinality":2},"size"`
	withVector := strings.Replace(add("a"), `"size"`, vector, 1)
	for _, commit := range []string{withVector + "\n" + remove("a"), remove("a") + "\n" + withVector} {
		files := tt.Files(t, logOf(t, add("a"), commit))
		if len(files) != 1 || files[0].DeletionVector == nil || files[0].DeletionVector.Cardinality != 2 {
			t.Errorf("got %+v", files)
		}
	}
}

func TestASnapshotKeepsItsFilesWhileTheHeadMovesOn(t *testing.T) {
	store := logOf(t, add("a"), add("b"))
	log := open(t, store)
	old := tt.Must(log.Latest(t.Context()))(t)
	// The first listing streams, and the second is held in memory.
	for range 2 {
		lists(t, old, "a", "b")
	}
	tt.Put(t, store, logfile.CommitName(3), remove("a"), add("c"))
	lists(t, tt.Must(log.Latest(t.Context()))(t), "b", "c")
	lists(t, old, "a", "b")
}

func TestACheckpointKeepsTransactionsDomainsAndTombstones(t *testing.T) {
	txn := func(version int) string { return fmt.Sprintf(`{"txn":{"appId":"app","version":%d}}`, version) }
	domain := func(name string, removed bool) string {
		return fmt.Sprintf(`{"domainMetadata":{"domain":%q,"configuration":"set","removed":%t}}`, name, removed)
	}
	store := logOf(t, txn(7), domain("kept", false), domain("dropped", false), add("a"), txn(3), domain("dropped", true), remove("a"))
	check := func(snapshot *state.Snapshot) {
		t.Helper()
		version, _ := snapshot.AppVersion("app")
		kept, _ := snapshot.Domain("kept")
		if _, found := snapshot.Domain("dropped"); version != 3 || kept != "set" || found {
			t.Errorf("got the batch %d, the domain %q, and the dropped one %t", version, kept, found)
		}
		var removed []string
		for tombstone, err := range snapshot.Tombstones(t.Context()) {
			removed = append(removed, tt.Must(tombstone, err)(t).Path)
		}
		tt.Same(t, removed, "a")
	}
	check(at(t, store, 7))
	tt.OK(t, at(t, store, 7).WriteCheckpoint(t.Context()))
	dropCommits(t, store, 0, 1, 2, 3, 4, 5, 6)
	check(at(t, store, 7))
}
