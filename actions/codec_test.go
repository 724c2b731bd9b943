package actions

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
)

const everyAction = `{"commitInfo":{"timestamp":5,"operation":"WRITE","a":{"b":[1]}}}
{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":[],"writerFeatures":["appendOnly"]}}
{"metaData":{"id":"x","format":{"provider":"parquet","options":{}},"schemaString":"{\"a\":\"<&>\"}","partitionColumns":["k"],"configuration":{"a":"b"},"createdTime":0}}
{"txn":{"appId":"a","version":9223372036854775807}}
{"domainMetadata":{"domain":"d","configuration":"","removed":false}}
{"add":{"path":"k=a%252Fb/f","partitionValues":{"j":"null","k":null,"l":"a/b%"},"size":1,"modificationTime":2,"dataChange":true,"deletionVector":{"storageType":"u","pathOrInlineDv":"x","offset":0,"sizeInBytes":3,"cardinality":4},"baseRowId":0}}
{"remove":{"path":"g","dataChange":false}}
{"cdc":{"path":"c","partitionValues":{},"size":1,"dataChange":false}}
{"sidecar":{"path":"s","sizeInBytes":1,"modificationTime":2}}
{"checkpointMetadata":{"version":0}}
`

func decode(t *testing.T, text string) []Action {
	t.Helper()
	list, err := Decode([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return list
}

func wantEncoding(t *testing.T, want string, list ...Action) {
	t.Helper()
	if got, err := Encode(list); err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestEveryActionIsWrittenAsItWasRead(t *testing.T) {
	wantEncoding(t, everyAction, decode(t, everyAction)...)
	wantEncoding(t, everyAction, decode(t, strings.ReplaceAll(everyAction, "\n", "\r\n\n"))...)
}

// Commits are read into pooled memory, and the JSON library has a pool of its own.
func TestActionsShareNoMemoryWithTheirText(t *testing.T) {
	const text = everyAction + `{"add":{"path":"p","partitionValues":{"k":"v"},"size":1,"modificationTime":2,"dataChange":true,"stats":"{\"a\":1}","tags":{"t":"u"},"clusteringProvider":"c"}}` + "\n"
	data := []byte(text)
	list, err := Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	clear(data)
	decode(t, `{"txn":{"appId":"`+strings.Repeat("x", len(text))+`"}}`)
	wantEncoding(t, text, list...)
}

func TestNilCollectionsAreWrittenEmpty(t *testing.T) {
	wantEncoding(t, `{"metaData":{"id":"","format":{"provider":"","options":{}},"schemaString":"","partitionColumns":[],"configuration":{}}}`+"\n",
		Action{Metadata: &Metadata{}})
	wantEncoding(t, `{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":[]}}`+"\n",
		Action{Protocol: &Protocol{MinReaderVersion: 1, MinWriterVersion: 7}})
	wantEncoding(t, `{"add":{"path":"f","partitionValues":{},"size":0,"modificationTime":0,"dataChange":false}}`+"\n",
		Action{Add: &Add{Path: "f"}})
}

func TestRemoveRepeatsThePathAndVector(t *testing.T) {
	add := &Add{Path: "k=a%20b/f", Size: 3, DeletionVector: &DeletionVector{StorageType: "u", PathOrInlineDV: "x", Offset: new(int32(1))}}
	wantEncoding(t, `{"remove":{"path":"k=a%20b/f","deletionTimestamp":7,"dataChange":true,"extendedFileMetadata":true,"partitionValues":{},"size":3,`+
		`"deletionVector":{"storageType":"u","pathOrInlineDv":"x","offset":1,"sizeInBytes":0,"cardinality":0}}}`+"\n",
		Action{Remove: add.Remove(time.UnixMilli(7), true)})
	if id := add.DeletionVector.ID(); id != "ux@1" {
		t.Errorf("id %q", id)
	}
}

func TestCommitInfoMayBeAnyJSON(t *testing.T) {
	for _, value := range []string{`1`, `"x"`, `[{}]`, `null`, `true`, `{"isBlindAppend":"yes"}`, `{"isBlindAppend":null}`} {
		var blind bool
		if decode(t, `{"commitInfo":`+value+`}`)[0].CommitInfo.Lookup("isBlindAppend", &blind) {
			t.Errorf("%s holds a flag", value)
		}
	}
	wantEncoding(t, `{"commitInfo":{"a":[1]}}`+"\n", Action{CommitInfo: CommitInfo{"a": []byte("[\n1\n]")}})
}

func TestUnknownActionsAndFieldsAreIgnored(t *testing.T) {
	got := decode(t, `{"future":{"add":[1,"}"]}}`+"\n"+`{"remove":null,"add":{"paths":{"a":1},"path":"f","tags":null,"stats":null}}`)
	if want := []Action{{}, {Add: &Add{Path: "f"}}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestDamageIsReportedWithItsLine(t *testing.T) {
	for _, line := range []string{
		`{"add":{"path":"f"`, `{"add":{}}`, `[]`, `null`, "{}\x00", `{"add":{"path":"f"}}{"add":{"path":"g"}}`,
		`{"add":{"path":"f","size":"1"}}`, `{"txn":{"version":9223372036854775808}}`, `{"txn":{"version":1.5}}`,
		`{"add":{"path":"f","deletionVector":{"offset":2147483648}}}`,
	} {
		if _, err := Decode([]byte("{}\n" + line)); err == nil || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func FuzzCodec(f *testing.F) {
	for line := range strings.Lines(everyAction) {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		list, err := Decode(data)
		if err != nil {
			return
		}
		encoded, err := Encode(list)
		if err != nil {
			if json.Valid(data) {
				t.Fatal(err)
			}
			return
		}
		if again := decode(t, string(encoded)); len(again) != len(list) {
			t.Fatalf("%d actions became %d", len(list), len(again))
		}
	})
}

func TestTheZeroCommitInfoCanBeSet(t *testing.T) {
	var info CommitInfo
	var got string
	if err := info.Set("operation", "WRITE"); err != nil || !info.Lookup("operation", &got) || got != "WRITE" {
		t.Errorf("got %q, %v", got, err)
	}
	if err := info.Set("operation", func() {}); err == nil || !info.Lookup("operation", &got) {
		t.Errorf("a value without JSON gives %v, and leaves %v", err, info)
	}
}
