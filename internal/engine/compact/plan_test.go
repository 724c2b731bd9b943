package compact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/delta/delta/internal/engine/compact"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// file is an add action of 100 rows. No data is needed to plan.
func file(name string, partition, size int, more ...string) string {
	return fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{"p":"%d"},"size":%d,"modificationTime":1,"dataChange":true,"stats":"{\"numRecords\":100}"%s}}`,
		name, partition, size, strings.Join(more, ""))
}

func deleted(rows int) string {
	return fmt.Sprintf(`,"deletionVector":{"storageType":"i","pathOrInlineDv":"x","sizeInBytes":1,"cardinality":%d}`, rows)
}

func snapshotOf(t *testing.T, files ...string) *state.Snapshot {
	store := logstore.Memory()
	tt.OK(t, tt.Create(t, store, "id BIGINT, tags ARRAY<INT>, p INT", "p", "delta.enableDeletionVectors=true").Close())
	tt.Put(t, store, logfile.CommitName(1), files...)
	return tt.State(t, tt.Open(t, store))
}

func TestAPlanTakesTheFilesThatAreWorthRewriting(t *testing.T) {
	const packed = `,"tags":{"OPTIMIZE_TARGET_SIZE":"100"}`
	for _, c := range []struct {
		name    string
		request compact.Request
		files   []string
		// want has a word for each task.
		want string
	}{
		{name: "small files by partition", files: []string{file("a", 1, 10), file("b", 2, 10), file("c", 1, 10), file("d", 2, 10)}, want: "ac bd"},
		{name: "not large ones", files: []string{file("a", 1, 74), file("b", 1, 75), file("c", 1, 10)}, want: "ac"},
		{name: "not one alone", files: []string{file("a", 1, 10), file("b", 2, 10)}},
		{name: "not what a run left", files: []string{file("a", 1, 10, packed), file("b", 1, 10, packed)}},
		{name: "many deleted rows", files: []string{file("a", 1, 100, deleted(5)), file("b", 2, 100, deleted(4))}, want: "a"},
		{name: "a purge", request: compact.Request{Purge: true}, files: []string{file("a", 1, 100, deleted(1)), file("b", 1, 100)}, want: "a"},
		{
			name: "no last file on its own", request: compact.Request{TaskBytes: 20},
			files: []string{file("a", 1, 10), file("b", 1, 10), file("c", 1, 10), file("d", 1, 10), file("e", 1, 10)}, want: "ab cde",
		},
		{
			name: "chosen partitions", request: compact.Request{Where: tt.Must(expr.Parse("p = 2"))(t)},
			files: []string{file("a", 1, 10), file("b", 2, 10), file("c", 1, 10), file("d", 2, 10)}, want: "bd",
		},
		{name: "a Z-order of all", request: compact.Request{ZOrderBy: []string{"id"}}, files: []string{file("a", 1, 500), file("b", 1, 10)}, want: "ab"},
	} {
		c.request.TargetSize = 100
		var words []string
		for _, task := range tt.Must(compact.Plan(t.Context(), snapshotOf(t, c.files...), c.request))(t) {
			word := ""
			for _, add := range task.Files {
				word += add.Path
			}
			words = append(words, word)
		}
		if got := strings.Join(words, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAutoCompactionWaitsForSixteenFilesAndLeavesAnOutgrownOne(t *testing.T) {
	files := []string{file("old", 1, 1000)}
	for i := range 16 {
		files = append(files, file(fmt.Sprint(i), 1, 10))
	}
	if tasks := tt.Must(compact.Plan(t.Context(), snapshotOf(t, files[:16]...), compact.Request{Auto: true}))(t); len(tasks) != 0 {
		t.Errorf("15 new files give %+v", tasks)
	}
	if tasks := tt.Must(compact.Plan(t.Context(), snapshotOf(t, files...), compact.Request{Auto: true}))(t); len(tasks) != 1 || tasks[0].Bytes() != 160 {
		t.Errorf("16 new files give %+v", tasks)
	}
}

func TestARequestThatCannotHelpIsRefused(t *testing.T) {
	snapshot := snapshotOf(t, file("a", 1, 10))
	for want, request := range map[string]compact.Request{
		"only partition columns": {Where: tt.Must(expr.Parse("id = 1"))(t)},
		"the partition column p": {ZOrderBy: []string{"p"}},
		"record no bounds":       {ZOrderBy: []string{"tags"}},
		"no target size":         {TargetSize: -1},
	} {
		_, err := compact.Plan(t.Context(), snapshot, request)
		tt.Fails(t, err, want)
	}
}
