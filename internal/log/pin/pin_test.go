package pin_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/delta/delta/internal/log/pin"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func everyPin(pin.Pin) bool { return true }

func TestAPinIsStoredAsJSONLinesAndReadBack(t *testing.T) {
	store, paths := logstore.Memory(), []string{"a.parquet", "p=1/b%20c.parquet"}
	written := pin.Pin{Name: "kept", Holder: "s3://bucket/clone", Version: new(int64(0)), CreatedAt: 5}
	tt.OK(t, pin.Write(t.Context(), store, written, paths))
	const want = `{"formatVersion":1,"holder":"s3://bucket/clone","version":0,"createdAt":5,"numFiles":2}
"a.parquet"
"p=1/b%20c.parquet"
`
	if got := string(tt.Must(logstore.ReadAll(t.Context(), store, "_pins/kept.json"))(t)); got != want {
		t.Errorf("got %s", got)
	}
	written.FormatVersion, written.NumFiles = 1, 2
	if got := tt.Must(pin.Read(t.Context(), store, []string{"kept"}, everyPin))(t); !reflect.DeepEqual(got, []*pin.Pinned{{Pin: written, Paths: paths}}) {
		t.Errorf("got %+v", got)
	}
}

func TestReleasedAndUnwantedPinsArePassedOver(t *testing.T) {
	store := logstore.Memory()
	for _, name := range []string{"c", "a", "b"} {
		tt.OK(t, pin.Write(t.Context(), store, pin.Pin{Name: name, Holder: name}, nil))
	}
	for _, stray := range []string{"notes.txt", ".hidden.json", "folder.json/d.json"} {
		tt.Put(t, store, pin.Dir+"/"+stray, "{}")
	}
	names := tt.Must(pin.Names(t.Context(), store))(t)
	if got := strings.Join(names, " "); got != "a b c" {
		t.Fatalf("got the pins %s", got)
	}
	tt.OK(t, pin.Release(t.Context(), store, "a"))
	if got := tt.Must(pin.Read(t.Context(), store, names, func(p pin.Pin) bool { return p.Holder != "b" }))(t); len(got) != 1 || got[0].Name != "c" {
		t.Errorf("got %+v", got)
	}
}

func TestAPinThatCannotBeUnderstoodIsAnError(t *testing.T) {
	const header = `{"formatVersion":1,"numFiles":2}` + "\n"
	for content, want := range map[string]string{
		"":                    "damaged",
		header + `"a"`:        "names 1 of its 2 files",
		header + "\"a\"\n\"b": "damaged",
		`{"formatVersion":2}`: "format 2",
	} {
		store := logstore.Memory()
		tt.Put(t, store, "_pins/torn.json", content)
		_, err := pin.Read(t.Context(), store, []string{"torn"}, everyPin)
		tt.Fails(t, err, "the pin torn", want)
	}
}
