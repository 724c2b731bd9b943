package checkpointio

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const summaryLines = `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":[],"writerFeatures":["domainMetadata"]}}
{"metaData":{"id":"x","format":{"provider":"parquet","options":{}},"schemaString":"{}","partitionColumns":["k"],"configuration":{"a":""},"createdTime":1}}
{"txn":{"appId":"a","version":9007199254740993}}
{"domainMetadata":{"domain":"d","configuration":"{}","removed":false}}
`

func summary(extra string) []actions.Action {
	return must(actions.Decode([]byte(summaryLines + extra)))
}

func readAdds(t *testing.T, r *Reader, q Query) (adds []*actions.Add) {
	t.Helper()
	for _, batch := range must(parallel.Collect(r.Files(t.Context(), q))) {
		for i := range batch.Len() {
			adds = append(adds, batch.Add(i))
		}
	}
	return adds
}

func TestWrittenStateReadsBack(t *testing.T) {
	var adds, sevenths []*actions.Add
	for i := range 2*batchRows + 5 {
		add := &actions.Add{Path: fmt.Sprint("f", i), Size: int64(i), PartitionValues: actions.PartitionValues{"k": fmt.Sprint(i), "n": ""}}
		if i%3 == 0 {
			add.Stats, add.Tags, add.BaseRowID = fmt.Sprintf(`{"numRecords":%d}`, i), map[string]string{"t": ""}, new(int64(0))
			add.DeletionVector = &actions.DeletionVector{StorageType: "u", PathOrInlineDV: add.Path, Offset: new(int32(1)), Cardinality: 2}
		}
		if adds = append(adds, add); i%7 == 1 {
			sevenths = append(sevenths, add)
		}
	}
	removes := []*actions.Remove{{Path: "bare"}, adds[3].Remove(time.UnixMilli(5), true)}
	removes[1].Tags = nil
	store := logstore.Memory()
	object := must(Write(t.Context(), store, Content{
		Version: 10, Summary: summary(`{"commitInfo":{"a":1}}` + "\n" + `{"cdc":{"path":"c"}}`),
		Files:      parallel.Slice([]*Batch{NewBatch(adds[:9]), NewBatch(nil), NewBatch(adds[9:]).Pack()}),
		Tombstones: parallel.Slice(removes),
	}))
	r := must(Open(t.Context(), store, []logstore.Object{object}))
	if got := string(must(actions.Encode(r.Summary()))); got != summaryLines {
		t.Errorf("summary %s", got)
	}
	if !reflect.DeepEqual(readAdds(t, r, Query{Want: All}), adds) {
		t.Error("the files differ")
	}
	keep := func(b *Batch) (rows []int32, _ error) {
		for i := range b.Len() {
			if b.Size(i)%7 == 1 && b.Partition(i, "K") == fmt.Sprint(b.Size(i)) {
				rows = append(rows, int32(i))
			}
		}
		return rows, nil
	}
	if !reflect.DeepEqual(readAdds(t, r, Query{Want: All, Decide: Size | Partitions, Keep: keep}), sevenths) {
		t.Error("the filtered files differ")
	}
	if got := must(parallel.Collect(r.Tombstones(t.Context()))); !reflect.DeepEqual(got, removes) {
		t.Errorf("tombstones %+v", got)
	}
	want := fmt.Sprintf(`{"version":10,"size":%d,"sizeInBytes":%d,"numOfAddFiles":%d}`+"\n", len(adds)+6, must(store.Stat(t.Context(), object.Name)).Size, len(adds))
	if got := string(must(logstore.ReadAll(t.Context(), store, logfile.Pointer))); got != want {
		t.Errorf("pointer %s, want %s", got, want)
	}
}

func TestFailedWritePublishesNothing(t *testing.T) {
	noise := make([]byte, 1<<20)
	random := rand.NewChaCha8([32]byte{})
	failAfter := func(batches int) Content {
		return Content{Summary: summary(""), Files: parallel.Generate(func(emit func(*Batch) bool) error {
			for range batches {
				must(random.Read(noise))
				emit(NewBatch([]*actions.Add{{Path: "f", Stats: string(noise)}}))
			}
			return errors.New("the source broke")
		})}
	}
	for name, content := range map[string]Content{
		"while buffering": failAfter(1),
		"while streaming": failAfter(60),
		"by a panic":      {Summary: summary(""), Files: func(func(*Batch, error) bool) { panic("broken") }},
		"no metadata":     {Summary: summary("")[:1]},
	} {
		store := must(logstore.Local(t.TempDir()))
		_, err := Write(t.Context(), store, content)
		if left := must(parallel.Collect(store.List(t.Context(), logstore.ListOptions{Recursive: true}))); err == nil || len(left) > 0 {
			t.Errorf("%s: %v, leaving %v", name, err, left)
		}
	}
}

func TestTruncatedCheckpointIsRefused(t *testing.T) {
	store := logstore.Memory()
	object := must(Write(t.Context(), store, Content{Summary: summary("")}))
	data := string(must(logstore.ReadAll(t.Context(), store, object.Name)))
	for _, size := range []int{0, 4, len(data) / 2, len(data) - 1} {
		put(t, store, object.Name, data[:size])
		if _, err := Open(t.Context(), store, []logstore.Object{object}); err == nil || !strings.Contains(err.Error(), object.Name) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

func TestMalformedPointerIsNoHint(t *testing.T) {
	for text, want := range map[string]int64{"": -1, `{"version":`: -1, `{}`: -1, `{"version":-5}`: -1, `{"version":3,"x":[]}`: 3} {
		store := logstore.Memory()
		put(t, store, logfile.Pointer, text)
		if got := must(LastVersion(t.Context(), store)); got != want {
			t.Errorf("%s: %d", text, got)
		}
	}
}

func put(t *testing.T, store logstore.Store, name, data string) logstore.Object {
	t.Helper()
	if err := store.Put(t.Context(), name, strings.NewReader(data)); err != nil {
		t.Fatal(err)
	}
	return logstore.Object{Name: name, Size: int64(len(data))}
}

func TestDamagedCheckpointCausesNoPanic(t *testing.T) {
	store := logstore.Memory()
	add := &actions.Add{Path: "f", PartitionValues: actions.PartitionValues{"k": "v"}, Stats: "{}"}
	object := must(Write(t.Context(), store, Content{
		Summary: summary(""), Files: parallel.Slice([]*Batch{NewBatch([]*actions.Add{add})}),
		Tombstones: parallel.Slice([]*actions.Remove{add.Remove(time.UnixMilli(1), true)}),
	}))
	data := must(logstore.ReadAll(t.Context(), store, object.Name))
	for i := 0; i < len(data); i += 13 {
		data[i] ^= 0x15
		put(t, store, object.Name, string(data))
		data[i] ^= 0x15
		r, err := Open(t.Context(), store, []logstore.Object{object})
		if err == nil {
			_, filesErr := parallel.Collect(r.Files(t.Context(), Query{Want: All}))
			_, err = parallel.Collect(r.Tombstones(t.Context()))
			err = errors.Join(filesErr, err)
		}
		if err != nil && strings.Contains(err.Error(), "internal error") {
			t.Errorf("byte %d: %v", i, err)
		}
	}
}
