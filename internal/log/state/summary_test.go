package state

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/delta/delta/actions"
)

func TestASummaryLeavesOutOnlyFileActions(t *testing.T) {
	const files = `{"add":{"path":"a"}}
{"remove":{"path":"b"}}
{"cdc":{"path":"c"}}
{ "add": {"path":"f"} }
`
	const others = `{"commitInfo":{"operation":"WRITE"}}
{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"t"}}
{"txn":{"appId":"a","version":1}}
{"domainMetadata":{"domain":"d"}}
{"sidecar":{"path":"s"}}
{"checkpointMetadata":{"version":0}}
`
	got, err := decodeSummary([]byte(files + others + files))
	if err != nil {
		t.Fatal(err)
	}
	if want, err := actions.Decode([]byte(others)); err != nil || len(got) != 7 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v (%v)", got, want, err)
	}
	if _, err := decodeSummary([]byte(files + `{"add":{"path":"f"`)); !strings.Contains(fmt.Sprint(err), "line 5") {
		t.Errorf("a torn line gives %v", err)
	}
}
