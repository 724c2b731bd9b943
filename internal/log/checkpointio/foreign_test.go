package checkpointio

import (
	"bytes"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// foreign returns a file that Arrow's writer made, with two rows to a group.
func foreign(ddl string, withStats bool, rows ...string) string {
	columns := arrow.NewSchema(structOf(mustParse(ddl)).Arrow().(*arrow.StructType).Fields(), nil)
	table := must(array.TableFromJSON(memory.DefaultAllocator, columns, []string{"[" + strings.Join(rows, ",") + "]"}))
	var out bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithStats(withStats))
	must(0, pqarrow.WriteTable(table, &out, 2, properties, pqarrow.DefaultWriterProps()))
	return out.String()
}

func wantAdds(t *testing.T, r *Reader, want ...actions.Add) {
	t.Helper()
	var got, wanted []actions.Action
	for _, add := range readAdds(t, r, Query{Want: All}) {
		got = append(got, actions.Action{Add: add})
	}
	for _, add := range want {
		wanted = append(wanted, actions.Action{Add: &add})
	}
	if a, b := must(actions.Encode(got)), must(actions.Encode(wanted)); !bytes.Equal(a, b) {
		t.Errorf("got\n%swant\n%s", a, b)
	}
}

func TestFieldsAreFoundByNameAndAbsentOnesAreNull(t *testing.T) {
	for _, withStats := range []bool{true, false} {
		store := logstore.Memory()
		object := put(t, store, "c.parquet", foreign(`extra INT, remove STRUCT<dataChange: BOOLEAN, path: STRING>,
			metaData STRUCT<schemaString: STRING, id: STRING NOT NULL>,
			add STRUCT<size: BIGINT NOT NULL, future: INT, path: STRING NOT NULL>,
			protocol STRUCT<minWriterVersion: INT, minReaderVersion: INT>`, withStats,
			`{"add":{"path":"a","size":1}}`, `{"remove":{"path":"r"}}`, `{"extra":1}`, `{"metaData":{"id":"x","schemaString":"{}"}}`,
			`{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`, `{"add":{"path":"b","size":2}}`, `{"add":{"path":"c","size":3}}`))
		r := must(Open(t.Context(), store, []logstore.Object{object}))
		if s := r.Summary(); len(s) != 2 || s[0].Metadata.ID != "x" || s[1].Protocol.MinWriterVersion != 2 {
			t.Errorf("summary %s", must(actions.Encode(s)))
		}
		wantAdds(t, r, actions.Add{Path: "a", Size: 1}, actions.Add{Path: "b", Size: 2}, actions.Add{Path: "c", Size: 3})
		if got := must(parallel.Collect(r.Tombstones(t.Context()))); len(got) != 1 || got[0].Path != "r" {
			t.Errorf("tombstones %v", got)
		}
		keepAll := func(b *Batch) ([]int32, error) { return []int32{0, 1}[:b.Len()], nil }
		for _, q := range []Query{{}, {Want: Stats}, {Want: Partitions}, {Want: Identity, Decide: Stats, Keep: keepAll}} {
			if got := readAdds(t, r, q); len(got) != 3 {
				t.Errorf("%+v finds %d files", q, len(got))
			}
		}
	}
}

func TestStatisticsKeptOnlyAsAStructAreRead(t *testing.T) {
	const parsed = `stats_parsed: STRUCT<numRecords: BIGINT, minValues: STRUCT<d: DECIMAL(5,2), s: STRUCT<day: DATE>, n: INT>>`
	const row = `{"add":{"path":"a","stats_parsed":{"numRecords":2,"minValues":{"d":"1.50","s":{"day":"2024-01-02"}}}}}`
	want := actions.Add{Path: "a", Stats: `{"numRecords":2,"minValues":{"d":1.50,"s":{"day":"2024-01-02"}}}`}
	for _, withStats := range []bool{true, false} {
		store := logstore.Memory()
		parts := []logstore.Object{
			put(t, store, "1.parquet", foreign(`add STRUCT<path: STRING, `+parsed+`>`, withStats, row, `{"add":{"path":"b"}}`)),
			put(t, store, "2.parquet", foreign(`add STRUCT<`+parsed+`, stats: STRING, path: STRING>`, withStats, `{"add":{"path":"c","stats":"{}"}}`, row)),
		}
		wantAdds(t, must(Open(t.Context(), store, parts)), want, actions.Add{Path: "b"}, actions.Add{Path: "c", Stats: "{}"}, want)
	}
}

func TestSidecarsHoldFiles(t *testing.T) {
	rows := []string{
		`{"checkpointMetadata":{"version":3}}`, `{"add":{"path":"own"}}`,
		`{"sidecar":{"path":"a%20b.parquet","sizeInBytes":9}}`, `{"sidecar":{"path":"s3://b/t/_delta_log/_sidecars/c.parquet"}}`,
	}
	for name, content := range map[string]string{
		"c.json":    strings.Join(rows, "\n"),
		"c.parquet": foreign(`sidecar STRUCT<sizeInBytes: BIGINT, path: STRING>, add STRUCT<path: STRING>, checkpointMetadata STRUCT<version: BIGINT>`, true, rows...),
	} {
		store := logstore.Memory()
		put(t, store, logfile.SidecarDir+"/a b.parquet", foreign(`add STRUCT<path: STRING>`, true, `{"add":{"path":"a"}}`))
		last := put(t, store, logfile.SidecarDir+"/c.parquet", foreign(`remove STRUCT<path: STRING>`, true, `{"remove":{"path":"r"}}`))
		r := must(Open(t.Context(), store, []logstore.Object{put(t, store, name, content)}))
		wantAdds(t, r, actions.Add{Path: "own"}, actions.Add{Path: "a"})
		if got := must(parallel.Collect(r.Tombstones(t.Context()))); len(got) != 1 || got[0].Path != "r" {
			t.Errorf("%s: tombstones %v", name, got)
		}
		must(0, store.Delete(t.Context(), last.Name))
		if _, err := parallel.Collect(r.Files(t.Context(), Query{})); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s with a sidecar missing: %v", name, err)
		}
	}
}
