package deltalog_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/dv"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// withVector makes version 1 hold the rows 0 to 8 in three row groups, less 0, 4
// and 8. It returns the name of the vector's file.
func withVector(t *testing.T, store logstore.Store, storageType string) string {
	table := tt.Create(t, store, "id BIGINT", "delta.enableDeletionVectors=true")
	file := foreignFile(t, store, "a.parquet", tt.Rows(t, "id BIGINT", tt.Numbers(0, 9)...), parquet.WithMaxRowGroupLength(3))
	file.Stats = `{"numRecords":9,"minValues":{"id":0},"maxValues":{"id":8},"nullCount":{"id":0},"tightBounds":false}`

	deleted, vectors := roaring64.BitmapOf(0, 4, 8), dv.NewFile([16]byte{1})
	file.DeletionVector = tt.Must(vectors.Add(deleted))(t)
	vector, name := file.DeletionVector, vectors.Name()
	switch storageType {
	case "i":
		file.DeletionVector = tt.Must(dv.Inline(deleted))(t)
	case "u":
		name, vector.PathOrInlineDV = "ab/"+name, "ab"+vector.PathOrInlineDV
	case "p":
		name, vector.StorageType, vector.PathOrInlineDV = "a b.bin", "p", strings.TrimSuffix(store.URL(), "/")+"/a%20b.bin"
	}
	tt.Put(t, store, name, string(vectors.Bytes()))
	commitFiles(t, table, file)
	return name
}

func TestVectorPositionsCountSkippedRowGroups(t *testing.T) {
	for _, storageType := range []string{"u", "i", "p"} {
		t.Run(storageType, func(t *testing.T) {
			store := &tt.Hooked{Store: logstore.Memory()}
			withVector(t, store, storageType)
			snapshot := tt.Latest(t, tt.Open(t, store))
			selects(t, snapshot, "id >= 0", "1", "2", "3", "5", "6", "7")
			selects(t, snapshot, "id = 8")
			if report := selects(t, snapshot, "id >= 3", "3", "5", "6", "7"); report.RowGroupsAfterStats != 2 {
				t.Fatalf("%+v", report)
			}
		})
	}
}

func TestCountWithoutFilterReadsOnlyTheLog(t *testing.T) {
	store := &tt.Hooked{Store: logstore.Memory()}
	withVector(t, store.Store, "u")
	store.OnGet = func(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
		if !strings.HasPrefix(name, "_delta_log/") {
			t.Errorf("read %s", name)
		}
		return store.Store.Get(ctx, name, offset, length)
	}
	if count := tt.Must(tt.Latest(t, tt.Open(t, store)).Count(t.Context(), deltalog.Expr{}))(t); count != 6 {
		t.Fatalf("counted %d", count)
	}
}

func TestDamagedFileIsNamedWithItsVersion(t *testing.T) {
	for damage, change := range map[string]func([]byte) []byte{
		"missing":         func([]byte) []byte { return nil },
		"empty":           func(data []byte) []byte { return data[:0] },
		"truncated":       func(data []byte) []byte { return data[:len(data)/2] },
		"wrong last byte": func(data []byte) []byte { data[len(data)-1]++; return data },
	} {
		for _, target := range []string{"data", "vector"} {
			t.Run(damage+" "+target, func(t *testing.T) {
				store := tt.Must(logstore.Local(t.TempDir()))(t)
				name := withVector(t, store, "u")
				if target == "data" {
					name = "a.parquet"
				}
				data := change(tt.Must(logstore.ReadAll(t.Context(), store, name))(t))
				tt.OK(t, store.Delete(t.Context(), name))
				if data != nil {
					tt.Put(t, store, name, string(data))
				}
				_, err := readAll(t, store)
				tt.Fails(t, err, name, "version 1")
				_, err = tt.Latest(t, tt.Open(t, store)).Count(t.Context(), deltalog.SQL("id > 3"))
				tt.Fails(t, err, name, "version 1")
			})
		}
	}
}
